"""Pickles that load under another version of NumPy or pandas.

Their own pickles name private functions, which differ between a driver and its executors unless
both have the same versions. These name only public constructors.
"""

import io
import operator
import pickle
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.cloudpickle import CloudPickler


def dumps(value: object) -> bytes:
    """``pickle.loads`` reads the result. Closures are pickled by value."""
    buffer = io.BytesIO()
    _Pickler(buffer, protocol=5).dump(value)  # type: ignore[no-untyped-call]
    return buffer.getvalue()


def compressed(value: object) -> bytes:
    """As ``dumps``, through zstd. It is streamed, so a large table is not held twice."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        _Pickler(stream, protocol=5).dump(value)  # type: ignore[no-untyped-call]
    return sink.getvalue().to_pybytes()


class _Pickler(CloudPickler):
    def reducer_override(self, obj: Any) -> Any:
        reduced = _reduce_numpy(obj) or _reduce_pandas(obj)
        return reduced or super().reducer_override(obj)  # type: ignore[no-untyped-call]


def _reduce_numpy(obj: Any) -> tuple[Any, ...] | None:
    if type(obj) is np.ndarray:
        if obj.dtype.kind in "biuf" and obj.flags.c_contiguous:  # large tables are not copied
            return np.ndarray, (obj.shape, obj.dtype.str, pickle.PickleBuffer(obj.data))
        return np.ndarray, (0,), obj.__reduce__()[2]
    if isinstance(obj, np.generic):
        return operator.getitem, (np.asarray(obj), ())
    if obj is np.bool_:  # its own name is "bool" in NumPy 2
        return getattr, (np, "bool_")
    if isinstance(obj, np.ufunc) and getattr(np, name := obj.__name__, None) is obj:
        return getattr, (np, name)
    return None


def _reduce_pandas(obj: Any) -> tuple[Any, ...] | None:
    """The package sends only indexes and series, of NumPy's types."""
    if not (isinstance(obj, pd.Index | pd.Series) and isinstance(obj.dtype, np.dtype)):
        return None
    if isinstance(obj, pd.Series):
        return pd.Series, (obj.to_numpy(), obj.index, obj.dtype, obj.name)
    return partial(pd.Index, dtype=obj.dtype, name=obj.name), (obj.to_numpy(),)
