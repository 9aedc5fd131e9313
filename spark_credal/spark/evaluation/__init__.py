"""Metrics and cross-validation on a cluster."""
