"""The public ``pyspark.ml`` stages."""
