import json
import tracemalloc
from copy import copy
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from spark_credal import InputError
from spark_credal.local.local_model import fit_model
from spark_credal.local.methods import METHODS
from spark_credal.sklearn import SetClassifier
from tests.support import FEATURES, flowers

COSTS = [
    {"actual": "lily", "cost": "amount"},
    {"actual": "rose", "predicted": "rose", "cost": -1},
    {"cost": 6},
]


def priced(n, seed):
    return flowers(n, seed).assign(amount=np.random.default_rng(seed).uniform(1, 60, n))


def fit(method, **params):
    return fit_model(METHODS[method], {"featuresCols": FEATURES, **params}, priced(400, 0))


@pytest.fixture(scope="module")
def model():
    return fit("calibrated", costMatrix=COSTS, reviewCost=2.5, probabilityCol="p")


def cost_of(choice, probabilities, amount):
    def paid(truth):
        if truth in choice:
            return -1 if truth == "rose" else 0
        return amount if truth == "lily" else 6

    return 2.5 * np.log2(len(choice)) + sum(p * paid(t) for t, p in probabilities.items())


def test_each_choice_has_its_cost_and_the_cheapest_is_chosen(model):
    scored = model.predict(rows := priced(40, 1))
    assert {1, 2} <= set(scored["predictionSet"].map(len))
    for name, lines in model.explain(rows, top=2).groupby("row"):
        row, options = scored.loc[name], lines[2:]
        assert list(lines["step"]) == ["feature"] * 2 + ["answer"] * 3 + ["review"]
        p = dict(zip(model.labels, row["p"], strict=True))
        costs = [cost_of(choice, p, row["amount"]) for choice in options["choice"]]
        assert_allclose(options["expectedCost"], costs)
        assert_allclose(options["probability"], [sum(map(p.get, c)) for c in options["choice"]])
        assert list(lines["choice"][lines["chosen"]]) == [row["predictionSet"]]
        assert options["chosen"].iloc[np.argmin(costs)]
        reviews = [c for k in (2, 3) for c in combinations(p, k) if row["prediction"] in c]
        assert costs[-1] == pytest.approx(min(cost_of(c, p, row["amount"]) for c in reviews))


@pytest.mark.parametrize("rate", [0, 0.1])
def test_a_withheld_review_says_so(model, rate):
    rows, limited = priced(60, 1), copy(model).setParams(maxReviewRate=rate)
    free, kept = (m.predict(rows)["predictionSet"].map(len) > 1 for m in (model, limited))
    notes = limited.explain(rows, top=1).query("step == 'review'")["note"]
    assert (free & ~kept).any()
    assert list(notes.str.contains("maxReviewRate")) == list(free & ~kept)


@pytest.mark.parametrize("method", METHODS)
def test_the_top_features_are_the_largest_terms_of_the_full_table(method):
    fitted = fit(
        method, **({"featureCosts": dict.fromkeys(FEATURES, 1)} if method == "tcsnb" else {})
    )
    rows = flowers(6, 2).assign(colour=["mauve", None, "red", "red", "blue", "white"])
    full, short, scored = fitted.explain(rows), fitted.explain(rows, top=2), fitted.predict(rows)
    if "score" not in full:
        full["score"] = np.log(np.exp(full["lower"]) + np.exp(full["upper"]))
    for name, row in scored.iterrows():
        terms = full[full["row"] == name].pivot(index="feature", columns="class", values="score")
        among = row["predictionSet"] if len(row["predictionSet"]) > 1 else fitted.labels
        rival = terms[among].sum().drop(row["prediction"]).idxmax()
        odds = (terms[row["prediction"]] - terms[rival]).drop("(prior)")
        lines = short[(short["row"] == name) & (short["step"] == "feature")]
        assert_allclose(lines["contribution"], sorted(odds, key=abs)[::-1][:2], atol=1e-9)
        for line in lines.itertuples():
            assert line.contribution == pytest.approx(odds[line.feature])
            assert line.value == row[line.feature] or pd.isna([line.value, row[line.feature]]).all()
            if line.contribution:
                assert line.favours == (row["prediction"] if line.contribution > 0 else rival)
    assert list(short["choice"][short["chosen"]]) == list(scored["predictionSet"])
    assert repr(short).count("<--") == len(rows)
    assert fitted.explain(rows[:0], top=2).empty


def test_bounds_on_costs_are_reached_at_corners_of_the_intervals():
    fitted = fit("ncc", costMatrix="I", s=20)
    answers = fitted.explain(flowers(1), top=1).query("step == 'answer'")
    corners = []
    for order in permutations(range(3)):
        p = answers["lower"].to_numpy().copy()
        for i in order:
            p[i] = min(answers["upper"].iloc[i], p[i] + 1 - p.sum())
        corners.append(p @ fitted.costTable.to_numpy())
    assert_allclose(answers["lowerCost"], np.min(corners, axis=0))
    assert_allclose(answers["upperCost"], np.max(corners, axis=0))


def test_the_cause_of_a_review_is_its_cost(model):
    causes = copy(model).setParams(reviewCost=0.01).explain(priced(5, 1))["cause"].dropna()
    assert set(causes) == {"A review is expected to cost less than any single answer."}


def test_another_objective_is_named(model):
    lines = copy(model).setParams(objective="coverage").explain(priced(1, 1).iloc[0].to_dict(), 9)
    assert 'objective="coverage"' in str(lines)


@pytest.mark.parametrize("top", [0, -1, 1.5, True, "3"])
def test_top_is_a_count(model, top):
    with pytest.raises(InputError, match="top must be"):
        model.explain(priced(1, 1), top=top)


def test_reasons_are_the_top_three_as_text(model):
    rows = priced(3, 1).assign(colour=["mauve", None, "red"], size=[2.0, 0.1, np.nan], wet=True)
    reasoned = copy(model).setParams(reasonsCol="why")
    found = list(reasoned.predict(rows)["why"])
    flat = pd.DataFrame([reason for reasons in found for reason in reasons])
    lines = model.explain(rows, top=3).query("step == 'feature'")
    assert list(flat["feature"]) == list(lines["feature"])
    assert_allclose(flat["contribution"], lines["contribution"])
    assert [{r["feature"]: r["value"] for r in reasons} for reasons in found] == [
        {"colour": "mauve", "size": "2", "wet": "true"},
        {"colour": None, "size": "0.1", "wet": "true"},
        {"colour": "red", "size": None, "wet": "true"},
    ]
    alone = json.loads(json.dumps(reasoned.predict(rows.iloc[0].to_dict())))["why"]
    assert alone == [pytest.approx(reason) for reason in found[0]]
    assert reasoned.predict(rows[:0])["why"].empty


def test_reasons_of_wide_rows_take_bounded_memory():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 20, (4000, 200))).add_prefix("x")
    wide = SetClassifier("nb", reasons_col="why").fit(rows[:400], rows["x7"][:400]).model_
    tracemalloc.start()
    found = wide.predict(rows)["why"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {reasons[0]["feature"] for reasons in found} == {"x7"}
    assert peak < rows.size * 20 * 8 / 2  # half of what all terms would take
