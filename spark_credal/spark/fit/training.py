"""What a learner may ask of the rows of a DataFrame: counts, a sample, or a sum over all rows.

Each answer is one or more calls of ``TrainingFrame.run``, the only pass over the features:

1. ``BatchCodec`` packs the features into a few list columns, in the JVM.
2. On each executor, ``BatchReader`` unpacks them into batches of rows.
3. A function summarises a partition's batches. For counts, that is ``ValueCounter``'s.
4. ``aggregate`` adds up the summaries, and brings the sums to the driver.

Counting by ``groupBy`` in the JVM is slower, even on text.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from pyspark import sql

from spark_credal.core.arrays import Floats
from spark_credal.core.binning.counts import Counts
from spark_credal.core.counting.contingency import ContingencyTable
from spark_credal.core.counting.value_counts import Summarise, ValueCounter
from spark_credal.core.data.rows import Feature, Rows
from spark_credal.core.data.sampling import Sample
from spark_credal.core.errors import UnstableInputError
from spark_credal.core.models.training import LocalTraining, Measure, Training
from spark_credal.spark.fit.sampling import Sampler
from spark_credal.spark.fit.targets import Targets
from spark_credal.spark.fit.training_frame import TrainingFrame
from spark_credal.spark.transfer.batch_codec import BatchCodec
from spark_credal.spark.transfer.vocabulary import (
    category_values,
    crosses_as_text,
    reverse_lookup_of_all_rows,
    reverse_lookup_of_first_rows,
    vocabularies,
)

COLLECTED_CELLS = 2_000_000
"""Up to this many rows times features, a classifier that makes many passes makes them in memory."""


class SparkTraining(Training):
    """If the frame has folds, the counts are by fold and class, so ``without`` needs no pass."""

    def __init__(self, training_frame: TrainingFrame, features: list[Feature]) -> None:
        super().__init__(training_frame.label_summary.classes, features)
        self.training_frame = training_frame

    @staticmethod
    def of(frame: sql.DataFrame, features: list[Feature], targets: Targets) -> SparkTraining:
        return SparkTraining(TrainingFrame.of(frame, features, targets), features)

    @cached_property
    def crosstabs(self) -> list[ContingencyTable]:
        counter = ValueCounter(self.features, len(self.classes), self.training_frame.n_folds)
        return self._hashes_to_text(counter.take(self._counting_pass))

    def _counting_pass(self, chosen: list[int], count: Summarise) -> dict[int, Any]:
        codec = self.training_frame.codec([self.features[i] for i in chosen], keeps_sparse=True)
        return self.training_frame.run(codec, count)

    @property
    def class_rows(self) -> Floats:
        return self.training_frame.label_summary.class_rows

    @property
    def class_totals(self) -> Floats:
        return self.training_frame.label_summary.class_totals

    @property
    def _is_small(self) -> bool:
        return self.training_frame.label_summary.n_rows * len(self.features) <= COLLECTED_CELLS

    def _in_memory(self) -> LocalTraining:
        def collected() -> LocalTraining:
            return LocalTraining(
                self.classes, self.features, self.training_frame.collect(self.features)
            )

        return self.once(LocalTraining, collected)

    def sample(self, quotas: Floats, seed: int, by_context: bool = False) -> Sample:
        size = round(quotas.sum())
        if self._is_small or self.training_frame.label_summary.n_rows <= size:
            return self._in_memory().sample(quotas, seed, by_context)
        sampler = Sampler(self.training_frame, self.features, seed, by_context)
        return sampler.uniformly(quotas) or sampler.by_priority(self.sample_rates(quotas), size)

    def total(self, measure: Callable[[Rows], Floats]) -> Floats:
        if self._is_small:
            return self._in_memory().total(measure)
        return self.training_frame.run(
            self.codec, lambda batches: {0: sum(measure(batch.rows) for batch in batches)}
        )[0]

    def passes(self, counts: Counts) -> Callable[[Measure], Floats]:
        if self._is_small:
            return self._in_memory().passes(counts)
        features = self.features
        return lambda measure: self.total(
            lambda rows: measure(
                counts.encode(rows.select(features, counts.features)), rows.labels, rows.weights
            )
        )

    def without(self, fold: int) -> SparkTraining:
        """The other folds, whose counts come by subtraction and cost no pass."""
        crosstabs = [crosstab.without(fold, len(self.classes)) for crosstab in self.crosstabs]
        others = SparkTraining(self.training_frame.without(fold), self.features)
        others.crosstabs = crosstabs
        return others

    @cached_property
    def codec(self) -> BatchCodec:
        """A codec that turns hashes back into text, for the passes after the counting."""
        pairs = zip(self.features, self.crosstabs, strict=True)
        texts = {
            f.name: crosstab.values for f, crosstab in pairs if f.kind == "text" and f.categorical
        }
        return self.training_frame.codec(self.features, vocabularies=vocabularies(texts))

    def _hashes_to_text(self, crosstabs: list[ContingencyTable]) -> list[ContingencyTable]:
        """Turn hashes back into text: from the first rows, and from all where values are rare."""
        hashed = [
            i for i, f in enumerate(self.features) if crosses_as_text(self.training_frame.schema, f)
        ]
        for find in (reverse_lookup_of_first_rows, reverse_lookup_of_all_rows):
            if not hashed:
                break
            known = find(self.training_frame.frame, [self.features[i].name for i in hashed])
            texts = {i: list(map(known.get, crosstabs[i].values.tolist())) for i in hashed}
            hashed = [i for i in hashed if None in texts[i]]
            for i in texts.keys() - hashed:
                values = category_values(self.features[i], texts[i])
                crosstabs[i] = ContingencyTable(values, crosstabs[i].counts).tidied()
        if hashed:
            raise UnstableInputError
        return crosstabs
