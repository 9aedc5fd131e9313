import numpy as np
import pandas as pd
import pytest

from spark_credal.core.counting.contingency import ContingencyTable, GroupIndex
from spark_credal.core.data.rows import Rows, dictionary_encode
from spark_credal.core.models.ensemble.high_cardinality import SparseCounter, TargetEncoding

N_CLASSES, PRIOR, SCALES = 4, np.array([0.4, 0.3, 0.2, 0.1]), np.array([1, 2, 0.5, 3])


def rows_of(frame):
    column = dictionary_encode(frame["shop"].to_numpy(object))
    labels = frame["label"].to_numpy()
    return Rows([column], labels, frame["weight"].to_numpy(), np.zeros_like(labels))


@pytest.mark.parametrize("missing", ["learn", "impute", "skip"])
def test_sparse_scores_without_a_fold_are_those_of_a_dense_table_of_the_rest(missing):
    rng = np.random.default_rng(0)
    shops = [None, *(f"shop {i}" for i in range(150))]
    frame = pd.DataFrame(
        {
            "shop": pd.Series(rng.choice(shops, 600), dtype=object),
            "label": rng.integers(N_CLASSES, size=600),
            "weight": rng.uniform(0.5, 2, 600),
        }
    )
    everything = rows_of(frame)
    crosstab = ContingencyTable.of(everything.columns[0], GroupIndex.of(everything, N_CLASSES))
    counter = SparseCounter.of(0, crosstab, SCALES, missing)
    scaled = frame.assign(weight=frame["weight"] * SCALES[frame["label"]])
    ratios = counter.log_ratios(counter.total - counter(rows_of(scaled[::3])), PRIOR)

    asked = np.array([*shops, "new shop"], dtype=object)
    codes = counter.categories.encode(dictionary_encode(asked))[None]
    scores = TargetEncoding([ratios], N_CLASSES).score(codes)

    mode = frame.groupby("shop")["weight"].sum().idxmax()
    stand_in = {"learn": "missing", "impute": mode, "skip": "left out"}[missing]
    rest = scaled.drop(scaled.index[::3]).fillna({"shop": stand_in}).query("shop != 'left out'")
    table = rest.pivot_table("weight", "shop", "label", "sum")
    counts = table.reindex([stand_in, *asked[1:]]).fillna(0).to_numpy()
    posterior = (counts + N_CLASSES * PRIOR) / (counts.sum(axis=1, keepdims=True) + N_CLASSES)
    expected = np.log(posterior / PRIOR)
    np.testing.assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=1e-12)
