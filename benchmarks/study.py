"""The paper's data sets: the whole study beside Weka, and conformal sets beside MAPIE's."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, train_test_split
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import KBinsDiscretizer

from benchmarks.bench import heading, line, times
from spark_credal.experiment import evaluate
from spark_credal.experiment.config import read_config
from spark_credal.io.reading.reading import read_table

PAPER = str(Path(__file__).parents[1] / "conf/paper.toml")
WEKA = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
_REPEATS, _CANDIDATES = 10, 3 * 5


def _tables(bench):
    for entry in read_config(PAPER)["datasets"]:
        table = read_table(bench.spark, str(bench.data_dir / entry["path"]))
        frame = table.frame.drop(*entry.get("drop", []))
        features = [name for name in frame.columns if name != entry["label"]]
        rows = frame.toPandas().dropna(subset=entry["label"])[[*features, entry["label"]]]
        yield rows.set_axis([*(f"x{i}" for i in range(len(features))), "label"], axis=1)


def weka(bench):
    """Weka makes one repeat of one classifier in a JVM for each core. The study has 150 such."""
    import arff

    files = []
    for rows in _tables(bench):
        kinds = [
            (name, "NUMERIC" if rows[name].dtype == float else sorted(rows[name].dropna().unique()))
            for name in rows
        ]
        files.append(Path(bench.scratch(".arff")))
        data = rows.astype(object).where(rows.notna(), None).to_numpy()
        files[-1].write_text(arff.dumps({"relation": "r", "attributes": kinds, "data": data}))
    files.sort(key=lambda file: file.stat().st_size)

    def in_weka(share):
        java = ["java", "-cp", WEKA, str(Path(__file__).with_name("WekaStudy.java")), *share]
        return float(subprocess.run(java, check=True, capture_output=True).stdout)

    cores = os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        busy = sum(pool.map(in_weka, (files[i::cores] for i in range(cores))))
    command = ["evaluate", PAPER, "--data-dir", bench.data_dir, "--output", bench.scratch()]
    seconds, _ = bench.race(
        1,
        ours=lambda: subprocess.run(
            [sys.executable, "-m", "spark_credal", *command], check=True, capture_output=True
        ),
    )
    scaled = busy / cores * _REPEATS * _CANDIDATES
    heading("The study", "Seconds", "Weka, scaled", "Ratio")
    line(
        f"{len(files) * 10 * _REPEATS * _CANDIDATES:,} fits",
        seconds["ours"],
        scaled,
        times(scaled, seconds["ours"]),
    )


def mapie(bench):
    """Ten folds at a coverage of 0.9. MAPIE calibrates on a quarter of each training fold."""
    results = []
    for rows in _tables(bench):
        folds = np.empty(len(rows), dtype=int)
        for fold, (_, test) in enumerate(KFold(10, shuffle=True, random_state=0).split(rows)):
            folds[test] = fold
        ours = evaluate(
            bench.spark.createDataFrame(rows.assign(fold=folds)),
            ["calibrated"],
            featuresCols=list(rows)[:-1],
            objective="coverage",
            foldCol="fold",
        ).summary.iloc[0]
        results.append((len(rows), ours["coverage"], ours["setSize"], *_mapie(rows, folds)))
    table = pd.DataFrame(results, columns=["rows", "coverage", "size", "theirs", "their size"])
    heading("Data sets", "Coverage", "Least", "Set size", "MAPIE's coverage", "MAPIE's set size")
    for name, part in (("all", table), ("above 1,000 rows", table.query("rows > 1000"))):
        figures = part["coverage"].mean(), part["coverage"].min(), *part.mean()[2:]
        line(f"{len(part)}, {name}", *(f"{x:.3f}" for x in figures))


def _mapie(rows, folds):
    from mapie.classification import SplitConformalClassifier

    warnings.simplefilter("ignore")
    bins = KBinsDiscretizer(10, encode="ordinal")
    codes = np.column_stack(
        [
            bins.fit_transform(column.fillna(column.mean()).fillna(0).to_frame())[:, 0]
            if column.dtype == float
            else pd.factorize(column)[0] + 1
            for _, column in rows.drop(columns="label").items()
        ]
    ).astype(int)
    labels, hits, sizes = pd.factorize(rows["label"])[0], [], []
    for fold in range(10):
        train, held = train_test_split(np.flatnonzero(folds != fold), random_state=0)
        model = CategoricalNB(min_categories=codes.max(axis=0) + 1).fit(codes[train], labels[train])
        held = held[np.isin(labels[held], model.classes_)]
        conformal = SplitConformalClassifier(model, 0.9).conformalize(codes[held], labels[held])
        sets = conformal.predict_set(codes[folds == fold])[1][..., 0]
        hits += list((sets & (model.classes_ == labels[folds == fold, None])).any(axis=1))
        sizes += list(sets.sum(axis=1))
    return np.mean(hits), np.mean(sizes)
