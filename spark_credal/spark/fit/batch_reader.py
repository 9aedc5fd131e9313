"""The executors' side of a pass: from Arrow batches to labelled rows, and on to summaries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_credal.core.arrays import Floats
from spark_credal.core.counting.contingency import Batch
from spark_credal.core.counting.value_counts import Summarise
from spark_credal.core.data.rows import Feature, Rows
from spark_credal.core.errors import UnstableInputError
from spark_credal.spark.aggregate import Batches, regrouped
from spark_credal.spark.fit.stability import Statistics
from spark_credal.spark.fit.targets import LabelSummary
from spark_credal.spark.transfer.batch_codec import BatchCodec

TOTALS, STATISTICS = -1, -2
"""The keys of the two summaries by which the driver checks a pass against the earlier ones."""

PARTITION = Feature("", "number", categorical=False)
"""In a batch's context, the partition that each row had before partitions were merged."""

_BATCH_BYTES_OF_A_FEATURE, _BATCH_BYTES = 400_000, 32_000_000


@dataclass(frozen=True)
class BatchReader:
    """Reads batches that hold the codec's columns, and then ``other_columns``."""

    codec: BatchCodec
    label_summary: LabelSummary
    n_folds: int
    other_columns: list[str]
    """Any of "fold", "weight", "group" and "partition"."""

    def summarise_partition(self, summarise: Summarise, batches: Batches) -> dict[int, Any]:
        """The summaries of one partition, with its ``TOTALS`` and ``STATISTICS``."""
        checks: dict[int, Any] = {}
        summaries = summarise(self._read(batches, checks))
        return {**summaries, **checks}

    def _read(self, batches: Batches, checks: dict[int, Any]) -> Iterator[Batch]:
        """Decode the batches one at a time, and add each one's share to ``checks``."""
        n_classes = len(self.label_summary.classes)
        class_indices = pd.Series(self.label_summary.class_indices)
        n_bytes = min(_BATCH_BYTES_OF_A_FEATURE * self.codec.width, _BATCH_BYTES)
        for arrays in regrouped(batches, n_bytes):
            for piece in self.codec.pieces(arrays):
                batch = Batch.of(self._rows(piece, class_indices), n_classes, self.n_folds)
                columns = [*batch.rows.columns, *batch.rows.context.values()]
                shares: dict[int, Floats | Statistics] = {
                    TOTALS: batch.group_index.totals.reshape(2, self.n_folds, n_classes),
                    STATISTICS: Statistics.of(self.codec.numeric(piece, columns)),
                }
                for key, share in shares.items():
                    checks[key] = checks[key] + share if key in checks else share
                yield batch

    def _rows(self, arrays: Sequence[pa.Array], class_indices: pd.Series) -> Rows:
        found = class_indices.index.get_indexer(self.codec.label_keys(arrays))
        names = self.other_columns
        others = {name: arrays[i].to_numpy() for i, name in enumerate(names, -len(names))}
        if (found < 0).any() or (self.n_folds > 1 and (others["fold"] < 0).any()):
            raise UnstableInputError  # a label or a fold that the earlier passes did not have
        columns, context = self.codec.split(self.codec.read(arrays))
        if "partition" in others:
            context = {**context, PARTITION: others["partition"].astype(float)}
        return Rows(
            columns,
            class_indices.to_numpy().take(found),
            others["weight"] if "weight" in others else np.ones(len(found)),
            others["fold"] if "fold" in others else np.zeros(len(found), dtype=int),
            others.get("group"),
            context,
        )
