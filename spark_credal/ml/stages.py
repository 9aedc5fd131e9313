"""The public Spark stages, which ``spark_credal`` exports when one is first named."""

from spark_credal.ml.base import ClassifierModel
from spark_credal.ml.calibrated import CalibratedSetClassifier, CalibratedSetClassifierModel
from spark_credal.ml.credal import (
    NCC,
    CostSensitiveNCC,
    CostSensitiveNCCModel,
    NCCModel,
    WeightedNCC,
    WeightedNCCModel,
)
from spark_credal.ml.discretizer import MDLDiscretizer, MDLDiscretizerModel
from spark_credal.ml.evaluator import SetEvaluator
from spark_credal.ml.naive_bayes import CategoricalNB, CategoricalNBModel
from spark_credal.ml.selective import (
    FeatureCostNB,
    FeatureCostNBModel,
    SelectiveNB,
    SelectiveNBModel,
)
from spark_credal.ml.set_predictor import SetPredictor

__all__ = [
    "NCC",
    "CalibratedSetClassifier",
    "CalibratedSetClassifierModel",
    "CategoricalNB",
    "CategoricalNBModel",
    "ClassifierModel",
    "CostSensitiveNCC",
    "CostSensitiveNCCModel",
    "FeatureCostNB",
    "FeatureCostNBModel",
    "MDLDiscretizer",
    "MDLDiscretizerModel",
    "NCCModel",
    "SelectiveNB",
    "SelectiveNBModel",
    "SetEvaluator",
    "SetPredictor",
    "WeightedNCC",
    "WeightedNCCModel",
]
