import numpy as np
import pandas as pd
import pytest

from spark_credal import CostMatrix, InputError
from spark_credal.core.data.costs import CostModel, checked_costs


def matrix(costs, classes=("a", "b", "c"), totals=(5, 9, 5)):
    return CostModel.of(checked_costs(costs), list(classes), np.array(totals, float)).fixed.tolist()


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("0/1", [[0, 1, 1], [1, 0, 1], [1, 1, 0]]),
        ("I", [[0, 1, 3], [2, 0, 3], [2, 1, 0]]),
        ("II", [[0, 2, 2], [1, 0, 1], [3, 3, 0]]),
        ("III", [[0, 3, 1], [2, 0, 1], [2, 3, 0]]),
        ("IV", [[0, 2, 2], [3, 0, 3], [1, 1, 0]]),
    ],
)
def test_presets_rank_by_frequency_with_ties_in_class_order(preset, expected):
    assert matrix(preset) == expected


def test_the_most_specific_entry_wins():
    entries = [
        {"actual": "a", "predicted": "b", "cost": 4},
        {"actual": "a", "cost": 3},
        {"predicted": "c", "cost": 2},
        {"cost": 1},
    ]
    assert matrix(entries) == matrix(entries[::-1]) == [[0, 1, 1], [4, 0, 1], [3, 2, 0]]


@pytest.mark.parametrize(
    ("name", "classes"), [("1", [0, 1]), ("1.0", [0, 1]), (1, ["0", "1"]), ("TRUE", [False, True])]
)
def test_a_name_matches_a_label_of_another_type(name, classes):
    assert matrix([{"actual": name, "cost": 7}, {"cost": 1}], classes, (1, 1)) == [[0, 7], [1, 0]]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([{"actual": "z", "cost": 1}], "'z', which is not a class. The classes are 'a', 'b', 'c'"),
        ([{"cost": float("nan")}], "nan.*finite number"),
        ([{"cost": float("inf")}], "inf.*finite number"),
        ([{"actual": "a"}], "'a'} needs a cost"),
        ([{"actual": "a", "predicted": "b", "cost": c} for c in (1, 2)], "'b'.*listed twice"),
        ([{"actual": "a", "cost": 1}], "predicting 'a' for an actual 'b'"),
        ([{"cost": 0}], "All costs are zero"),
        ([{"truth": "a", "cost": 1}], "'truth'"),
        ("V", "must be one of"),
        ([[0, 1], [1, 0]], "from_table"),
    ],
)
def test_bad_costs_are_named(costs, message):
    with pytest.raises(InputError, match=message):
        matrix(costs)


def test_a_table_is_read_by_its_labels_and_stated_axis():
    table = pd.DataFrame([[9, 0], [0, 2]], index=["a", "b"], columns=["b", "a"])
    assert matrix(CostMatrix.from_table(table, rows="actual"), "ab") == [[0, 2], [9, 0]]
    assert matrix(CostMatrix.from_table(table, rows="predicted"), "ab") == [[0, 9], [2, 0]]
    with pytest.raises(InputError, match="both axes"):
        CostMatrix.from_table(table.reset_index(drop=True), rows="actual")
