"""Screening rows of many classes must change no decision."""

import numpy as np
import pandas as pd
import pytest

from spark_credal.core.models.credal.intervals import CostSensitive, NaiveCredal, Weighted
from tests.support import in_memory


@pytest.mark.parametrize("learner", [Weighted(), CostSensitive(), NaiveCredal(dominance="credal")])
def test_screened_rows_get_the_sets_of_the_full_comparison(learner):
    rng = np.random.default_rng(0)
    label = rng.integers(15, size=3_000)
    values = (label + rng.geometric(0.5, (4, len(label))) ** 2) % 20
    training = in_memory(pd.DataFrame(values.T.astype(str), columns=[*"abcd"]).assign(label=label))
    scorer = learner.scorer(learner.fit(training, "0/1"), "0/1")
    found = scorer.predict(training.rows.columns)
    expected = scorer.predict(training.rows.columns, ["lower"])  # which needs every bound
    assert 0 < (expected.sets.sum(axis=0) > 1).mean() < 1
    assert np.array_equal(found.sets, expected.sets)
    assert np.array_equal(found.single, expected.single)
