"""The report in a real browser."""

import os
import re
import shutil

import numpy as np
import pytest

from spark_credal.core.data.costs import CostModel
from spark_credal.core.decision.decisions import Decisions
from spark_credal.core.evaluation.diagnostics import Diagnostics
from spark_credal.core.evaluation.metrics import METRICS
from spark_credal.experiment import evaluate
from spark_credal.experiment.results import Results
from spark_credal.experiment.verdicts import answers
from tests.support import FEATURES

HOSTILE = "<img src=x onerror=\"document.title='run'\"> $\\bad{$"


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    browser = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser).new_page()


def test_the_report_opens_offline_leads_with_the_answer_and_keeps_names_as_text(
    garden, page, tmp_path
):
    data = {HOSTILE: garden, "half": garden.limit(150), "<b>broken": garden.drop("size")}
    results = evaluate(
        data, {HOSTILE: "nb", "ncc": "ncc"}, {"I": "I", HOSTILE: "II"}, featuresCols=FEATURES
    )
    (tmp_path / "report.html").write_text(results.report(), encoding="utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.title() == "spark-credal evaluation"
    means = results.summary.query("cost_matrix == 'I'").groupby("classifier")["mic"].mean()
    first = page.locator("table").first.locator("tr").nth(1).locator("td").all_inner_texts()
    assert first[:3] == ["I", means.idxmax(), f"{means.max():.3f}"]
    assert not results.diagnostics
    assert "Wilcoxon" in first[-1]
    assert page.locator("summary").all_inner_texts()[-2:] == [HOSTILE, "half"]
    assert "<b>broken" in page.locator("#failures").inner_text()
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 9
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize("cells", [10**6, 0], ids=["small", "distributed"])
def test_one_data_set_leads_with_money(garden, page, tmp_path, cells):
    data = garden.replace("rose", HOSTILE, "label")
    classifiers = {HOSTILE: "nb", "ncc": "ncc"}
    results = evaluate(data, classifiers, ["I"], featuresCols=FEATURES, folds=2, localCells=cells)
    (tmp_path / "report.html").write_text(results.report(), encoding="utf-8")
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())

    best = results.summary.sort_values("totalCost").iloc[0]
    figures = [f"{best.totalCost:#.3g}", f"{best.savings:.1%}", f"{1 - best.determinacy:.1%}"]
    assert page.locator("tr.best td").all_inner_texts()[:4] == [best.classifier, *figures]
    [printed] = map(str, answers(results.summary, results.tests))
    for text in (page.locator(".money").inner_text(), printed):
        assert all(x in text for x in (*figures, f"{best.reviewCost:#.3g}", "t-test", HOSTILE))
    found = results.diagnostics["I"][best.classifier]
    assert found.totals[0] == 300
    assert found.operating_point == pytest.approx((1 - best.determinacy, best.totalCost), abs=0.01)
    assert page.title() == "spark-credal evaluation"
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize(
    ("datasets", "undefined", "said"),
    [
        ("a", ["mic"], "x has the least cost per row, 2.00, against 3.00 for y"),
        ("a", ["totalCost", "savings", "reviewCost"], "y has the best MIC, 3.000"),
        ("ab", [], "y has the best MIC, 3.000"),
        ("ab", ["mic"], "y has the best savings, 3.000"),
        ("ab", ["mic", "savings"], "x has the least cost per row"),
    ],
)
def test_undefined_metrics_are_passed_over(datasets, undefined, said):
    records = [
        {"classifier": name, "cost_matrix": "m", "repeat": 0, "fold": fold}
        | dict.fromkeys([*METRICS, "reviewCost", "seconds"], value)
        | dict.fromkeys(undefined)
        for name, value in (("x", 2), ("y", 3))
        for fold in range(2)
    ]
    results = Results.of(dict.fromkeys(datasets, records), {})
    assert said in str(*answers(results.summary, results.tests))
    assert not re.search(r"\b(nan|None|inf)\b", re.sub(r'src="[^"]*"', "", results.report()))


@pytest.mark.filterwarnings("error:constrained_layout")
@pytest.mark.parametrize("long", ["classifier", "cost_matrix", "class"])
def test_long_names_leave_room_for_the_charts(long):
    def names(kind):
        return [name * (12 if kind == long else 1) for name in ("Wide words ", "More words ")]

    truth, costs = np.arange(2), CostModel.of("0/1", names("class"), np.ones(2))
    decisions = Decisions(np.eye(2, dtype=bool), truth, {"probability": np.eye(2)})
    charts = {"diagnostics": Diagnostics.of(decisions, truth, np.ones(2), costs, {}, 1).to_json()}
    records = [
        {"classifier": name, "cost_matrix": matrix, "repeat": 0, "fold": 0}
        | dict.fromkeys(METRICS)
        | dict.fromkeys(["totalCost", "savings", "reviewCost"], 0.5)
        for name in names("classifier")
        for matrix in names("cost_matrix")[: 1 + (long == "cost_matrix")]
    ]
    assert "<img" in Results.of({"a": [record | charts for record in records]}, {}).report()
    assert "<img" in Results.of(dict.fromkeys("ab", records), {}).report()
