"""Markdown and JSON hold the same figures as the Python results, and users' text stays text."""

import html
import json
import re

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import treespec
from tests.support.paths import ROOT

NAME = "a|*b* <i>"
SPEC = (ROOT / "examples" / "approval.yaml").read_text("utf-8")
ROWS = pd.read_csv(ROOT / "examples" / "applicants.csv").rename(columns={"age": NAME})


@pytest.fixture
def model():
    text = SPEC.replace("  age:", f"  '{NAME}':")
    return treespec.loads(re.sub(r"\bage ([<>]=? \d+[a-z ]*):", rf"""'"{NAME}" \1':""", text))


def table_in(markdown):
    page = MarkdownIt().enable("table").render(markdown)
    assert "<i>" not in page and "<em>" not in page
    rows = (re.findall("<td.*?>(.*)</td>", row) for row in page.split("<tr>")[2:])
    return [[*map(html.unescape, cells)] for cells in rows]


def test_contributions_as_json(model):
    explanation = treespec.explain(model, ROWS)
    rows = json.loads(explanation.format("json"))["rows"]
    assert [row["contributions"] for row in rows] == explanation.contributions.to_dict("records")
    assert [row["score"] for row in rows] == pytest.approx(model.predict_proba(ROWS)[:, 1])
    assert json.loads(explanation[2].format("json"))["rows"] == [rows[2]]


def test_a_regression_has_no_output_and_no_prediction_is_null():
    model = treespec.loads(
        "treespec: 1\nfeatures: {x: {type: number}}\n"
        "tree: {x <= 1: {predict: 2, rows: 1}, x > 1: {predict: 4, rows: 1}}"
    )
    first, second = json.loads(treespec.explain(model, {"x": [0, None]}).format("json"))["rows"]
    assert first == {"row": 1, "base": 3, "score": 2, "contributions": {"x": -1}}
    assert second["score"] is None and second["contributions"] == {"x": None}


def test_contributions_as_markdown(model):
    explanation = treespec.explain(model, ROWS)
    table = table_in(explanation.format("markdown"))
    # An odd name is quoted, as it is in a condition.
    sizes = {name.strip('"'): float(size) for name, size, *_ in table}
    assert sizes == pytest.approx(explanation.contributions.abs().mean().to_dict(), abs=1e-3)
    *parts, total = (float(cell) for _, cell in table_in(explanation[2].format("markdown")))
    assert sum(parts) == pytest.approx(total, abs=2e-3) and total == 0.96


def test_a_counterfactual(model):
    row = {"income": 50000, NAME: 19, "housing": "rent"}
    answer = treespec.counterfactual(model, row, fixed=["income"])
    [[name, *values]] = table_in(answer.format("markdown"))
    assert NAME in name and values == ["19", "21"]
    document = json.loads(answer.format("json"))
    assert document["changes"] == [{"feature": NAME, "from": 19, "to": 21}]
    assert document["found"] and document["proven"] and document["fixed"] == ["income"]


def test_importances(model, cli, tmp_path):
    treespec.save(model, path := tmp_path / "tree.yaml")
    expected = treespec.importances(model)
    records = json.loads(cli("importances", path, "--format", "json").out)["importances"]
    assert {own["feature"]: own["importance"] for own in records} == expected.to_dict()
    rows = table_in(cli("importances", path, "--format", "markdown").out)
    assert [percent for _, percent in rows] == [f"{own:.1%}" for own in expected]
    assert NAME in rows[-1][0]
