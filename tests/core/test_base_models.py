"""The base models' counting and scoring, against plain ways to compute the same."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spark_credal.core.models.ensemble.calibrated import Calibrated
from spark_credal.core.models.ensemble.ferns import Fern, Ferns
from spark_credal.core.models.ensemble.joint_counts import JointCounter, Split
from tests.support import in_memory


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 600)
    columns = {f"x{i}": y + rng.normal(size=len(y)) for i in range(4)}
    columns |= {f"c{i}": (y + rng.integers(0, 2, len(y))).astype(str) for i in range(3)}
    return Calibrated().fit(in_memory(pd.DataFrame({**columns, "label": y})), "0/1")


@pytest.fixture(scope="module")
def codes(fitted):
    """Every code of each feature, also those of missing and unseen values."""
    return np.random.default_rng(1).integers(0, fitted.counts.sizes[:, None] + 2, (7, 9_000))


def test_a_row_scores_the_same_alone_as_in_a_batch_and_as_the_sum_of_its_parts(fitted, codes):
    for model in fitted.ensemble.base_models:
        scores = model.score(codes)
        assert_allclose(scores, model.parts(codes).sum(axis=0), atol=1e-9)
        alone = [model.score(codes[:, [row]])[0] for row in range(50)]
        assert_allclose(alone, scores[:50], atol=1e-9)


@pytest.mark.parametrize("n_rows", [0, 1, 300])
def test_a_fern_without_splits_adds_nothing(codes, n_rows):
    stump = Fern.of([], np.ones(3), np.full(3, 1 / 3))
    assert_allclose(Ferns([stump], 3).score(codes[:, :n_rows]), np.zeros((n_rows, 3)), atol=1e-12)


def test_scoring_leaves_no_caches_in_a_pickle(fitted, codes):
    ferns = replace(fitted.ensemble.base_models[2])
    before = pickle.dumps(ferns)
    ferns.score(codes)
    assert pickle.dumps(ferns) == before


def test_joint_counts_leave_out_rows_without_a_branch():
    rng = np.random.default_rng(0)
    codes, labels, weights = rng.integers(0, 3, (2, 200)), rng.integers(0, 2, 200), rng.random(200)
    first, second = Split(0, np.array([0, 1, -(2**40)]), 2), Split(1, np.arange(3), 3)
    counter = JointCounter([(first, second), (second, first), ()], n_classes=2)
    table, flipped, totals = counter.tables(counter(codes, labels, weights))
    expected = np.zeros((3, 3, 2))
    np.add.at(expected, (*codes, labels), weights)
    assert_allclose(table, expected[:2])
    assert_array_equal(flipped, table.swapaxes(0, 1))
    assert_allclose(totals, expected.sum(axis=(0, 1)))
