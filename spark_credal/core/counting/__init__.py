"""From rows to a contingency table for each feature."""
