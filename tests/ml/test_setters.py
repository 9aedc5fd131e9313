"""Setting a param on a fitted model takes effect, or is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import ParamGridBuilder, TrainValidationSplit

from spark_credal import (
    NCC,
    CategoricalNB,
    ClassifierModel,
    InputError,
    MDLDiscretizer,
    SetEvaluator,
)
from spark_credal.ml.registry import CLASSIFIERS
from tests.ml.digits import digits, predictions
from tests.support import FEATURES, flowers

NAMES, RENAMED = ["noise", "high", "low"], ["n", "h", "l"]
NEW = digits(40, seed=1)
TRUTH = list(NEW["label"])
# The old names are still there, and hold the wrong values.
MOVED = NEW.assign(n=NEW.noise, h=NEW.high, l=NEW.low, high=NEW.low, low=NEW.high)

FIXED = {
    "featuresCol": "vector",
    "categoricalCols": ["low"],
    "classes": [3, 2, 1, 0],
    "weightCol": "w",
    "seed": 5,
    "timeCol": "t",
    "textCols": ["low"],
    "sampleSize": 2000,
    "featureCosts": dict.fromkeys(NAMES, 7),
    "budget": 1,
    "search": "plain",
    "tolerance": 0.5,
}


@pytest.fixture(scope="module")
def train(spark):
    return spark.createDataFrame(digits()).coalesce(1)


@pytest.fixture(scope="module")
def models(train):
    params = {name: {} for name in CLASSIFIERS} | {
        "tcsnb": {"featureCosts": dict.fromkeys(NAMES, 1)}
    }
    return {n: CLASSIFIERS[n](featuresCols=NAMES, **own).fit(train) for n, own in params.items()}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_features_cols_renames_the_inputs(spark, models, name):
    model = models[name].copy().setFeaturesCols(RENAMED)
    assert predictions(model.transform(spark.createDataFrame(MOVED).coalesce(1))) == TRUTH
    assert predictions(model.predict(MOVED[model.features])) == TRUTH
    assert {"h", "l"} <= set(model.explain(MOVED)["feature"]) & set(model.summary.features.index)
    assert predictions(models[name].predict(NEW)) == TRUTH


def test_a_renaming_is_saved_and_reaches_the_command(spark, command, models, tmp_path):
    saved, data, output = (str(tmp_path / n) for n in ("model", "new.csv", "out.parquet"))
    models["calibrated"].copy().setFeaturesCols(RENAMED).save(saved)
    MOVED.to_csv(data, index=False)
    command("predict", data, "--model", saved, "--output", output)
    assert predictions(spark.read.parquet(output)) == TRUTH
    assert predictions(ClassifierModel.load(saved).setFeaturesCols(NAMES).predict(NEW)) == TRUTH


def test_a_selective_model_also_takes_names_for_the_features_it_kept(models):
    model = models["tcsnb"].copy().setFeaturesCols(["h", "l"])
    assert predictions(model.predict(MOVED)) == TRUTH


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("nb", ["high", "low"], "one distinct name for each of 'noise', 'high', 'low'"),
        ("nb", ["a", "a", "b"], "one distinct name"),
        ("nb", None, "one distinct name"),
        ("nb", ["noise", "low", "high"], "read the feature 'low' as 'high'"),
        ("tcsnb", ["noise", "low"], "read the feature 'noise' as 'high'"),
    ],
)
def test_columns_that_are_no_renaming_are_refused(models, name, columns, message):
    with pytest.raises(InputError, match=message):
        models[name].copy().setFeaturesCols(columns)


def test_features_col_renames_a_vector(train):
    fitted = CategoricalNB().fit(
        VectorAssembler(inputCols=NAMES, outputCol="features").transform(train)
    )
    other = VectorAssembler(inputCols=NAMES[::-1], outputCol="v").transform(train)
    scored = fitted.transform(other, {fitted.featuresCol: "v"})
    assert predictions(scored) == list(digits()["label"])
    assert fitted.features == ["features"]
    with pytest.raises(InputError, match="fitted on a vector"):
        fitted.setFeaturesCols(NAMES)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_what_shaped_the_fit_is_refused_by_every_route(models, train, name):
    model = models[name].copy()
    for key in filter(model.hasParam, FIXED):
        param, value = model.getParam(key), FIXED[key]
        routes = [
            (getattr(model, f"set{key[0].upper()}{key[1:]}"), value),
            (model.set, param, value),
            (model.copy, {param: value}),
            (model.transform, train, {param: value}),
        ]
        for route, *arguments in routes:
            with pytest.raises(InputError, match=f"{key}.*no effect"):
                route(*arguments)
    assert model.extractParamMap() == models[name].extractParamMap()
    assert predictions(model.copy(model.extractParamMap()).predict(NEW)) == TRUTH


def test_clearing_is_a_change_too(models):
    model = models["tcsnb"].copy()
    with pytest.raises(InputError, match="featureCosts cannot be changed"):
        model.clear(model.featureCosts)


def test_scoring_params_give_the_answers_of_a_new_fit(garden):
    estimator = NCC(featuresCols=FEATURES, upperCol="upper")
    params = {"s": 4, "epsilon": 0.1, "dominance": "credal", "costMatrix": "II", "lowerCol": "lo"}
    changed = estimator.fit(garden).setParams(**params, handleMissing="vacuous")
    refitted = estimator.setParams(**params, handleMissing="vacuous").fit(garden)
    rows = flowers(50, seed=1).assign(size=lambda f: f["size"].where(f.index % 3 > 0))
    pd.testing.assert_frame_equal(changed.predict(rows), refitted.predict(rows))


def test_handle_missing_cannot_undo_imputed_cuts(spark):
    rows = flowers().assign(size=lambda f: f["size"].where(f.index % 3 > 0))
    data = spark.createDataFrame(rows).coalesce(1)
    estimator = NCC(featuresCols=FEATURES, upperCol="upper", handleMissing="skip")
    model = estimator.fit(data)
    with pytest.raises(InputError, match="'skip' shaped what this model learnt"):
        model.setHandleMissing("impute")
    refitted = estimator.setHandleMissing("vacuous").fit(data)
    model.setHandleMissing("vacuous")
    assert_allclose(*(list(m.predict(rows)["upper"]) for m in (model, refitted)))


def test_a_calibrated_model_can_only_start_and_stop_refusing_missing_values(models, tmp_path):
    models["calibrated"].copy().setHandleMissing("error").save(str(tmp_path / "model"))
    model, rows = ClassifierModel.load(str(tmp_path / "model")), NEW.assign(noise=np.nan)
    with pytest.raises(InputError, match="'noise' has a missing value"):
        model.predict(rows)
    with pytest.raises(InputError, match="'learn' shaped what this model learnt"):
        model.setHandleMissing("impute")
    assert predictions(model.setHandleMissing("learn").predict(rows)) == TRUTH


def test_a_grid_may_hold_params_that_shape_the_fit(train):
    estimator = CategoricalNB()
    grid = (
        ParamGridBuilder()
        .addGrid(estimator.featuresCols, [["noise", "low"], ("high", "low")])
        .addGrid(estimator.categoricalCols, [("low",)])
    )
    tuned = TrainValidationSplit(
        estimator=Pipeline(stages=[estimator]),
        estimatorParamMaps=grid.build(),
        evaluator=SetEvaluator(metricName="accuracy"),
        seed=1,
    ).fit(train)
    assert predictions(tuned.bestModel.stages[0].predict(NEW)) == TRUTH


def test_a_model_that_was_saved_with_ignored_params_answers_as_it_did(models, tmp_path):
    stale = models["nb"].copy()
    # As the first release's setters did.
    stale._paramMap |= {stale.featuresCols: RENAMED, stale.weightCol: "w", stale.featuresCol: "v"}
    stale.save(str(tmp_path / "model"))
    model = ClassifierModel.load(str(tmp_path / "model"))
    assert predictions(model.copy().setCostMatrix("I").predict(NEW)) == TRUTH
    assert predictions(model.setFeaturesCols(RENAMED).predict(MOVED)) == TRUTH


def test_a_discretizer_changes_only_its_columns(train):
    model = MDLDiscretizer(inputCols=["high", "low"], outputCols=["a", "b"]).fit(train)
    with pytest.raises(InputError, match="labelCol cannot be changed"):
        model.setLabelCol("noise")
    binned = model.setInputCols(["low"]).setOutputCols(["prediction"]).transform(train)
    assert predictions(binned) == list(digits()["low"])
    with pytest.raises(InputError, match="no cuts for 'noise'"):
        model.setInputCols(["noise"]).transform(train)
