"""Boosted trees: their scores against LightGBM's own, and their gains against the truth."""

import json
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

import spark_credal
from spark_credal.core.models.boosting.model import BoostedTrees
from spark_credal.core.models.boosting.training import read_trees
from spark_credal.core.models.ensemble import cross_fitting
from spark_credal.sklearn import SetClassifier


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_are_lightgbms_own(n_classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3_000, 5)).round(2)
    y = (np.digitize(x[:, 0] * x[:, 1] + rng.normal(size=3_000), [-1, 0, 1])) % n_classes
    x[(rng.random(x.shape) < 0.1) | ((y == 1) & (rng.random(3_000) < 0.3))[:, None]] = np.nan
    n_outputs = n_classes if n_classes > 2 else 1
    objective = "multiclass" if n_classes > 2 else "binary"
    params = {"objective": objective, "num_class": n_outputs, "verbose": -1}
    booster = lightgbm.train(params, lightgbm.Dataset(x, y), 25)
    dumped = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    roots = [root for i in range(n_outputs) for root in dumped[i::n_outputs]]
    trees = read_trees(roots, n_outputs, np.zeros(5))

    new = np.vstack([x[:1_000], rng.choice([-1e9, 0, 1e9, np.nan], (100, 5))])
    new[:100, 0] = trees.thresholds[(trees.inputs == 0) & np.isfinite(trees.thresholds)][:100]
    expected = booster.predict(new, raw_score=True).reshape(-1, n_outputs)
    assert_allclose(trees.score(new.T), expected, atol=1e-12)
    assert_allclose(trees.score(new[:1].T), expected[:1], atol=1e-12)
    assert_allclose(trees.mean + trees.parts(new.T).sum(axis=0), expected, atol=1e-10)


def orders(n, seed):
    """The risk follows a ratio of close amounts, a code of 400 values, and their interplay."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=400)
    limit, shop = rng.lognormal(5, 1, n), rng.integers(400, size=n)
    use, online = rng.normal(0, 0.1, n), rng.random(n) < 0.5
    risk = expit(np.where(online, 20, -10) * use + effects[shop] * ~online)
    columns = {"limit": limit, "spent": limit * np.exp(use), "shop": shop.astype(str)}
    frame = pd.DataFrame({**columns, "online": online, "noise": rng.normal(size=n)})
    return frame, rng.random(n) < risk, risk


@pytest.fixture(scope="module")
def fitted():
    return SetClassifier().fit(*orders(15_000, 0)[:2])


def has_trees(classifier):
    models = classifier.model_._fitted.ensemble.column_models
    return any(isinstance(model, BoostedTrees) for model in models)


def test_the_gap_to_the_truth_is_under_half_of_lightgbms(fitted):
    x, y, risk = orders(10_000, 1)
    train, labels = orders(15_000, 0)[:2]
    shops = {"shop": pd.CategoricalDtype(np.arange(400).astype(str))}
    peer = lightgbm.LGBMClassifier(verbose=-1).fit(train.astype(shops), labels)
    ours, theirs, least = (
        log_loss(y, p) for p in (fitted.predict_proba(x), peer.predict_proba(x.astype(shops)), risk)
    )
    assert ours - least < (theirs - least) / 2


def test_trees_that_start_from_the_counts_are_fewer_and_nearly_as_good(fitted, monkeypatch):
    monkeypatch.setattr(cross_fitting, "_LARGE_TABLE", 0)
    (train, labels, _), (x, y, risk) = orders(15_000, 0), orders(10_000, 1)
    large = SetClassifier().fit(train, labels, sample_weight=np.where(labels, 5, 1))
    weights, weighted_risk = np.where(y, 5, 1), 5 * risk / (1 + 4 * risk)
    losses = (
        log_loss(y, p, sample_weight=weights) for p in (large.predict_proba(x), weighted_risk)
    )
    assert next(losses) < 1.1 * next(losses)
    [few], [many] = (c.model_._fitted.ensemble.column_models for c in (large, fitted))
    assert len(few.trees.leaves) < len(many.trees.leaves)


def test_explanations_add_up_by_the_users_columns(fitted):
    x = orders(40, 2)[0]
    x.loc[:5, "spent"], x.loc[3:9, "shop"] = np.nan, "new"
    lines = fitted.model_.explain(x)
    assert set(lines["feature"]) == {"(prior)", *x}
    scores = lines.pivot_table("score", "row", "class", "sum").to_numpy()
    assert_allclose(expit(scores[:, 1] - scores[:, 0]), fitted.predict_proba(x)[:, 1], atol=1e-9)


def test_the_summary_ranks_features_that_only_matter_together(fitted):
    importance = fitted.model_.summary.features["importance"]
    assert importance.index[-1] == "noise"
    assert importance[["limit", "spent", "online"]].min() > 3 * importance["noise"]
    assert importance.sum() == pytest.approx(1)


def test_a_value_that_training_never_missed_counts_as_a_usual_one():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 3_000)
    classifier = SetClassifier().fit(pd.DataFrame({"age": age}), np.abs(age - 50) < 20)
    assert has_trees(classifier)
    assert classifier.predict(pd.DataFrame({"age": [np.nan, 21]})).tolist() == [True, False]


def test_noise_gets_no_trees():
    rng = np.random.default_rng(0)
    assert not has_trees(SetClassifier().fit(rng.random((20_000, 4)), rng.integers(2, size=20_000)))


def test_a_small_sample_still_has_the_counts_of_all_rows():
    def shops(n, seed):
        rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(0, 2, 4_000)
        shop = rng.integers(4_000, size=n)
        frame = pd.DataFrame({"shop": shop.astype(str), "x": rng.normal(size=n)})
        risk = expit(effects[shop] * np.where(frame["x"] > 0, 1.5, 0.3))
        return frame, rng.random(n) < risk, risk

    classifier, (x, y, risk) = SetClassifier(sample_size=4_000), shops(10_000, 1)
    classifier.fit(*shops(200_000, 0)[:2])
    assert log_loss(y, classifier.predict_proba(x)) < 1.1 * log_loss(y, risk)


def test_saved_trees_score_without_the_training_libraries(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    row = {"limit": 100.0, "spent": 112.0, "shop": "7", "online": True, "noise": None}
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["lightgbm", "scipy", "sklearn", "pyspark"]))
import spark_credal
model = spark_credal.load(sys.argv[1])
print(model.explain({row!r}).groupby("class")["score"].sum().tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"])
    scores, expected = json.loads(printed), fitted.predict_proba(pd.DataFrame([row]))[0, 1]
    assert expit(scores[1] - scores[0]) == pytest.approx(expected, abs=1e-9)
    assert spark_credal.load(tmp_path / "model").summary.remarks == fitted.model_.summary.remarks
