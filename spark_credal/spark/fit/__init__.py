"""Passes over the training rows."""
