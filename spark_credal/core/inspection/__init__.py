"""Explanations and summaries."""
