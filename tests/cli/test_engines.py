"""The commands give the same in this process as on Spark, and choose between the two."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spark_credal import load
from spark_credal.cli import engine
from spark_credal.io.local.reading import read_local
from tests.deployment.executors import ROOT, environment
from tests.support import flowers

NB = ("--label", "label", "--classifier", "nb")
LOCAL, SPARK = ("--engine", "local"), ("--engine", "spark")


def rounded(text):
    """The last digits of a sum depend on how many rows are scored at once."""
    return json.loads(text, parse_float=lambda number: round(float(number), 5))


@pytest.fixture
def data(tmp_path):
    flowers(60).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


@pytest.fixture
def predict(command, data, tmp_path):
    command("train", data, *NB, "--model", tmp_path / "model", *LOCAL)
    return ("predict", data, "--model", tmp_path / "model", "--output")


@pytest.fixture
def awkward(tmp_path):
    rng, n = np.random.default_rng(0), 120
    label = rng.choice(["a", "=b"], n)
    columns = {
        "id": range(n),
        "key": [f"{i:04}k" for i in range(n)],
        "x": np.where(rng.random(n) < 0.1, np.nan, rng.integers(9, size=n) / 2 + (label == "a")),
        "n": pd.array([None, *rng.integers(5, size=n - 1)], "Int64"),
        "flag": rng.random(n) < 0.5,
        "town": rng.choice(np.array(["Zürich", 'say "hi", all', "two\nlines", None]), n),
        "day": [f"{day}/01/2024" for day in rng.integers(10, 30, n)],
        "label": label,
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("extension", "classifier"), [("csv", "calibrated"), ("jsonl", "ncc"), ("parquet", "nb")]
)
def test_both_engines_print_learn_and_write_the_same(
    command, spark, classic, awkward, tmp_path, extension, classifier
):
    source, model, output = (tmp_path / n for n in (f"in.{extension}", "model", f"out.{extension}"))
    params = ["reasonsCol=why", "lowerCol=p" if classifier == "ncc" else "probabilityCol=p"]
    if extension == "jsonl":
        awkward.to_json(source, orient="records", lines=True)
    else:
        getattr(awkward, f"to_{extension}")(source, index=False)
    train = ("train", source, "--label", "label", "--classifier", classifier, "--param", *params)
    found = []
    for way in (SPARK, LOCAL):  # the second replaces what the first wrote
        flags = ("--model", model, "--overwrite", *way)
        printed = command(*train, *flags) + command("predict", source, "--output", output, *flags)
        if extension == "parquet":
            scored = spark.read.parquet(str(output))
            written = scored.dtypes, scored.schema["predictionSet"].metadata, scored.collect()
        elif extension == "jsonl":
            written = list(map(rounded, output.read_text().splitlines()))
        else:
            cells = pd.read_csv(output, dtype=str, keep_default_na=False)
            written = cells.assign(**{n: cells[n].map(rounded) for n in ("why", "p")}).to_dict()
        found.append((printed, load(model).params, load(model)._learnt["reading"], written))
    assert found[1] == found[0]


def test_both_engines_evaluate_alike(command, awkward, tmp_path):
    rows = awkward.assign(part=awkward["id"] % 3, w=awkward["id"] % 4)
    rows.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "study.toml").write_text("""
        classifiers = ["nb", "ncc"]
        folds = 3
        datasets = [
            { name = "drawn", path = "a.csv", params = { weightCol = "w" } },
            { name = "grouped", path = "a.csv", group = "town" },
            { name = "given", path = "a.csv", fold_col = "part" },
            { name = "timed", path = "a.csv", time = "day" },
        ]""")
    run = ("evaluate", tmp_path / "study.toml", "--label", "label", "--features", "x", "n", "flag")
    found = []
    for way in (LOCAL, SPARK):
        command(*run, "--output", tmp_path / way[1], *way)
        found.append(pd.read_csv(tmp_path / way[1] / "folds.csv").filter(regex="^(?!.*seconds)"))
    pd.testing.assert_frame_equal(*found)


def test_evaluate_hands_large_data_to_spark_and_resumes(command, data, monkeypatch, caplog):
    flowers(30).to_csv(data.with_name("b.csv"), index=False)
    (config := data.with_name("study.toml")).write_text("""
        local_cells = 1000
        datasets = [{ path = "a.csv" }, { path = "b.csv" }, { path = "c.csv" }]""")
    monkeypatch.setattr(engine, "_spark_is_set_up", lambda: False)
    run = ("evaluate", config, *NB, "--folds", 2, "--output", data.with_name("out"))
    assert "no data at" in command(*run, status=2)
    flowers(20).to_csv(data.with_name("c.csv"), index=False)
    command(*run)
    assert [message[:9] for message in caplog.messages if "Resumed" in message] == [
        "Resumed b",
        "Resumed a",
    ]
    assert list(pd.read_csv(data.with_name("out") / "summary.csv")["dataset"]) == ["a", "b", "c"]


def test_what_peoples_tools_save_needs_no_spark(shared):
    for path in (shared / "cases").iterdir():
        if path.name != "two-kinds-of-json":
            assert len(read_local(str(path)).frame)


@pytest.mark.parametrize("way", [LOCAL, SPARK])
def test_one_file_replaces_only_what_predict_wrote(command, classic, predict, tmp_path, way):
    output = tmp_path / "new/scored.csv"
    command(*predict, f"{output}/", *way)
    assert list(output.glob("part-*.csv"))
    assert "--overwrite" in command(*predict, output, *way, status=2)
    command(*predict, output, "--overwrite", *way)
    command(*predict, output, "--overwrite", *LOCAL)
    assert len(pd.read_csv(output)) == 60
    assert len(list(output.parent.iterdir())) == 2
    edited = output.read_text().swapcase()
    output.write_text(edited)
    assert "did not write it" in command(*predict, output, "--overwrite", *way, status=2)
    assert output.read_text() == edited


def test_the_input_and_a_folder_of_other_files_are_kept(command, predict, data, tmp_path):
    assert "holds the input" in command(*predict, data, "--overwrite", *LOCAL, status=2)
    train = ("train", data, *NB, "--model", tmp_path, "--overwrite", *LOCAL)
    assert "did not write it" in command(*train, status=2)


def test_only_auto_hands_over_to_spark(command, predict, tmp_path, monkeypatch):
    run = (*predict, tmp_path / "out.parquet", "--read-option", "mode=PERMISSIVE")
    assert "needs Spark, since the read option mode" in command(*run, *LOCAL, status=2)
    monkeypatch.setattr(engine, "_spark_is_set_up", lambda: False)
    command(*run)
    assert len(pd.read_parquet(tmp_path / "out.parquet")) == 60


def test_a_cluster_a_remote_path_or_a_large_file_means_spark(data, tmp_path, monkeypatch):
    def chosen(path=str(data)):
        def locally(max_bytes):
            return read_local(path, max_bytes=max_bytes) and "local"

        return engine.run_on("auto", [path], locally, lambda: "spark")

    monkeypatch.setattr("pyspark.sql.SparkSession.getActiveSession", lambda: None)
    monkeypatch.setattr("os.environ", variables := {"SPARK_CONF_DIR": str(tmp_path)})
    assert [chosen(), chosen("table:a"), chosen("dbfs:/a.csv")] == ["local", "spark", "spark"]
    with monkeypatch.context() as patch:
        patch.setattr(engine, "MAX_BYTES", 100)
        assert chosen() == "spark"
    for name in ("SPARK_REMOTE", "PYSPARK_GATEWAY_PORT", "MASTER"):
        variables[name] = "set"
        assert chosen() == "spark"
        del variables[name]
    (tmp_path / "spark-defaults.conf").write_text("spark.master yarn\n")
    assert chosen() == "spark"


def test_small_files_import_no_pyspark(data, tmp_path):
    script = """
import sys
from spark_credal.cli import main

assert main("train a.csv --label label --classifier nb --model model".split()) == 0
assert main("predict a.csv --model model --output out.csv".split()) == 0
assert not {"pyspark", "matplotlib", "scipy"} & sys.modules.keys()
"""
    variables = environment(PYTHONPATH=ROOT)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=variables, check=True)


@pytest.mark.parametrize("way", [LOCAL, SPARK])
def test_predict_takes_a_param_that_needs_no_refit(command, predict, tmp_path, way):
    output = tmp_path / "out.csv"
    command(*predict, output, "--param", "predictionCol=best", *way)
    assert list(pd.read_csv(output))[-2:] == ["predictionSet", "best"]
    refused = command(*predict, tmp_path / "no.csv", "--param", "weightCol=size", *way, status=2)
    assert "weightCol" in refused


def test_a_misspelt_name_gets_the_nearest(command, data, tmp_path):
    train = "train", data, "--model", tmp_path / "model", *LOCAL, "--label"
    assert "Did you mean 'label'?" in command(*train, "labels", status=2)
    assert "mean 'reviewCost'?" in command(*train, "label", "--param", "review_cost=1", status=2)
