"""Adding columns to a DataFrame."""
