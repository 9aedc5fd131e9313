"""Tiny partitions are merged before they cross to Python, which changes no result."""

import numpy as np
import pytest
from pyspark import TaskContext

from spark_credal.core.data.rows import Feature, numbers
from spark_credal.spark.fit.targets import Targets
from spark_credal.spark.fit.training_frame import TrainingFrame
from spark_credal.spark.frames import default_parallelism

FEATURES = [Feature("id", "number", categorical=False)]


@pytest.fixture(scope="module")
def scattered(spark):
    data = spark.range(0, 600, numPartitions=30).selectExpr("id", "id % 3 AS label")
    return TrainingFrame.of(data, FEATURES, Targets("label"))


def test_a_pass_has_one_task_for_each_core(spark, scattered):
    def rows_of_task(batches):
        return {TaskContext.get().partitionId(): sum(len(batch.rows) for batch in batches)}

    by_task = scattered.run(scattered.codec(FEATURES), rows_of_task)
    assert len(by_task) == min(default_parallelism(spark), 30)
    assert sum(by_task.values()) == 600


def test_collected_rows_keep_their_order(scattered):
    rows = scattered.collect(FEATURES)
    assert np.array_equal(numbers(rows.columns[0]), np.arange(600))
    assert not rows.context


def test_labels_of_merged_partitions_are_all_counted(scattered):
    summary = scattered.label_summary
    assert (summary.class_rows.tolist(), summary.n_partitions) == ([200] * 3, 30)
