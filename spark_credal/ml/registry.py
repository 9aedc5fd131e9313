"""The Spark estimators, by the names that commands and configs use."""

from typing import Any

import spark_credal
from spark_credal.local.methods import METHODS, method_named
from spark_credal.ml.base import Classifier


def classifier_type(name: str) -> type[Classifier[Any]]:
    return getattr(spark_credal, method_named(name).stage)


CLASSIFIERS = {name: classifier_type(name) for name in METHODS}
