"""Predictions as files: what is in them, and what they may replace."""

import json
from pathlib import Path

import pandas as pd
import pytest

from spark_credal import InputError
from spark_credal.io.writing.folders import FolderOutput
from spark_credal.io.writing.hadoop import HadoopFileSystem
from spark_credal.io.writing.predictions import open_output


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture
def write(spark, output):
    """Writes that many rows."""
    return lambda n, overwrite=True: FolderOutput(spark, str(output), overwrite).write(
        spark.range(n, numPartitions=2)
    )


def read(folder):
    parts = sorted(folder.glob("part-*"))
    return pd.concat(pd.read_csv(part, dtype=str, keep_default_na=False) for part in parts)


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def as_first_released(output):
    for manifest in output.glob("_spark-credal/*manifest*"):
        manifest.unlink()


@pytest.mark.connect
@pytest.mark.parametrize("has_manifest", [True, False])
def test_an_output_is_replaced_only_with_nothing_added(spark, write, output, has_manifest):
    write(2)
    if not has_manifest:
        as_first_released(output)
    for name in ("_notes.txt", "_S", "_spark-credal/a.txt", "part-00007-mine.csv", ".git/HEAD"):
        (output / name).parent.mkdir(exist_ok=True)
        (output / name).write_text("mine")
        before = files(output)
        with pytest.raises(InputError, match="did not write it"):
            write(3)
        assert files(output) == before
        (output / name).unlink()
    (output / ".git").rmdir()
    write(3)
    assert len(read(output)) == 3


@pytest.mark.connect
@pytest.mark.parametrize("subfolder", ["", "mine"])
def test_what_spark_added_to_an_output_is_kept(spark, write, output, subfolder):
    write(2)
    as_first_released(output)
    spark.range(1).write.mode("append").csv(str(output / subfolder))
    with pytest.raises(InputError, match="did not write it"):
        write(3)


def test_a_file_that_was_edited_is_kept(classic, write, output):
    write(2)
    part = next(output.glob("part-*"))
    part.write_text("id,checked\n0,yes\n")
    with pytest.raises(InputError, match=part.name):
        write(3)


def test_the_input_and_the_model_are_kept(spark, write, output, garden_model, tmp_path):
    write(2)
    (tmp_path / "link.csv").symlink_to(output)
    for data in (output, output / "*.csv", tmp_path / "link.csv"):
        with pytest.raises(InputError, match="holds the input"):
            open_output(spark, str(output), True, str(data), "model")
    garden_model.save(str(output / "_model"))
    with pytest.raises(InputError, match="did not write it"):
        open_output(spark, str(output), True, "in.csv", str(output / "_model"))


@pytest.mark.connect
@pytest.mark.parametrize("overwrite", [False, True])
def test_of_two_runs_at_once_the_later_stops(spark, write, output, mode, overwrite):
    if overwrite:
        write(1)
    later = FolderOutput(spark, str(output), overwrite)
    write(2, overwrite)
    with pytest.raises(InputError, match="changed during this run") as error:
        later.write(spark.range(3))
    assert len(read(output)) == 2
    if mode != "connect":
        [kept] = output.parent.glob("out.csv.partial-*")
        assert len(read(kept)) == 3
        assert str(kept) in str(error.value)


def test_a_folder_that_appears_after_the_last_check_is_kept(classic, write, output, monkeypatch):
    move = HadoopFileSystem.move

    def overtaken(self, source, target):
        output.mkdir()
        (output / "notes.txt").write_text("mine")
        move(self, source, target)

    monkeypatch.setattr(HadoopFileSystem, "move", overtaken)
    with pytest.raises(InputError, match=r"The new result is at .*partial"):
        write(2)
    assert [path.name for path in output.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("half_done", [False, True])
def test_a_failed_rename_loses_neither_result(classic, write, output, monkeypatch, half_done):
    write(2)
    move = HadoopFileSystem.move

    def failing(self, source, target):
        if ".partial-" not in source:
            return move(self, source, target)
        if half_done:
            (output / "_spark-credal").mkdir(parents=True)
        raise OSError("the store is down")

    monkeypatch.setattr(HadoopFileSystem, "move", failing)
    earlier = Path(f"{output}.credal-replaced") if half_done else output
    with pytest.raises(InputError, match="the store is down") as error:
        write(3)
    [new] = output.parent.glob("out.csv.partial-*")
    assert f"The earlier result is at {earlier}." in str(error.value)
    assert str(new) in str(error.value)
    with pytest.raises(InputError, match="the store is down"):
        write(4)
    assert (len(read(earlier)), len(read(new))) == (2, 3)
    monkeypatch.undo()
    write(5)
    assert len(read(output)) == 5
    assert not Path(f"{output}.credal-replaced").exists()


@pytest.mark.oldest
def test_formulas_stay_text_in_csv_and_exact_elsewhere(spark, tmp_path):
    formulas = ["=2+2", "@SUM(A1)", "+A1", "-1+A1", "\t=1", " =1", "-1\n=1"]
    harmless = ["-1.50", "+1e-3", "-", "-Inf", "a=b"]
    frame = spark.createDataFrame([[text] for text in formulas + harmless], ["=x"]).coalesce(1)
    for name in ("a.csv", "a.json", "a.parquet"):
        FolderOutput(spark, str(tmp_path / name), False).write(frame)
    expected = {"'=x": [f"'{text}" for text in formulas] + harmless}
    assert read(tmp_path / "a.csv").to_dict("list") == expected
    for kind in ("json", "parquet"):
        assert spark.read.load(str(tmp_path / f"a.{kind}"), kind).collect() == frame.collect()


@pytest.mark.oldest
def test_timestamps_keep_their_microseconds(spark, tmp_path):
    time = "'2024-01-31 10:20:30.123456'"
    frame = spark.sql(
        f"SELECT TIMESTAMP {time} a, TIMESTAMP_NTZ {time} b, array(TIMESTAMP {time}) c"
    )
    for name in ("a.csv", "a.json"):
        FolderOutput(spark, str(tmp_path / name), False).write(frame)
    [part] = (tmp_path / "a.json").glob("part-*")
    for value in (*read(tmp_path / "a.csv").iloc[0], *json.loads(part.read_text()).values()):
        assert "2024-01-31T10:20:30.123456" in str(value)
