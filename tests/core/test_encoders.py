import pickle

import numpy as np

from spark_credal.core.binning.encoders import Categories
from spark_credal.core.data.rows import dictionary_encode


def test_scored_values_do_not_travel_with_the_categories():
    categories = Categories(np.array(["a", "b"], dtype=object), 0)
    column = dictionary_encode(np.array(["b", "a secret", None], dtype=object))
    assert categories.encode(column).tolist() == [1, 3, 2]
    pickled = pickle.dumps(categories)
    assert b"secret" not in pickled
    assert pickle.loads(pickled).encode(column).tolist() == [1, 3, 2]
