"""Dates, timestamps and free text reach the learner as what they are, from Spark and pandas."""

import re
from contextlib import contextmanager
from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import spark_credal
from spark_credal import NCC, CalibratedSetClassifier
from spark_credal.core.data.rows import amounts_in, dictionary_encode, numbers, times_in
from spark_credal.spark.fit import training as spark_training

_ZONE = "spark.sql.session.timeZone"
_START, _STEP = 1_615_593_600, 1_800  # half hours, across the night in which New York's clocks jump
_NEW_YORK = ZoneInfo("America/New_York")


@contextmanager
def session_zone(spark, zone):
    before = spark.conf.get(_ZONE)
    spark.conf.set(_ZONE, zone)
    try:
        yield
    finally:
        spark.conf.set(_ZONE, before)


def times(spark):
    """Built from numbers and literals, so that no session's zone enters the data."""
    return spark.range(120, numPartitions=2).selectExpr(
        "id",
        f"timestamp_seconds({_START} + id * {_STEP}) AS instant",
        "TIMESTAMP_NTZ '2021-03-13 00:00:00.25' + id * INTERVAL 30 MINUTES AS clock",
        "if(id % 10 = 0, NULL, date_add(DATE '1969-12-01', int(id))) AS day",
        "id >= 70 AS label",
    )


def times_in_pandas():
    ids = np.arange(120)
    return pd.DataFrame(
        {
            "instant": pd.to_datetime(_START + ids * _STEP, unit="s", utc=True),
            "clock": pd.Timestamp("2021-03-13 00:00:00.25") + pd.to_timedelta(ids * _STEP, "s"),
            "day": [date(1969, 12, 1) + timedelta(i) if i % 10 else None for i in range(120)],
        }
    )


def seconds(clock):
    return clock.replace(tzinfo=timezone.utc).timestamp()


def collected(estimator, frame):
    training = estimator._training(frame)
    return training.features, training.training_frame.collect(training.features)


@pytest.mark.portable
def test_times_are_wall_clock_seconds_in_the_zone_of_the_fit(spark):
    estimator = CalibratedSetClassifier(featuresCols=["instant", "clock", "day"], timeCol="instant")
    with session_zone(spark, "America/New_York"):
        _, rows = collected(estimator, times(spark))
    ids = np.arange(120)
    local = [seconds(datetime.fromtimestamp(_START + i * _STEP, _NEW_YORK)) for i in range(120)]
    days = np.where(ids % 10, (ids - 31) * 86_400, np.nan)
    expected = [local, _START + 0.25 + ids * _STEP, days]
    np.testing.assert_array_equal(list(map(numbers, rows.columns)), expected)
    np.testing.assert_array_equal(times_in(rows.context), local)
    assert not amounts_in(rows.context)


@pytest.mark.parametrize("zone", ["America/New_York", "GMT+5:30"])
def test_the_sessions_zone_changes_no_answer_of_a_saved_model(spark, tmp_path, zone):
    with session_zone(spark, zone):
        model = NCC(featuresCols=["instant"], reasonsCol="why").fit(times(spark))
    model.save(path := str(tmp_path / "model"))
    with session_zone(spark, "Asia/Tokyo"):
        scored = type(model).load(path).transform(times(spark)).collect()
    local = spark_credal.load(path).predict(times_in_pandas())
    assert [row.prediction for row in scored] == [i >= 70 for i in range(120)]
    assert local["prediction"].tolist() == [i >= 70 for i in range(120)]
    first = "2021-03-12 19:00:00" if "/" in zone else "2021-03-13 05:30:00"
    assert scored[0].why[0].value == local["why"][0][0]["value"] == first


def remarks(spark):
    return spark.range(600, numPartitions=2).selectExpr(
        "id",
        "if(id % 50 = 0, NULL, concat('at a café on ', id, repeat(' was bad', id % 2 * 3))) note",
        "concat('guest', id, '@example.org') AS mail",
        "concat('the great crested grebe ', id % 3) AS species",
        "id % 2 = 1 AS label",
    )


def test_free_text_crosses_as_text_and_is_counted_by_length(spark, monkeypatch):
    monkeypatch.setattr(spark_training, "COLLECTED_CELLS", 0)
    data, names = remarks(spark), ["note", "mail", "species"]
    training = CalibratedSetClassifier(featuresCols=names)._training(data)
    assert [feature.free_text for feature in training.features] == [True, False, False]
    notes = data.toPandas()["note"]
    lengths = notes.str.len().value_counts().sort_index()
    assert training.crosstabs[0].values.tolist() == lengths.index.tolist()
    assert training.crosstabs[0].counts.sum(axis=1).tolist() == [*lengths, 12]
    with_bad = training.total(
        lambda rows: np.array(sum("bad" in t for t in dictionary_encode(rows.columns[0])[0]))
    )
    assert with_bad == 300
    sampled = training.sample(np.array([50.0, 50.0]), seed=0).rows
    assert {*dictionary_encode(sampled.columns[0]).categories} < {*notes}
    named = CalibratedSetClassifier(featuresCols=names, textCols=["mail"], categoricalCols=["note"])
    assert [feature.free_text for feature in named._features(data)] == [False, True, False]
    assert not any(feature.free_text for feature in NCC(featuresCols=names)._features(data))


def test_sentences_are_found_after_many_nulls(spark):
    data = spark.range(3000, numPartitions=1).selectExpr(
        "if(id < 2000, NULL, concat('a late remark of guest ', id)) AS note"
    )
    assert CalibratedSetClassifier(featuresCols=["note"])._features(data)[0].free_text


@pytest.mark.portable
def test_a_model_of_free_text_scores_calibrates_and_drifts_as_the_local_one(spark):
    data = remarks(spark)
    model = CalibratedSetClassifier(featuresCols=["note"], timeCol="id", reasonsCol="why").fit(data)
    new = data.drop("id")
    model, frame = model.calibrate(new), new.toPandas()
    scored, local = model.transform(new).toPandas(), model.toLocal().predict(frame)
    assert (scored["prediction"] == frame["label"]).mean() > 0.97
    assert scored["prediction"].tolist() == local["prediction"].tolist()
    assert all(
        word in frame["note"][1] for word in re.findall(r"(\w+) \(", scored["why"][1][0]["value"])
    )
    assert "bad (+" in scored["why"][1][0]["value"]
    pd.testing.assert_frame_equal(model.drift(new), model.drift(frame))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"timeCol": "day"}, "time column 'day' has a missing"),
        ({"timeCol": "nan"}, "time column 'nan' has a missing"),
        ({"timeCol": "label"}, "must hold dates, timestamps or numbers"),
        ({"timeCol": "absent"}, "time column 'absent' is absent"),
        ({"labelCol": "day"}, "label 'day' is of type date"),
        ({"categoricalCols": ["clock"]}, "cast it to text"),
        ({"textCols": ["clock"]}, "not text"),
        ({"textCols": ["id"]}, "textCols names 'id', which is not a feature"),
        ({"sampleSize": 999}, "sampleSize: 999 is not 1000 or more"),
    ],
)
def test_bad_times_and_roles_are_named(spark, params, message):
    data = times(spark).selectExpr("*", "if(id = 7, double('NaN'), id) AS nan")
    with pytest.raises(ValueError, match=message):
        CalibratedSetClassifier(featuresCols=["clock"], **params).fit(data)
