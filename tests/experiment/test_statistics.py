import numpy as np
import pandas as pd
import pytest

from spark_credal.experiment.statistics import compare, corrected_t_test, nemenyi


def test_the_corrected_t_test_by_hand():
    t, p, _ = corrected_t_test(np.array([1.0, 2, 3, 4, 5]), n_folds=5)
    assert t == pytest.approx(3 / np.sqrt((1 / 5 + 1 / 4) * 2.5))
    assert p == pytest.approx(0.0474, abs=1e-4)
    assert corrected_t_test(np.zeros(5), 5).p_value == 1


def test_nemenyi_meets_demsars_critical_difference():
    """Demšar (2006) gives q = 2.569 for four classifiers at the 0.05 level."""
    assert nemenyi(2.569 * np.sqrt(4 * 5 / (6 * 14)), 4, 14).p_value == pytest.approx(
        0.05, abs=1e-3
    )


def test_winners_follow_each_metrics_direction():
    rng = np.random.default_rng(0)
    rows = [
        {"dataset": d, "classifier": name, "cost_matrix": "I", "repeat": 0, "fold": fold}
        | dict.fromkeys(("mic", "setCostShare"), level + rng.random() / 10)
        for d in range(12)
        for level, name in enumerate(["low", "middle", "high"])
        for fold in range(5)
    ]
    tests = compare(pd.DataFrame(rows)).query("classifier_a == 'low' and classifier_b == 'high'")
    assert set(tests["test"]) == {"corrected t", "wilcoxon", "nemenyi"}
    assert tests.groupby("metric")["winner"].agg(set).to_dict() == {
        "mic": {"high"},
        "setCostShare": {"low"},
    }


def test_total_cost_is_tested_and_undefined_metrics_are_not():
    rows = [
        {"dataset": d, "classifier": name, "cost_matrix": "I", "repeat": 0, "fold": fold}
        | {"totalCost": level + fold / 10, "mic": None, "setCostShare": level or None}
        for d in range(8)
        for level, name in enumerate(["cheap", "middle", "dear"])
        for fold in range(3)
    ]
    tests = compare(pd.DataFrame(rows)).query("classifier_a == 'cheap' and classifier_b == 'dear'")
    assert set(zip(tests["metric"], tests["winner"], strict=True)) == {("totalCost", "cheap")}
