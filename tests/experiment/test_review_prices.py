"""``evaluate`` in money: one price of review for all, and costs by row."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from spark_credal import CalibratedSetClassifier, InputError
from spark_credal.experiment import evaluate
from tests.support import flowers

BY_ROW = [{"actual": True, "cost": "amount"}, {"cost": 4}]
OPTIONS = {"featuresCols": ["size"], "foldCol": "fold"}


@pytest.fixture(scope="module")
def data(spark):
    rows = flowers(200).assign(fold=np.arange(200) // 100, amount=np.arange(200) % 2 * 8.0 + 8)
    return spark.createDataFrame(rows.assign(label=rows["label"] == "rose")).coalesce(1)


def test_one_default_price_for_each_matrix(data, caplog):
    free_error = [{"actual": True, "cost": 0}, {"cost": 1}]
    matrices = {"even": "0/1", "free": free_error}
    summary = evaluate(data, ["calibrated", "cs-ncc"], matrices, **OPTIONS).summary
    assert list(summary["reviewCost"]) == pytest.approx([0.35, 0] * 2)
    assert "the default reviewCost is 0.35 under even, 0 under free" in caplog.text
    assert summary["determinacy"][0] < summary["determinacy"][1] == 1
    even = summary.query("cost_matrix == 'even'")
    expected = 0.35 * (1 - even["determinacy"]) + 1 - even["coverage"]
    assert list(even["totalCost"]) == pytest.approx(list(expected))
    assert list(even["logLoss"].notna()) == [True, False]


@pytest.mark.parametrize(
    ("classifiers", "params"),
    [(["ncc"], {"reviewCost": 0.2}), (["ncc", CalibratedSetClassifier(reviewCost=0.2)], {})],
)
def test_a_given_price_prices_all(data, caplog, classifiers, params):
    assert set(evaluate(data, classifiers, **OPTIONS, **params).folds["reviewCost"]) == {0.2}
    assert "default reviewCost" not in caplog.text


def test_costs_by_row_and_segments_on_small_and_large_data(data, caplog):
    options = {"costMatrices": [BY_ROW], "objective": "coverage", "coverageBy": "colour"}
    small, large = (
        evaluate(data, localCells=cells, **options, **OPTIONS).folds.filter(regex="^(?!.*seconds)")
        for cells in (10**9, 0)
    )
    assert_frame_equal(small, large, rtol=0, atol=1e-9)
    assert set(small["classifier"]) == {"calibrated"}
    assert "Left out 'nb', 'cs-ncc', 'weighted-ncc'" in caplog.text
    assert list(small["reviewCost"]) == pytest.approx([0.7 * 12 * 4 / (12 + 4)] * 2)
    assert small["mic"].isna().all()
    assert small[["totalCost", "savings", "worstClassCoverage"]].notna().all(axis=None)


def test_a_named_classifier_that_cannot_take_the_costs_is_an_error(data):
    with pytest.raises(InputError, match=r"'nb' cannot run.*differ by row"):
        evaluate(data, ["calibrated", "nb"], [BY_ROW], **OPTIONS)
