"""Whatever is printed is true of the rows that it describes."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.random_models import probes, random_format_2_model, random_model
from treespec.model.parsing import parse_condition
from treespec.model.traversal import leaf_regions
from treespec.rule_lists.outline import outline
from treespec.text.numbers import percent_text
from treespec.text.wording import Wording


def loan_book(n_rows=1500):
    rng = np.random.default_rng(0)
    score, grade = rng.normal(size=n_rows).round(2), rng.choice(list("ABCD"), n_rows)
    is_bad = rng.random(n_rows) < 0.03 + 0.2 * (score > 0.8) + 0.1 * (grade == "D")
    return pd.DataFrame({"score": score, "grade": grade, "y": np.where(is_bad, "bad", "good")})


@pytest.mark.parametrize("class_weight", [{"bad": 10}, {"bad": 2.7, "good": 0.3}, "balanced"])
def test_shares_are_of_rows_although_classes_had_weights(class_weight):
    frame = loan_book()
    fitted = treespec.fit(frame, target="y", class_weight=class_weight, max_depth=2, prune="none")
    model = treespec.loads(treespec.dumps(fitted))
    stated, counted = (treespec.rules(model, data=data).to_frame() for data in (None, frame))
    pd.testing.assert_frame_equal(stated, counted, check_dtype=False)
    assert (stated["right"][stated["then"] == "bad"] < 0.5).any()

    stump = treespec.fit(frame, target="y", class_weight=class_weight, max_depth=1, prune="none")
    flagged = frame["y"][stump.predict(frame) == "bad"]
    share = (flagged == "bad").mean()
    assert f"({len(flagged)} rows, {percent_text(share)} right)" in treespec.show(stump)
    assert f"{percent_text(share, 0)} of {len(flagged)} rows" in treespec.render(stump)


def test_shares_that_only_weights_give_say_so_on_the_same_line():
    frame = loan_book()
    weights = np.random.default_rng(1).uniform(1, 9, len(frame)) * (1 + 9 * (frame["y"] == "bad"))
    model = treespec.fit(frame, target="y", weights=weights.to_numpy(), max_depth=1, prune="none")
    book = treespec.rules(model)
    texts = [treespec.show(model), book.format("text"), book.format("markdown")]
    texts += [treespec.render(model, format=name) for name in ("svg", "dot", "mermaid", "html")]
    for text in texts:
        lines = [line for line in text.splitlines() if re.search(r"\d%", line) and "row" in line]
        lines += [line for line in text.splitlines() if "%" in line and "y = " in line]
        assert lines and all("weighted" in line for line in lines)
    assert book.to_frame()["weighted"].all() and ",weighted" in book.format("csv")
    assert all(rule["weighted"] for rule in json.loads(book.format("json"))["rules"])


def test_the_mean_at_a_split_is_weighted_as_its_leaves_are():
    frame = loan_book().drop(columns="y").assign(w=lambda rows: 1 + 9 * (rows["grade"] == "A"))
    frame["y"] = frame["score"] + 5 * (frame["grade"] == "A")
    model = treespec.fit(frame, target="y", weights="w", max_depth=2, prune="none")
    root = outline(model, model.tree)[0]
    assert root.number == pytest.approx(np.average(frame["y"], weights=frame["w"]))
    assert "weighted mean" in treespec.render(model)


GRADES = """treespec: 1
classes: [bad, good]
features: {grade: {type: category, values: [A, B, C, D, E]}}
tree:
  grade in [A, B] or missing: {predict: good, counts: [1, 9]}
  grade in [C, D, E]: {predict: bad, counts: [9, 1]}
"""


def test_a_branch_that_new_values_do_not_take_is_not_negated():
    model = treespec.loads(GRADES)
    assert model.predict({"grade": "Z"}) == "good"
    for text in (treespec.show(model), str(treespec.rules(model)), treespec.render(model)):
        assert "C, D, E" in text and "not in" not in text and "any other" not in text


@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_a_phrase_takes_an_unlisted_value_only_if_its_rows_do(make):
    for seed in range(60):
        model = make(seed, depth=3)
        wording = Wording(model)
        conditions = [c for region, _ in leaf_regions(model.tree) for c in region]
        conditions += [entry.condition for entry in outline(model, model.tree)[1:]]
        for condition in conditions:
            if condition.feature.is_category and (phrase := wording.phrase(condition)):
                said = parse_condition(phrase, model.features)
                values = probes(model, condition.feature)
                assert all(condition.takes(value) for value in values if said.takes(value))


TRIAGE = """treespec: 1
classes: [green, red]
features: {spo2: {type: number}}
tree: {spo2 < 90: red, else: green}
"""


def test_a_hand_written_else_shows_that_it_takes_missing_values():
    model = treespec.loads(TRIAGE)
    for text in (treespec.show(model), str(treespec.rules(model))):
        assert "spo2 >= 90 or missing" in text and "%" not in text
    assert ">or missing<" in treespec.render(model)


def test_paths_in_the_working_are_worded_as_rules_are():
    frame = loan_book().assign(score=lambda rows: rows["score"].mask(rows.index % 7 == 0))
    model = treespec.fit(frame, target="y", max_depth=4, prune="none")
    paths = treespec.explain_fit(model, frame)["path"].unique()
    joined = [path for path in paths if "or missing" in path and " and " in path]
    assert joined and all(path.count("or missing)") == path.count("or missing") for path in joined)


def test_a_probability_above_zero_is_not_printed_as_none():
    old, new = (treespec.loads(GRADES.replace("[1, 9]", c)) for c in ("[1, 9]", "[4, 9996]"))
    report = str(treespec.diff(old, new))
    assert "10% → <0.1%" in report


@pytest.mark.parametrize(
    ("share", "beside", "text"),
    [(1, None, "100%"), (0, None, "0%"), (0.0004, None, "<0.1%"), (0.75, 0.7501, "75%")],
)
def test_percentages(share, beside, text):
    assert percent_text(share, beside=beside) == text
    assert beside is None or percent_text(beside, beside=share) == "75.01%"


def test_tune_counts_empty_branches_among_the_leaves():
    rows = ["pxY", "pyN", "qxN", "qyN", "qzN", "rxN", "ryN", "rzN", "sxN", "txN", "txN", "pxY"]
    frame = pd.DataFrame(list(map(list, rows * 20)), columns=["a", "b", "y"])
    tuning = treespec.tune(frame, target="y", algorithm="id3", grid={"max_depth": [3, 4]})
    assert any(not leaf.n_rows for _, leaf in tuning.model.tree.leaves())
    assert set(tuning.results["leaves"]) == {tuning.model.tree.n_leaves}


def test_millions_are_written_out():
    model = treespec.loads(
        "treespec: 1\ntarget: y\nfeatures: {x: {type: number}}\n"
        "tree: {x < 1: {predict: 2500000.4, rows: 2}, else: {predict: 12345678, rows: 2}}"
    )
    rows = {"x": [0, 2], "y": [0, 0]}
    reports = [treespec.segments(model), treespec.rules(model, data=rows)]
    reports += [treespec.evaluate(model, rows), treespec.explain(model, rows)]
    text = "".join(map(str, [*reports, reports[-1][1]]))
    assert "e+" not in text and "12,345,678" in text and "mean error 2500000)" in text


def test_minus_zero_is_zero():
    model = treespec.loads("treespec: 1\nfeatures: {}\ntree: {predict: -0.0, rows: 2}")
    texts = [treespec.show(model), treespec.render(model, format="mermaid")]
    texts += map(treespec.rules(model).format, ("text", "markdown", "csv", "json"))
    assert not any("-0" in text for text in texts) and str(model.predict({})) == "0.0"


def test_a_voting_leaf_is_as_right_as_its_probability_says():
    model = treespec.loads(
        "treespec: 2\nclasses: [a, b]\nfeatures: {}\ncombine: {method: vote, trees: 1}\n"
        "trees:\n  - tree: {predict: a, proba: [0.7, 0.3], rows: 10}\n"
    )
    for text in (treespec.show(model), str(treespec.rules(model))):
        assert "(10 rows, 70% right)" in text


def test_a_nested_dict_keeps_where_a_hand_written_tree_sends_missing_values():
    nested = treespec.to_dict(treespec.loads(TRIAGE))
    assert nested == {"spo2": {"spo2 < 90": "red", "spo2 >= 90 or missing": "green"}}
    assert treespec.import_model(nested).predict({"spo2": None}) == "green"


def test_no_branch_is_said_to_take_the_missing_values_of_a_required_feature():
    model = treespec.loads(
        TRIAGE.replace("treespec: 1", "treespec: 2").replace("number", "number, required: true")
    )
    assert model.predict({"spo2": None}) is None
    picture = treespec.render(model, format="mermaid")
    for text in (treespec.show(model), str(treespec.rules(model)), picture):
        assert "or missing" not in text and "Assumes" not in text
        assert "There is a prediction only where spo2 is not missing." in text
