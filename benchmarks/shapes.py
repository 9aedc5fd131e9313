"""Seeded Parquet tables to measure on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

REAL = ("letter", "splice", "hypothyroid")
VALUES = 10
_FILES = 8


@dataclass(frozen=True)
class Shape:
    kind: str = "integer"
    """integer, text, continuous, mixed, vector, one-hot, or one of ``REAL`` to enlarge."""
    rows: int = 4_000_000
    features: int = 20
    classes: int = 8
    missing_share: float = 0.0
    weighted: bool = False
    skewed: bool = False
    widest: int = VALUES
    """The categories of the first feature."""
    tangled: bool = False
    """Features share hidden causes, and some matter only in pairs."""
    seed: int = 0

    def scaled(self, share):
        return replace(self, rows=max(int(self.rows * share), 1_000))


@dataclass(frozen=True)
class Table:
    path: str
    categorical: list
    continuous: list
    weight: str | None

    @property
    def features(self):
        return self.categorical + self.continuous

    @property
    def inputs(self):
        """The params that point one of our classifiers at it."""
        return {
            "featuresCols": self.features,
            "categoricalCols": self.categorical,
            "weightCol": self.weight,
        }


def synthetic(shape, n, part=0):
    """``n`` rows as Arrow columns. Each class shifts each feature by its own amount."""
    rng = np.random.default_rng([shape.seed, part])
    shifts = np.random.default_rng(1).normal(size=(shape.features, shape.classes))
    shifts *= 2 / shape.features**0.5
    shares = 0.5 ** np.arange(shape.classes) if shape.skewed else np.ones(shape.classes)
    y = rng.choice(shape.classes, n, p=shares / shares.sum())
    hidden = rng.standard_normal((4, n), dtype=np.float32)
    columns = {}
    for i in range(shape.features):
        x = shifts[i, y] + rng.standard_normal(n, dtype=np.float32)
        if shape.tangled:
            x = x * np.sign(hidden[3]) if i % 5 == 4 else x / 2 + hidden[i % 4]
        x = np.exp(x) - 1.5 if shape.skewed else x
        kind = ("integer", "text", "continuous")[i % 3] if shape.kind == "mixed" else shape.kind
        values = shape.widest if i == 0 else VALUES
        missing = rng.random(n) < shape.missing_share
        codes = pa.array(
            np.clip((x / 5 + 0.5) * values, 0, values - 1).astype("int32"), mask=missing
        )
        if kind == "text":
            columns[f"x{i}"] = pa.array([f"value {v}" for v in range(values)]).take(codes)
        else:
            columns[f"x{i}"] = pa.array(x, mask=missing) if kind == "continuous" else codes
    weights = {"weight": rng.uniform(0.5, 2, n)} if shape.weighted else {}
    return pa.table({**columns, "label": y.astype(float), **weights})


def enlarged(real, n, part):
    """Rows drawn from a real table, with a tenth of the cells swapped for another row's."""
    rng = np.random.default_rng(part)
    rows = rng.integers(len(real), size=n)
    *features, label = real.dropna(axis=1, how="all")
    columns = {
        f"x{i}": pa.array(real[name], from_pandas=True).take(
            np.where(rng.random(n) < 0.1, rng.integers(len(real), size=n), rows)
        )
        for i, name in enumerate(features)
    }
    return pa.table({**columns, "label": pd.factorize(real[label])[0][rows].astype(float)})


def write(shape, folder, real=None):
    folder = Path(folder)
    folder.mkdir(parents=True)
    for part in range(_FILES):
        n = shape.rows // _FILES
        table = synthetic(shape, n, part) if real is None else enlarged(real, n, part)
        pq.write_table(table, folder / f"{part}.parquet")
    features = [field for field in table.schema if field.name.startswith("x")]
    continuous = [field.name for field in features if field.type == pa.float64()]
    categorical = [field.name for field in features if field.name not in continuous]
    return Table(str(folder), categorical, continuous, "weight" if shape.weighted else None)
