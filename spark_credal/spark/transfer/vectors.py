"""The packers of an array and of an ML vector. A sparse vector stays sparse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import sql
from pyspark.sql import functions as F

from spark_credal.core.arrays import Bools, Floats, Ints, Values
from spark_credal.core.binning.sparse import SparseRows
from spark_credal.core.data.rows import Column, DictionaryColumn, Feature, Slot, SparseColumn
from spark_credal.spark.names import column, sql_name
from spark_credal.spark.transfer.packers import SMALL, SMALL_NUMBERS, ColumnPacker, flattened

_SPARSE_SHARE = 0.25


class _Entries(NamedTuple):
    """The stored values of some vectors."""

    rows: Ints
    positions: Ints
    data: Values


class Array(ColumnPacker):
    """The slots of one array. A null array crosses as one of NaN."""

    types = (pa.list_(pa.float64()),)

    def __init__(self, features: list[Feature], label_key: str | None) -> None:
        super().__init__(features, label_key)
        self._slots = [feature.slot for feature in features if feature.slot]

    def expressions(self) -> list[sql.Column]:
        slot = self._slots[0]
        values = f"CAST({sql_name(slot.column)} AS ARRAY<DOUBLE>)"
        filled = f"coalesce({values}, array_repeat(double('NaN'), {slot.size}))"
        return [F.expr(f"concat({self._list([], 'DOUBLE')}, {filled})")]

    def read(self, *arrays: pa.Array) -> Iterable[Column]:
        self._slots[0].require_size(arrays[0].value_lengths().to_numpy() - len(self._keys))
        matrix = _compact(self._matrix(flattened(arrays[0]), self._slots[0].size)).T.copy()
        return [_column(matrix[slot.position]) for slot in self._slots]


class Vector(ColumnPacker):
    """Two lists: a sparse vector's size and indices, and the values unless they are all 1."""

    types = (pa.list_(pa.int64()), pa.list_(pa.float64()))

    def __init__(self, features: list[Feature], label_key: str | None, keeps_sparse: bool) -> None:
        super().__init__(features, label_key)
        self.keeps_sparse = keeps_sparse
        self._slots = [feature.slot for feature in features if feature.slot]

    def expressions(self) -> list[sql.Column]:
        vector = F.unwrap_udt(column(self.features[0].column))
        size, indices, values = (vector[part] for part in ("size", "indices", "values"))
        layout = F.concat(
            F.expr(self._list([], "BIGINT")).cast("array<bigint>"),
            F.array(F.coalesce(size, F.lit(0))),
            F.coalesce(indices, F.array()),
        )
        ones = (F.size(indices) > 0) & (F.array_min(values) == 1) & (F.array_max(values) == 1)
        return [layout, F.when(ones | values.isNull(), F.array()).otherwise(values)]

    def read(self, *arrays: pa.Array) -> Iterable[Column]:
        layouts, values = arrays
        slots = self._slots
        sizes, dense = self._sizes(layouts, values)
        size, missing = slots[0].size, np.flatnonzero(sizes == 0)
        if (values.value_lengths().to_numpy() == size).all():
            matrix = _compact(flattened(values)).reshape(-1, size).T.copy()
            return [_column(matrix[slot.position]) for slot in slots]
        entries = self._entries(layouts, values, size, dense)
        if self.keeps_sparse and len(entries.data) < _SPARSE_SHARE * size * len(sizes):
            return _sparse_columns(entries, slots, len(sizes), missing)
        matrix = np.zeros((size, len(sizes)), entries.data.dtype)
        matrix[:, missing] = SMALL if matrix.dtype == np.uint8 else np.nan
        matrix[entries.positions, entries.rows] = entries.data
        return [_column(matrix[slot.position]) for slot in slots]

    def sparse_rows(self, layouts: pa.Array, values: pa.Array) -> SparseRows | None:
        """The stored values of these features, or None if the vectors are too full to gain."""
        sizes, dense = self._sizes(layouts, values)
        size = self._slots[0].size
        n_stored = len(layouts.flatten()) + size * dense.sum()
        if n_stored >= _SPARSE_SHARE * len(self._slots) * len(sizes):
            return None
        rows, positions, data = self._entries(layouts, values, size, dense)
        features = self._feature_at.take(positions)
        if not (used := features >= 0).all():
            rows, features, data = rows[used], features[used], data[used]
        return SparseRows(rows, features, data, sizes == 0)

    @cached_property
    def _feature_at(self) -> Ints:
        features = np.full(self._slots[0].size, -1)
        features[[slot.position for slot in self._slots]] = np.arange(len(self._slots))
        return features

    def _sizes(self, layouts: pa.Array, values: pa.Array) -> tuple[Ints, Bools]:
        """Each vector's size, which is 0 for a null, and whether it is dense."""
        n_values = values.value_lengths().to_numpy()
        sparse_sizes = pc.list_element(layouts, len(self._keys)).to_numpy()
        sizes = np.maximum(sparse_sizes, n_values)
        self._slots[0].require_size(sizes[sizes > 0])
        return sizes, (sparse_sizes == 0) & (n_values > 0)

    def _entries(self, layouts: pa.Array, values: pa.Array, size: int, dense: Bools) -> _Entries:
        n_head, lengths = len(self._keys) + 1, layouts.value_lengths().to_numpy()
        is_index = np.ones(lengths.sum(), dtype=bool)
        is_index[(lengths.cumsum() - lengths)[:, None] + np.arange(n_head)] = False
        positions = flattened(layouts)[is_index].astype(np.min_scalar_type(size))
        lengths = np.where(dense, size, lengths - n_head)
        if dense.any():
            indices, of_dense = positions, np.repeat(dense, lengths)
            positions = np.empty(len(of_dense), indices.dtype)
            positions[~of_dense] = indices
            positions[of_dense] = np.tile(np.arange(size, dtype=indices.dtype), dense.sum())
        sent = _compact(flattened(values))
        data = np.ones(len(positions), sent.dtype)
        if len(sent):
            data[np.repeat(values.value_lengths().to_numpy() > 0, lengths)] = sent
        return _Entries(
            np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), positions, data
        )


def _compact(values: Floats) -> Values:
    """Indicators and indices are most of what vectors hold, and as bytes they count far faster."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.uint8) & (SMALL - 1)
    return small if np.array_equal(small, values) else values


def _column(data: Values) -> DictionaryColumn | Floats:
    return DictionaryColumn(SMALL_NUMBERS, data) if data.dtype == np.uint8 else data


def _sparse_columns(
    entries: _Entries, slots: list[Slot], n_rows: int, missing: Ints
) -> Iterator[SparseColumn]:
    order = np.argsort(entries.positions, kind="stable")
    rows, data = entries.rows.take(order), entries.data.take(order)
    starts = np.append(0, np.bincount(entries.positions, minlength=slots[0].size).cumsum())
    for slot in slots:
        own = slice(starts[slot.position], starts[slot.position + 1])
        yield SparseColumn(n_rows, rows[own], _column(data[own]), missing)
