import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import (
    boosted,
    classifiers,
    floors,
    forest,
    savings,
    scaling,
    searches,
    serving,
    set_predictor,
    stages,
    study,
    subsets,
    tables,
)
from benchmarks.bench import Bench

NEED_DATA = (study.weka, study.mapie, savings.savings, tables.tables)
SUITES = {
    suite.__name__: suite
    for suite in (
        *(classifiers.base, classifiers.varied, classifiers.untuned, floors.floors),
        *(stages.estimators, stages.others, stages.predict, stages.commands, stages.small_files),
        *(serving.serving, set_predictor.conformal, set_predictor.overhead, subsets.subsets),
        *(
            searches.validation,
            searches.selection,
            boosted.boosted,
            forest.forest,
            scaling.scaling,
            scaling.partitions,
            tables.more_tables,
            *NEED_DATA,
        ),
    )
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Markdown tables.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: {' '.join(SUITES)}")
parser.add_argument("--data-dir", type=Path, help="the study's ARFF files, or a suite's tables")
parser.add_argument("--scale", type=float, default=1, help="multiplies every number of rows")
parser.add_argument("--rounds", type=int, default=3, help="the median of how many; default: 3")
parser.add_argument("--only", nargs="+", default=[], metavar="SHAPE", help="just these shapes")
args = parser.parse_args()
if unknown := set(args.suites) - set(SUITES):
    parser.error(f"there is no suite {min(unknown)}")

# MLlib's forest and its widest pipelines need more than the default.
os.environ.setdefault("PYSPARK_SUBMIT_ARGS", "--driver-memory 8g pyspark-shell")
with tempfile.TemporaryDirectory() as folder:
    bench = Bench(Path(folder), args.data_dir, args.scale, args.rounds, args.only)
    for name in args.suites or SUITES:
        if SUITES[name] in NEED_DATA and not args.data_dir:
            print(f"\nSkipped {name}, which needs --data-dir.")
        else:
            SUITES[name](bench)
