"""Naive Bayes on a subset of the features."""
