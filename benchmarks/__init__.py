"""Each part of the library beside its peer, in one run: ``python -m benchmarks``."""
