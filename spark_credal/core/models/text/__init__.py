"""The model of a free-text column. Only ``training`` needs SciPy."""
