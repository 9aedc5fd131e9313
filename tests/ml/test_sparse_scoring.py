"""A sparse vector is scored by its stored values, with the results of the dense one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyspark.ml.linalg import Vectors

from spark_credal import CategoricalNB, WeightedNCC

SLOTS = 60


def vectors(spark, scale):
    """Rare slots give factors of 0. Some rows are null, empty or dense, or store a 0 or a NaN."""
    rng = np.random.default_rng(0)
    rows = []
    for i in range(300):
        stored = {i % 3: scale * (1 + i % 2), **dict.fromkeys(rng.integers(3, SLOTS, i % 4), 1)}
        stored |= {7: 0} if i % 11 == 0 else {8: np.nan} if i % 13 == 0 and scale % 1 else {}
        sparse = Vectors.sparse(SLOTS, {} if i % 41 == 1 else stored)
        dense = Vectors.dense(sparse.toArray())
        pair = (None, None) if i % 37 == 5 else (dense if i % 50 == 2 else sparse, dense)
        rows.append((i % 3, *pair))
    return spark.createDataFrame(rows, ["label", "features", "dense"]).coalesce(1)


@pytest.mark.parametrize(
    ("classifier", "params", "scale"),
    [
        (WeightedNCC, {"upperCol": "out"}, 1),
        (WeightedNCC, {"upperCol": "out", "handleMissing": "vacuous"}, 0.7),
        (CategoricalNB, {"probabilityCol": "out", "categoricalCols": ["features"]}, 1),
    ],
)
def test_sparse_and_dense_vectors_score_alike(spark, classifier, params, scale):
    data = vectors(spark, scale)
    model = classifier(**params).fit(data.limit(200))
    found = model.transform(data).collect()
    expected = model.setFeaturesCol("dense").transform(data).collect()
    for name in ("predictionSet", "prediction"):
        assert [row[name] for row in found] == [row[name] for row in expected]
    assert_allclose(*([list(row.out) for row in rows] for rows in (found, expected)), atol=1e-12)
