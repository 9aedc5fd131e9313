"""From DataFrames to arrays and back."""
