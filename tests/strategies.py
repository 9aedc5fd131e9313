"""Random small problems, full of missing values, ties, rare classes and unseen values."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from spark_credal.ml.registry import CLASSIFIERS


class Problem(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    features: list
    classes: list
    costs: list
    params: dict


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    k, n = draw(st.integers(2, 5)), draw(st.integers(4, 80))
    classes = list("abcdef"[: k + draw(st.integers(0, 1))])
    y = np.append([0, 1], rng.choice(k, n + 18, p=rng.dirichlet(np.ones(k))))
    columns = {}
    for i, numeric in enumerate(draw(st.lists(st.booleans(), min_size=1, max_size=4))):
        values = np.round(y * rng.random() * 2 + rng.normal(size=len(y)))
        missing = rng.random(len(y)) < rng.choice([0, 0.2])
        texts = np.where(missing, None, values.astype(str).astype(object))
        columns[f"x{i}"] = np.where(missing, np.nan, values) if numeric else texts
    frame = pd.DataFrame({**columns, "label": np.array(classes, dtype=object)[y]})
    costs = [
        {"actual": a, "predicted": p, "cost": int(rng.integers(1, 6))}
        for a in classes
        for p in classes
        if a != p
    ]
    params = {
        "handleUnseen": draw(st.sampled_from(["skip", "keep"])),
        "handleMissing": draw(st.sampled_from([None, "impute", "skip"])),  # None is the default
    }
    return Problem(frame[:n], frame[n:], list(columns), classes, costs, params)


def estimator_for(name, problem):
    estimator = CLASSIFIERS[name](
        featuresCols=problem.features, classes=problem.classes, costMatrix=problem.costs
    )
    if estimator.hasParam("featureCosts"):
        estimator.setParams(featureCosts={name: int(name[1:]) + 1 for name in problem.features})
    return estimator.setParams(**problem.params)


def learner_for(name, problem):
    return estimator_for(name, problem)._learner()
