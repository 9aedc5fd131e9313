"""Calibrating a model in this process."""

from pathlib import Path

import numpy as np
import pytest

from spark_credal import InputError, load
from spark_credal.sklearn import SetClassifier
from tests.simulations import blobs
from tests.support import flowers

RELEASED = Path(__file__).parents[1] / "ml/format_1"


def test_a_released_model_takes_a_limit_once_it_is_calibrated():
    model, prices = load(RELEASED / "calibrated"), {"objective": "cost", "maxReviewRate": 0.1}
    with pytest.raises(InputError, match="calibrate"):
        model.setParams(**prices)
    held_out, new = (flowers(8_000, seed).assign(tag="new") for seed in (1, 2))
    scored = model.calibrate(held_out, **prices, reviewCost=0.1).predict(new)
    assert 0.07 < (scored["predictionSet"].map(len) > 1).mean() < 0.11
    with pytest.raises(InputError, match="no calibration"):
        load(RELEASED / "nb").calibrate(held_out)


def test_a_class_with_no_row_keeps_its_probability(caplog):
    train, held_out, new = (blobs(3_000, seed) for seed in range(3))
    fitted = SetClassifier(probability_col="p").fit(train.drop(columns="label"), train["label"])
    scored = fitted.model_.calibrate(held_out.query("label < 2")).predict(new)
    assert np.stack(scored["p"])[:, 2].mean() == pytest.approx(0.25, abs=0.03)
    assert "is of the class 2" in caplog.text
