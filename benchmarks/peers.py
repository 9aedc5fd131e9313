"""MLlib's pipelines, from the same raw columns."""

from pyspark.ml import Pipeline
from pyspark.ml.classification import NaiveBayes, RandomForestClassifier
from pyspark.ml.feature import (
    OneHotEncoder,
    QuantileDiscretizer,
    SQLTransformer,
    StringIndexer,
    VectorAssembler,
)


def _renamed(names, suffix):
    return [f"{name}_{suffix}" for name in names]


def _stage(kind, names, suffix, **params):
    if not names:
        return []
    return [
        kind(inputCols=names, outputCols=_renamed(names, suffix), handleInvalid="keep", **params)
    ]


def discretizer(names):
    return _stage(QuantileDiscretizer, names, "code", numBuckets=10)


def encoding(table):
    codes = _renamed(table.features, "code")
    # QuantileDiscretizer has a bucket for NaN, and passes a null on.
    cells = [f"coalesce({x}, double('nan')) {x}" for x in table.continuous]
    cells += [*table.categorical, "label", *filter(None, [table.weight])]
    nan_for_null = SQLTransformer(statement=f"SELECT {', '.join(cells)} FROM __THIS__")
    return [
        *[nan_for_null] * bool(table.continuous),
        *_stage(StringIndexer, table.categorical, "code"),
        *discretizer(table.continuous),
        *_stage(OneHotEncoder, codes, "hot"),
        VectorAssembler(inputCols=_renamed(codes, "hot"), outputCol="features"),
    ]


def naive_bayes(table):
    weight = {"weightCol": table.weight} if table.weight else {}
    return Pipeline(stages=[*encoding(table), NaiveBayes(**weight)])


def boosted(table):
    """``xgboost.spark`` at its defaults, on both cores."""
    from xgboost.collective import Config
    from xgboost.spark import SparkXGBClassifier

    loopback = Config(tracker_host_ip="127.0.0.1")
    return _on_codes(table, SparkXGBClassifier(num_workers=2, coll_cfg=loopback))


def forest(table):
    return _on_codes(table, RandomForestClassifier(numTrees=100, maxDepth=10, seed=0))


def _on_codes(table, classifier):
    """The alphabet keeps the categories' order, which trees can use. Frequency would lose it."""
    inputs = _renamed(table.categorical, "code") + table.continuous
    return Pipeline(
        stages=[
            *_stage(StringIndexer, table.categorical, "code", stringOrderType="alphabetAsc"),
            VectorAssembler(inputCols=inputs, outputCol="features"),
            classifier,
        ]
    )
