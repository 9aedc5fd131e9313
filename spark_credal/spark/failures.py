"""The errors that a command reports in one line, with those of Spark."""

from contextlib import suppress

from pyspark.errors import PySparkException

from spark_credal.core.errors import InputError

SPARK_FAILURES: tuple[type[Exception], ...] = (PySparkException,)
with suppress(ModuleNotFoundError):  # a Connect-only client has no bridge to a JVM
    from py4j.protocol import Py4JJavaError

    SPARK_FAILURES += (Py4JJavaError,)

FAILURES: tuple[type[Exception], ...] = (InputError, OSError, *SPARK_FAILURES)
