"""Times, free text, structs and arrays in pandas, in single rows and as JSON."""

from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import spark_credal
from spark_credal import InputError
from spark_credal.core.data.rows import Feature, numbers, shown
from spark_credal.core.data.sentences import holds_sentences
from spark_credal.local.features import PandasFeatures
from spark_credal.local.frames import read_columns, read_row
from spark_credal.sklearn import SetClassifier

IN_PARIS = Feature("t", "time", categorical=False, zone="Europe/Paris")
NOON = datetime(2024, 7, 1, 12)
UTC = timezone.utc


def read_both(value):
    readings = (
        read_row({"t": value}, [IN_PARIS]),
        read_columns(pd.DataFrame({"t": [value]}), [IN_PARIS]),
    )
    return [numbers(columns[0])[0] for columns in readings]


@pytest.mark.parametrize(
    ("value", "clock"),
    [
        (NOON, NOON),
        (pd.Timestamp(NOON), NOON),
        (np.datetime64(NOON, "ns"), NOON),
        ("2024-07-01 12:00", NOON),
        ("2024-07-01T10:00:00.000Z", NOON),
        ("2024-01-01T06:00:00-05:00", datetime(2024, 1, 1, 12)),
        (pd.Timestamp("2024-07-01 19:00", tz="Asia/Tokyo"), NOON),
        (date(9999, 12, 31), datetime(9999, 12, 31)),
        ("9999-12-31T00:00:00Z", datetime(9999, 12, 31, 1)),
        (date(1, 1, 1), datetime(1, 1, 1)),
    ],
)
def test_every_form_of_a_time_gives_its_wall_clock(value, clock):
    found = read_both(value)
    assert found == [clock.replace(tzinfo=UTC).timestamp()] * 2
    assert datetime.fromisoformat(shown(IN_PARIS, found[0])) == clock


@pytest.mark.parametrize("value", [None, np.nan, pd.NaT, pd.NA, np.datetime64("NaT", "s")])
def test_a_time_may_be_missing(value):
    assert np.isnan(read_both(value)).all()


@pytest.mark.parametrize("value", ["01/07/2024", "2024-13-01", 1_719_828_000, True])
def test_what_is_no_time_is_refused(value):
    with pytest.raises(InputError, match=r"'t' holds .* in training it held times"):
        read_row({"t": value}, [IN_PARIS])


@pytest.mark.parametrize(
    "zone",
    [
        "Asia/Tokyo",
        ZoneInfo("Asia/Tokyo"),
        timezone(timedelta(hours=-3.5)),
    ],
    ids=str,
)
def test_a_columns_zone_is_kept(zone):
    times = pd.Series([NOON, None], dtype="M8[ns]").dt.tz_localize(zone)
    for column in (times, times.astype(object), times.astype("category")):
        features = PandasFeatures(frame := pd.DataFrame({"t": column})).features(["t"])
        found = numbers(read_columns(frame, features)[0])
        np.testing.assert_array_equal(found, [NOON.replace(tzinfo=UTC).timestamp(), np.nan])


@pytest.mark.parametrize(
    ("pattern", "n_distinct", "expected"),
    [
        ("my card {} has not arrived", 200, True),
        ("我的银行卡还没有寄到{}", 200, True),
        ("my card {} has not arrived", 30, False),
        ("customer.{}@mail.example.org", 200, False),
        ("Action|Comedy|Drama|War|{}", 200, False),
        ("2024 05 17 08 {}", 200, False),
        ("Ann Smith{}", 200, False),
    ],
)
def test_sentences_are_told_from_categories_and_identifiers(pattern, n_distinct, expected):
    texts = [None, *(pattern.format(i % n_distinct) for i in range(200))]
    assert holds_sentences(texts) == expected


Y = np.arange(200) % 2
X = pd.DataFrame(
    {
        "levels": [[i % 3, y + i % 4 / 2] if i % 9 else None for i, y in enumerate(Y)],
        "visit": [
            {"day": date(2024, 1, 1 + 9 * y + i % 12), "ward": "ab"[i % 7 // 4]}
            for i, y in enumerate(Y)
        ],
        "note": [
            f"guest {i} found the room {['fine', 'far too cold'][y]}" for i, y in enumerate(Y)
        ],
    }
)


@pytest.fixture(scope="module")
def fitted():
    return SetClassifier(probability_col="p", reasons_col="why").fit(X, Y)


def test_a_saved_model_serves_json_as_it_scored_its_frame(fitted, tmp_path):
    assert fitted.model_.features == ["levels", "visit.day", "visit.ward", "note"]
    assert fitted.score(X, Y) > 0.95
    fitted.save(tmp_path / "model")
    model, expected = spark_credal.load(tmp_path / "model"), fitted.predict_proba(X[:12])
    rows = [
        {**row, "visit": {**row["visit"], "day": row["visit"]["day"].isoformat()}}
        for row in X[:12].to_dict("records")
    ]
    np.testing.assert_allclose([model.predict(row)["p"] for row in rows], expected)
    values = model.explain(rows[1]).set_index("feature")["value"]
    assert {*values["visit.day"], *values["note"]} == {"2024-01-11", X["note"][1]}
    pytest.importorskip("mlflow")
    from spark_credal.mlflow import _Pyfunc

    served, columns = _Pyfunc(model), pd.DataFrame(rows).to_dict("list")
    for given in (rows, columns, X[:12]):
        np.testing.assert_allclose(served.predict(given)["p"].tolist(), expected)
    np.testing.assert_allclose([served.predict(row)["p"][0] for row in rows], expected)


def test_flattened_and_arrow_frames_give_the_same_model(fitted):
    flattened = pd.json_normalize(X.to_dict("records"))
    in_arrow = pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype)
    for frame in (flattened, in_arrow):
        again = SetClassifier(features_cols=list(X)).fit(frame, Y)
        np.testing.assert_allclose(again.predict_proba(frame), fitted.predict_proba(X))


@pytest.mark.parametrize(
    ("cells", "params", "message"),
    [
        ([[1], [1, 2]], {}, "need 1 slots, and one has 2"),
        ([[1], 2], {}, "'x' is of type mixed"),
        ([[1], ["a"]], {}, "must hold only numbers"),
        ([["a"], ["b"]], {}, "must be numbers, text"),
        ([[], []], {}, "none has values in 'x'"),
        ([{"a": 1}, None], {"features_cols": ["x.b"]}, "'x.b' is absent"),
        ([1, None], {"time_col": "x"}, "time column 'x' has a missing"),
        (["a", "b"], {"time_col": "x"}, "must hold dates, timestamps or numbers"),
        ([NOON, NOON], {"coverage_by": "x"}, "must hold text, numbers or booleans"),
        (["a", "b"], {"text_cols": ["x"], "categorical_cols": ["x"]}, "Choose one"),
        (["a", "b"], {"text_cols": ["x"], "method": "ncc"}, "NCC has no param 'textCols'"),
    ],
)
def test_bad_inputs_are_named(cells, params, message):
    with pytest.raises(InputError, match=message):
        SetClassifier(**params).fit(pd.DataFrame({"x": cells}), [0, 1])
