"""The classifiers, by the names that commands and configs use."""

from typing import NamedTuple

from spark_credal.core.data.labels import listing
from spark_credal.core.errors import InputError
from spark_credal.core.models.base import Learner
from spark_credal.core.models.credal.intervals import CostSensitive, NaiveCredal, Weighted
from spark_credal.core.models.ensemble.calibrated import Calibrated
from spark_credal.core.models.naive_bayes import NaiveBayes
from spark_credal.core.models.selection.search import BackwardSelection, CostAwareSelection


class Method(NamedTuple):
    stage: str
    """The public name of the Spark estimator. Its model's name adds ``Model``."""
    learner: type[Learner]


METHODS = {
    "calibrated": Method("CalibratedSetClassifier", Calibrated),
    "weighted-ncc": Method("WeightedNCC", Weighted),
    "cs-ncc": Method("CostSensitiveNCC", CostSensitive),
    "ncc": Method("NCC", NaiveCredal),
    "nb": Method("CategoricalNB", NaiveBayes),
    "sbc": Method("SelectiveNB", BackwardSelection),
    "tcsnb": Method("FeatureCostNB", CostAwareSelection),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no classifier {name!r}. There are {listing(METHODS)}.")
    return METHODS[name]
