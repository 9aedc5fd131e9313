import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from spark_credal import NCC, CategoricalNB, FeatureCostNB, InputError, WeightedNCC
from tests.support import FEATURES, flowers, sets


def texts(figure):
    figure.savefig(io.BytesIO())
    [axes] = figure.axes
    return [t.get_text() for t in (*axes.get_xticklabels(), *axes.get_yticklabels(), *axes.texts)]


def test_explain_adds_up_and_names_who_ruled_a_class_out(garden_model):
    rows = flowers(20, seed=1).set_axis(list("abcdefghijklmnopqrst"))
    lines = garden_model.explain(rows)
    assert list(lines["feature"].unique()) == ["(prior)", *FEATURES]
    assert lines.query("row == 'c' and feature == 'wet'")["value"].iloc[0] is bool(rows["wet"]["c"])
    sums = lines.groupby(["row", "class"])[["lower", "upper"]].sum()
    for line in lines.query("feature == '(prior)'").to_dict("records"):
        own, dominated_by = sums.loc[line["row"]], line["ruledOutBy"]
        assert (
            line["inSet"]
            == (own["upper"][line["class"]] >= own["lower"].max())
            == (not dominated_by)
        )
        assert not dominated_by or own["lower"][dominated_by] > own["upper"][line["class"]]
    kept = lines.query("feature == '(prior)' and inSet").groupby("row")["class"].agg(list)
    assert list(kept) == sets(garden_model.predict(rows))


def test_explain_gives_naive_bayes_factors(spark):
    data = spark.createDataFrame([("a", 0), ("a", 0), ("b", 1)], "x string, label int")
    lines = CategoricalNB(featuresCols=["x"]).fit(data).explain(pd.DataFrame({"x": ["a"]}))
    assert_allclose(np.exp(lines["score"]), [3 / 5, 2 / 5, 3 / 4, 1 / 3])
    assert list(lines["ruledOutBy"]) == [None, 0] * 2


def test_a_full_set_has_its_cause_named(spark, garden_model):
    strange = flowers(1).assign(colour="mauve")
    [cause] = set(garden_model.copy().setHandleUnseen("keep").explain(strange)["cause"])
    assert cause == "The value 'mauve' of 'colour' is unseen: training never met it."
    rows = [("a", "p"), ("a", "q")] * 20 + [("rare", "p")]
    data = spark.createDataFrame(rows, "x string, label string")
    model = WeightedNCC(featuresCols=["x"], classes=["p", "q", "none"]).fit(data)
    [cause] = set(model.explain(pd.DataFrame({"x": ["rare"]}))["cause"])
    assert "The class 'none' has no training rows" in cause
    assert "'rare' of 'x' is too rare with 'p', 'q'" in cause


def test_explain_refuses_a_table_that_would_not_fit(garden_model):
    with pytest.raises(InputError, match="at most 1,666,666 rows"):
        garden_model.explain(
            pd.DataFrame({"colour": "red", "size": np.ones(2 * 10**6), "wet": True})
        )


def test_the_summary(spark):
    data = spark.range(100).selectExpr(
        "id AS x", "id % 2 AS noise", "'k' AS same", "if(id < 40, '<b>', '$1$') AS label"
    )
    costs = [{"actual": "<b>", "cost": 3}, {"cost": 1}]
    model = WeightedNCC(featuresCols=["noise", "same", "x"], costMatrix=costs).fit(data)
    summary = model.summary
    assert summary.classes["count"].to_dict() == {"$1$": 60, "<b>": 40}
    assert_allclose(summary.classes["weight"], np.array([1, 3]) * 100 / (59 + 3 * 41))
    assert (summary.features.index[0], summary.features["cuts"]["x"]) == ("x", [39.5])
    assert list(summary.leftOut.index) == ["noise", "same"]
    assert "no cut" in str(summary)
    assert "<td>&lt;b&gt;</td>" in model._repr_html_()
    assert r"\$1\$" in texts(model.plotCosts())


def test_an_identifier_is_not_called_informative(spark):
    data = spark.range(100).selectExpr("string(id) AS name", "id % 2 AS x", "id % 2 AS label")
    features = CategoricalNB(featuresCols=["name", "x"]).fit(data).summary.features
    assert features["information"].to_dict() == pytest.approx({"x": 0.97, "name": 0}, abs=0.01)


def test_plots_show_the_models_numbers(garden, garden_model):
    rows = flowers()
    assert texts(garden_model.plotCosts())[6:] == [f"{x:g}" for x in garden_model.costTable.stack()]
    from_pandas = texts(garden_model.plotSets(garden_model.predict(rows)))
    assert from_pandas == texts(garden_model.plotSets(garden_model.transform(garden)))
    assert sum(int(text) for text in from_pandas if text.isdigit()) == len(rows)
    model = NCC(featuresCols=FEATURES, lowerCol="lo", upperCol="up").fit(garden)
    first = model.predict(rows).iloc[0]
    assert texts(model.plotIntervals(rows.iloc[0]))[-1].startswith(
        f"{first.lo[2]:.2f} to {first.up[2]:.2f}"
    )
    with pytest.raises(InputError, match="one row"):
        model.plotIntervals(rows)


def test_a_search_shows_what_it_left_out(spark):
    data = spark.range(100).selectExpr("id % 2 AS scan", "id % 2 AS ask", "id % 2 AS label")
    model = FeatureCostNB(featuresCols=["scan", "ask"], featureCosts={"scan": 9, "ask": 1}).fit(
        data
    )
    assert "removed by the search" in model.summary.leftOut["reason"]["scan"]
    assert model.plotPath().axes[0].lines[0].get_xydata().tolist() == [[10, 1], [1, 1]]
