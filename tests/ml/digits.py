"""A problem whose right answers are known, and in which swapping two features shows."""

import numpy as np
import pandas as pd


def digits(n=300, seed=0):
    """The label is the number whose binary digits are ``high`` and ``low``."""
    noise, high, low = np.random.default_rng(seed).integers(0, 2, (3, n))
    return pd.DataFrame({"noise": noise, "high": high, "low": low, "label": 2 * high + low})


def predictions(scored):
    """The single predictions of a Spark or a pandas DataFrame."""
    if isinstance(scored, pd.DataFrame):
        return list(scored["prediction"])
    return [row[0] for row in scored.select("prediction").collect()]
