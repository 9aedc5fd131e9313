import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from spark_credal.core.arrays import log_matmul
from spark_credal.core.binning.search import Locator
from spark_credal.core.models.estimates import most_even_counts


@pytest.mark.parametrize(
    ("counts", "shares"),
    [
        ((0, 0, 1, 3), (1 / 6, 1 / 6, 1 / 6, 1 / 2)),
        ((3, 3, 2, 3, 4, 5, 0, 0), (0.1375, 0.1375, 0.1375, 0.1375, 0.15, 0.2, 0.05, 0.05)),
    ],
)
def test_counts_of_most_entropy(counts, shares):
    assert_allclose(most_even_counts(np.array(counts, float)) / sum(counts), shares)


def test_risks_survive_scores_that_lie_far_apart():
    scores = np.array([[0, -1, -np.inf], [-5000, -2, -np.inf], [-9000, -np.inf, -np.inf]])
    cost = 1 - np.eye(3)
    expected = [logsumexp(scores, b=row[:, None], axis=0) for row in cost]
    assert_allclose(log_matmul(cost, scores), expected)
    assert log_matmul(cost, scores)[0, 0] == -5000


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=30),
    st.lists(st.floats(), min_size=1, max_size=30),
)
def test_the_locator_agrees_with_binary_search(cuts, others):
    cuts = np.unique(np.array(cuts, float))
    with np.errstate(over="ignore"):
        values = np.resize(np.concatenate([cuts, np.nextafter(cuts, np.inf), others]), 600)
    expected = np.where(np.isnan(values), len(cuts) + 1, cuts.searchsorted(values))
    assert_array_equal(Locator(cuts)(values), expected)
