"""The mathematics, on arrays. Its packages are the stages, from rows to metrics."""
