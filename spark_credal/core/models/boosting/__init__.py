"""Gradient-boosted trees. Only ``training`` needs LightGBM: scoring is NumPy."""
