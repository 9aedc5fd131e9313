"""The classifiers that bound each probability by an interval."""
