"""One row at a time, as a web service asks. It starts no Spark."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.bench import heading, line, times
from spark_credal.sklearn import SetClassifier

FLOATS, INTEGERS, TEXTS, BOOLEANS = 8, 4, 6, 2
CALLS = 200


def serving(bench):
    """Both give probabilities, and ours the set and the prediction too."""
    rows, labels = _mixed(max(int(20_000 * bench.scale), 500))
    ours = SetClassifier(probability_col="probability").fit(rows, labels).model_
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    texts = list(rows.filter(like="text"))
    peer = make_pipeline(
        make_column_transformer((encoder, texts), remainder="passthrough"),
        HistGradientBoostingClassifier(categorical_features=list(range(TEXTS)), random_state=0),
    ).fit(rows, labels)
    frame = rows[:1]
    [row] = frame.to_dict("records")
    seconds, _ = bench.race(
        CALLS * bench.rounds,
        ours=partial(ours.predict, row),
        peer=partial(peer.predict_proba, frame),
    )
    heading("One row", "Milliseconds", "scikit-learn", "Ratio")
    line(
        f"{len(row)} mixed features",
        1_000 * seconds["ours"],
        1_000 * seconds["peer"],
        times(seconds["peer"], seconds["ours"]),
    )


def _mixed(n):
    """Two classes, which depend on every feature and on some pairs."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(FLOATS + INTEGERS + TEXTS + BOOLEANS, n))
    score = hidden.sum(axis=0) / 2 + (hidden[:4] * hidden[-4:]).sum(axis=0)
    floats, integers, texts, booleans = np.split(hidden, np.cumsum([FLOATS, INTEGERS, TEXTS]))
    kinds = {
        "float": floats,
        "integer": (10 * integers).astype(int),
        "text": np.char.add("v", (3 * texts).astype(int).astype(str)),
        "boolean": booleans > 0,
    }
    columns = {f"{kind}{i}": x for kind, block in kinds.items() for i, x in enumerate(block)}
    return pd.DataFrame(columns), np.where(score > rng.logistic(size=n), "yes", "no")
