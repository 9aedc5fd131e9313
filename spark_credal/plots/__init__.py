"""Figures from plain arrays and tables. Each function returns a matplotlib ``Figure``."""
