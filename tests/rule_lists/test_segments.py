import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import treespec
from tests.support import reference
from tests.support.paths import ROOT, library
from tests.support.random_models import KINDS, random_format_2_model, random_rows
from treespec.model.parsing import parse_condition

APPROVAL = ROOT / "examples" / "approval.yaml"


def loans(seed, n_rows=1500, shift=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": rng.normal(shift, 1, n_rows).round(2),
            "grade": rng.choice(list("ABCD"), n_rows),
            "weight": rng.integers(1, 4, n_rows),
        }
    )
    risk = 0.02 + 0.2 * (frame.debt > 0.8) + 0.1 * (frame.grade == "D")
    frame["loss"] = rng.normal(100 * risk)
    return frame.assign(status=np.where(rng.random(n_rows) < risk, "bad", "good"))


def fitted(frame, target="status", **options):
    columns = frame[["debt", "grade", target]]
    return treespec.fit(columns, target=target, max_leaves=6, prune="none", **options)


def grouped(model, frame):
    groups = (frame.status == "bad").groupby(model.apply(frame))
    return groups.agg(rows="size", positives="sum", rate="mean")


@pytest.mark.parametrize("options", [{}, {"class_weight": {"bad": 7}}])
def test_training_figures_equal_a_groupby(options):
    frame = loans(0)
    model = fitted(frame, **options)
    found = treespec.segments(model).to_frame().set_index("segment")
    expected = grouped(model, frame).sort_values("rate", ascending=False, kind="stable")
    expected["share"] = expected.rows / len(frame)
    expected["lift"] = expected.rate / (frame.status == "bad").mean()
    expected["capture"] = expected.positives.cumsum() / expected.positives.sum()
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found[expected.columns], expected)
    binomtest = library("scipy.stats").binomtest
    for row in found.itertuples():
        interval = binomtest(row.positives, row.rows).proportion_ci(method="wilson")
        assert (row.rate_low, row.rate_high) == pytest.approx(interval)


def test_new_rows_stand_beside_training_in_its_order():
    old, new = loans(0), loans(1, shift=0.7)
    model = fitted(old)
    table = treespec.segments(model, new)
    found = table.to_frame().set_index("segment")
    before, after = grouped(model, old).loc[found.index], grouped(model, new).loc[found.index]
    np.testing.assert_allclose(found[after.columns], after)
    np.testing.assert_allclose(found[["training_rows", "training_rate"]], before[["rows", "rate"]])
    assert found.training_rate.is_monotonic_decreasing
    expected, actual = before.rows / len(old), after.rows / len(new)
    assert table.psi == pytest.approx(((actual - expected) * np.log(actual / expected)).sum())
    assert table.psi > 0.25 and treespec.segments(model, old).psi == 0


def test_rows_that_await_their_outcome():
    frame = loans(1)
    model = fitted(loans(0))
    without = treespec.segments(model, frame.drop(columns="status"))
    assert "rate" not in without.to_frame() and "no target" in str(without)
    assert without.psi == treespec.segments(model, frame).psi
    partly = frame.assign(status=frame.status.where(frame.index % 2 == 0))
    found = treespec.segments(model, partly).to_frame().set_index("segment").sort_index()
    known = grouped(model, partly.dropna())
    assert found.rows.sum() == len(frame)
    np.testing.assert_allclose(found[["with_target", "positives", "rate"]], known)


@pytest.mark.parametrize("command", ["rules", "segments"])
def test_the_true_values_may_have_another_name(cli, tmp_path, command):
    data, renamed = ROOT / "examples" / "applicants.csv", tmp_path / "renamed.csv"
    renamed.write_text(data.read_text().replace("approved", "Outcome"))
    found = cli(command, APPROVAL, "--data", renamed, "--target", "Outcome")
    assert (found.out, found.err) == (cli(command, APPROVAL, "--data", data).out, "")
    assert "no target column" in cli(command, APPROVAL, "--data", data, "--target", "Outcome").err
    assert "a column of --data" in cli(command, APPROVAL, "--target", "Outcome").err


@pytest.mark.parametrize("command", ["rules", "segments"])
def test_labels_that_are_no_class_are_pointed_out(cli, tmp_path, caplog, command):
    frame, path = pd.read_csv(ROOT / "examples" / "applicants.csv"), tmp_path / "rows.csv"
    frame.loc[10:29, "approved"] = "pending"
    frame.to_csv(path, index=False)
    cli(command, APPROVAL, "--data", path)
    assert "20 of 250 rows, first in row 11." in caplog.text
    caplog.clear()
    settled = cli(command, APPROVAL, "--data", path, "--na", "pending")
    emptied = frame.assign(approved=frame.approved.mask(frame.approved == "pending"))
    assert settled.out == getattr(treespec, command)(APPROVAL, data=emptied).format()
    assert not caplog.text


def test_weighted_training_says_so_and_gives_no_interval():
    frame = loans(0)
    model = fitted(frame, weights=frame.weight.tolist())
    table = treespec.segments(model)
    found = table.to_frame().set_index("segment").sort_index()
    leaves = model.apply(frame)
    bad = (frame.weight * (frame.status == "bad")).groupby(leaves).sum()
    np.testing.assert_allclose(found.rate, bad / frame.weight.groupby(leaves).sum())
    assert "rate_low" not in found and "weighted" in str(table)


def test_regression_gives_means():
    old, new = loans(0), loans(1)
    model = fitted(old, "loss")
    found = treespec.segments(model, new).to_frame().set_index("segment")
    for column, frame in (("training_mean", old), ("mean", new)):
        expected = frame.loss.groupby(model.apply(frame)).mean()
        np.testing.assert_allclose(found[column], expected[found.index], rtol=1e-6)
    assert found.training_mean.is_monotonic_decreasing


@pytest.mark.parametrize("kind", KINDS)
def test_apply_numbers_the_leaves_in_preorder(kind):
    for seed in range(6):
        model = random_format_2_model(seed, kind, awkward=False, depth=3)
        rows = random_rows(model, seed, 40)
        found = model.apply(rows).reshape(len(rows), -1)
        for row, numbers in zip(rows, found, strict=True):
            assert list(np.ravel(model.apply(row))) == list(numbers)
            if not all(reference.is_admitted(f, row) for f in model.features.values()):
                assert not numbers.any()
                continue
            for tree, number in zip(model.trees, numbers, strict=True):
                if (index := reference.leaf_index(tree, row)) is not None:
                    assert list(tree.leaf_indexes()).index(index) + 1 == number


def test_the_conditions_are_true_of_the_rows_that_they_count():
    for seed in range(40):
        model = random_format_2_model(seed, awkward=False, depth=3)
        rows = [row | {model.target: None} for row in random_rows(model, seed, 60)]
        if model.target in model.features:
            continue
        frame = treespec.segments(model, rows, model.classes[0]).to_frame()
        assert frame.rows.sum() == len(rows)
        texts = dict(zip(frame.segment, frame["if"], strict=True))
        for row, number in zip(rows, model.apply(rows), strict=True):
            if texts[number] not in ("always", "otherwise"):
                for phrase in texts[number].split(" and "):
                    condition = parse_condition(phrase.strip("()"), model.features)
                    assert condition.takes(row[condition.feature.name]), (phrase, row)


def test_the_formats_hold_the_same_figures(cli, tmp_path):
    data = ROOT / "examples" / "applicants.csv"
    frame = treespec.segments(APPROVAL, data).to_frame()
    as_csv = cli("segments", APPROVAL, "--data", data, "--format", "csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(as_csv.out)), frame)
    assert "Assumes" in as_csv.err
    assert cli("segments", APPROVAL, "--data", data, "-o", tmp_path / "s.json").code == 0
    listed = json.loads((tmp_path / "s.json").read_text())["segments"]
    pd.testing.assert_frame_equal(pd.DataFrame(listed).drop(columns="if"), frame.drop(columns="if"))
    assert listed[0]["if"] == ["income <= 42000 or missing", "housing is not own or missing"]


@pytest.mark.parametrize("target", ["status", "loss"])
@pytest.mark.parametrize("data", [None, loans(1), loans(1)[["debt", "grade"]]])
def test_the_text_fits_a_terminal_and_has_every_cell_of_the_markdown(target, data):
    names = {"debt": "debt as a share of the yearly income", "grade": "grade given by the bureau"}
    old = loans(0)[[*names, target]].rename(columns=names)
    model = treespec.fit(old, target=target, max_leaves=6, prune="none")
    table = treespec.segments(model, None if data is None else data.rename(columns=names))
    grids = str(table).split("\n\n")[1:]
    assert max(len(line) for grid in grids for line in grid.splitlines()) <= 80
    found = {}
    for grid in grids:
        unwrapped = re.sub(r"\n +and ", " and ", grid)
        titles, *rows = (re.split("  +", line.strip()) for line in unwrapped.splitlines())
        found |= dict(zip(titles, zip(*rows, strict=True), strict=True))
    page = MarkdownIt().enable("table").render(table.format("markdown"))
    titles, *rows = (re.findall("<t[hd].*?>(.*)</", row) for row in page.split("<tr>")[1:])
    columns = (tuple(map(html.unescape, cells)) for cells in zip(*rows, strict=True))
    assert found == dict(zip(titles, columns, strict=True))


def test_users_text_stays_text():
    spec = APPROVAL.read_text().replace("housing", "=a|*b*")
    table = treespec.segments(treespec.loads(spec.replace("income", "+x")))
    assert "=a\\|\\*b\\*" in table.format("markdown")
    assert ",'+x > 42000 and" in table.format("csv")


def test_what_is_not_known_is_asked_for():
    many = treespec.fit(loans(0)[["debt", "grade"]], target="grade", max_depth=2, prune="none")
    uncounted = treespec.loads("treespec: 1\nclasses: [a, b]\nfeatures: {}\ntree: a")
    for model, positive, message in [
        (many, None, "4 classes.*--positive"),
        (many, "E", "not one of the classes"),
        (uncounted, None, "--data"),
        (fitted(loans(0), "loss"), "bad", "no classes"),
        (random_format_2_model(0, "forest"), None, "distill"),
    ]:
        with pytest.raises(treespec.TreespecError, match=message):
            treespec.segments(model, positive=positive)


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "is_pointed_to"),
    [([1, 999], [300, 700], True), ([100, 900], [130, 870], False), ([0, 4], [1, 2], False)],
)
def test_rules_point_to_segments_where_they_hide_different_rates(
    first, second, is_pointed_to, compact
):
    model = treespec.loads(
        "treespec: 1\nclasses: [bad, good]\nfeatures: {x: {type: number}}\ntree:\n"
        f"  x <= 1 or missing: {{predict: good, counts: {first}}}\n"
        f"  x > 1: {{predict: good, counts: {second}}}\n"
    )
    book = treespec.rules(model, compact)
    for format in ("text", "markdown"):
        assert ("treespec segments" in book.format(format)) == is_pointed_to


@pytest.mark.parametrize("command", ["rules", "segments"])
def test_a_workbook_holds_the_frame(cli, tmp_path, command):
    library("openpyxl")
    spec, path = tmp_path / "m.yaml", tmp_path / "list.xlsx"
    spec.write_text(APPROVAL.read_text().replace("income", "+x"))
    assert cli(command, spec, "-o", path).code == 0
    frame = getattr(treespec, command)(spec).to_frame()
    pd.testing.assert_frame_equal(pd.read_excel(path, nrows=len(frame)), frame)
    assert "Assumes" in pd.read_excel(path).iloc[-1, 0]
    assert "ends in .xlsx" in cli(command, spec, "--format", "xlsx").err
    assert cli(command, spec, "--format", "xlsx", "-o", tmp_path / "list.csv").code == 2
