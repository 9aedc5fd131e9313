"""What every suite uses: Spark, tables, a clock and a printed line."""

import shutil
import statistics
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from uuid import uuid4

from benchmarks import shapes
from spark_credal.cli.session import spark_session
from spark_credal.io.reading.reading import read_table


@dataclass
class Bench:
    folder: Path
    data_dir: Path | None
    scale: float
    rounds: int
    only: list

    @cached_property
    def spark(self):
        return spark_session()

    def scratch(self, suffix=""):
        return str(self.folder / f"{uuid4().hex}{suffix}")

    @contextmanager
    def table(self, shape):
        real = None
        if shape.kind in shapes.REAL:
            real = read_table(
                self.spark, str(self.data_dir / f"{shape.kind}.arff")
            ).frame.toPandas()
            real = real.drop(columns="Instance_name", errors="ignore")
        table = shapes.write(shape.scaled(self.scale), self.scratch(), real)
        try:
            yield table
        finally:
            shutil.rmtree(table.path)

    def race(self, rounds=None, **runners):
        """Run them in turn, round after round. Gives each one's median seconds and last result."""
        times, results = {name: [] for name in runners}, {}
        for _ in range(rounds or self.rounds):
            for name, run in runners.items():
                start = perf_counter()
                results[name] = run()
                times[name].append(perf_counter() - start)
        return {name: statistics.median(seconds) for name, seconds in times.items()}, results


def drain(frame, *columns):
    """Compute these columns for every row, and keep nothing."""
    frame.select(*columns).write.format("noop").mode("overwrite").save()


def line(*cells):
    shown = (
        f"{cell:,.{2 if cell < 100 else 0}f}" if isinstance(cell, float) else cell for cell in cells
    )
    print("|", " | ".join(map(str, shown)), "|", flush=True)


def heading(*cells):
    print()
    line(*cells)
    line(*["---"] * len(cells))


def times(peer, ours):
    return f"{peer / ours:,.1f}x"
