"""The Python workers' peak memory in the default classifier's fit and transform. Linux only.

python benchmarks/worker_memory.py ROWS NUMBERS TEXTS CLASSES
"""

import os
import re
import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil
from pyspark.sql import SparkSession

from spark_credal import CalibratedSetClassifier

T = TypeVar("T")


def workers() -> Iterator[tuple[int, int]]:
    """Resident bytes, now and at their peak, of each worker and of the daemon that forks them."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError, ValueError):  # it has just ended
            if "pyspark.daemon" in child.cmdline():
                status = Path(f"/proc/{child.pid}/status").read_text()
                [peak] = re.findall(r"VmHWM:\s*(\d+)", status)
                yield child.memory_info().rss, int(peak) * 1024


def measured(name: str, work: Callable[[], T]) -> T:
    """Workers are reused, so a step's peak includes the steps before it."""
    largest = total = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while wait([running], timeout=0.1).not_done:
            found = list(workers())
            largest = max([largest, *(peak for _, peak in found)])
            total = max(total, sum(now for now, _ in found))
    print(f"{name}: one process {largest >> 20} MiB, all together {total >> 20} MiB", flush=True)
    return running.result()


if __name__ == "__main__":
    rows, numbers, texts, classes = map(int, sys.argv[1:])
    os.environ.update(PYSPARK_PYTHON=sys.executable, OMP_NUM_THREADS="1")
    settings = {
        "spark.driver.memory": "2g",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    # One core, as an executor has by default on YARN and Kubernetes.
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    label = f"id % {classes}"
    data = spark.range(0, rows, numPartitions=2).selectExpr(
        f"{label} AS label",
        *(f"randn({i}) + sin(({label}) * {i + 1}) AS x{i}" for i in range(numbers)),
        *(f"concat('v', int(rand({-i - 1}) * 1000) + {label}) AS t{i}" for i in range(texts)),
    )
    classifier = CalibratedSetClassifier(featuresCols=data.columns[1:])
    model = measured("fit", lambda: classifier.fit(data))
    measured("transform", model.transform(data).write.format("noop").mode("overwrite").save)
    print(f"driver: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")
