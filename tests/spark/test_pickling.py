import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from spark_credal.spark.aggregate import aggregate
from spark_credal.spark.pickling import dumps

CUBE = np.arange(24.0).reshape(2, 3, 4)
VALUES = [
    CUBE,
    CUBE.T,
    CUBE.transpose(1, 0, 2),
    CUBE[:, ::2],
    np.empty((0, 3), np.uint8),
    np.array(7),
    np.array([True, False]),
    np.array(["a", None, 2**70], dtype=object),
    np.array(["ab", "c"]),
    np.array(["2020-02-29"], dtype="datetime64[D]"),
    np.float64(0.1),
    np.int64(2**62 + 1),
    np.bool_(True),
    pd.Index([2**62 + 1, 3], name="code"),
    pd.Index([1, 2], dtype=object),
    pd.Series({2**62 + 1: 0, 5: 1}, name="place"),
]
FUNCTIONS = [np.bool_, np.logaddexp]


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module in ("numpy", "pandas", "builtins", "functools", "_operator") or (
            module.startswith("pyspark.cloudpickle") or name in ("Index", "Series")
        )
        assert not name.startswith("_")
        return super().find_class(module, name)


def assert_same(found, value):
    assert (type(found), found.dtype, found.shape) == (type(value), value.dtype, value.shape)
    assert_array_equal(found, value)
    assert getattr(found, "name", None) == getattr(value, "name", None)
    if isinstance(value, pd.Series):
        assert list(found.index) == list(value.index)


@pytest.mark.parametrize("value", VALUES)
def test_a_value_comes_back_through_public_names(value):
    assert_same(PublicOnly(io.BytesIO(dumps(value))).load(), value)


def test_a_loaded_table_can_be_added_to():
    table = pickle.loads(dumps(CUBE))
    table += 1
    assert_array_equal(table, CUBE + 1)


@pytest.mark.portable
def test_values_go_to_the_executors_and_come_back(spark):
    sent = VALUES + FUNCTIONS
    found = aggregate(spark.range(1, numPartitions=1), lambda rows: list(rows) and {0: sent}, 1)[0]
    for back, value in zip(found, VALUES, strict=False):
        assert_same(back, value)
    assert found[len(VALUES) :] == FUNCTIONS
