"""A tree, written as a decision table or as JSON rules, and imported again."""

import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest

import treespec
from tests.support.paths import ROOT, absent
from tests.support.random_models import KINDS, random_format_2_model, random_model, random_rows
from tests.support.seeds import each_seed
from treespec.errors import OptionError, TreespecError
from treespec.prediction.cases import frame_of

APPROVAL = ROOT / "examples" / "approval.yaml"


def some_model(seed, **options):
    make = random_format_2_model if seed % 2 else random_model
    return make(seed, "regression" if seed % 5 == 0 else "tree", depth=3, **options)


def edited(folder, change):
    """The example's table, after ``change`` has been made to its rows of rules."""
    header, types, *rows = csv.reader(io.StringIO(treespec.rules(APPROVAL).format("table")))
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    change(rows)
    with open(folder / "edited.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [header, types, *([row.get(n, "") for n in header] for row in rows)]
        )
    return treespec.import_model(folder / "edited.csv")


@each_seed(30, 120)
def test_a_table_gives_back_the_same_decisions_probabilities_and_declarations(seed, tmp_path):
    model, path = some_model(seed), tmp_path / ("table.xlsx" if seed % 7 == 0 else "table.csv")
    treespec.rules(model).save(path, "table")
    again = treespec.import_model(path)
    report = treespec.diff(model, again)
    assert report.equivalent and not report.shifts
    # A leaf that no input reaches has no row, so its note goes.
    assert all(edit.subject == "leaf note" and edit.new is None for edit in report.edits)
    treespec.rules(model, compact=True).save(path, "table")
    assert treespec.diff(model, treespec.import_model(path)).equivalent


def test_a_learned_tree_keeps_every_leaf_and_its_counts(tmp_path):
    rng = np.random.default_rng(0)
    data = {name: rng.normal(size=600).round(2) for name in "abc"}
    data["a"][::9] = np.nan
    data |= {"kind": rng.choice(list("pqrst"), 600), "y": rng.choice(["no", "yes"], 600)}
    model = treespec.fit(data, target="y", prune="none")
    treespec.rules(model).save(tmp_path / "table.csv", "table")
    again = treespec.import_model(tmp_path / "table.csv")
    before, after = (sorted(leaf.counts for _, leaf in m.tree.leaves()) for m in (model, again))
    assert len(before) > 50 and before == after


def test_the_diff_of_a_changed_class_is_that_change_alone(tmp_path):
    report = treespec.diff(APPROVAL, edited(tmp_path, lambda rows: rows[2].update(approved="yes")))
    assert [change.conditions for change in report.changes] == [["income > 42000", "age < 21"]]
    assert not report.shifts and not report.edits


def test_a_row_put_on_top_takes_the_counts_of_the_rows_that_it_cuts(tmp_path):
    model = edited(tmp_path, lambda rows: rows.insert(0, {"income": "> 900000", "approved": "yes"}))
    report = treespec.diff(APPROVAL, model)
    assert [change.conditions for change in report.changes] == [["income > 900000", "age < 21"]]
    assert all("income > 900000" in shift.conditions for shift in report.shifts)
    assert sorted(filter(None, (leaf.n_rows for _, leaf in model.tree.leaves()))) == [33, 43]


def test_a_moved_threshold_keeps_probabilities_but_not_counts(tmp_path):
    def move(rows):
        for row in rows:
            row["age"] = row["age"].replace("21", "25")

    model = edited(tmp_path, move)
    report = treespec.diff(APPROVAL, model)
    assert [c.conditions for c in report.changes] == [["income > 42000", "21 <= age < 25"]]
    assert not report.shifts and not report.edits
    assert sorted(filter(None, (leaf.n_rows for _, leaf in model.tree.leaves()))) == [33, 43]


@pytest.mark.slow
def test_tables_survive_a_spreadsheet(tmp_path):
    if not (office := shutil.which("soffice")):
        absent("LibreOffice is not installed")
    models = {
        f"table{seed}.{'xlsx' if seed % 3 else 'csv'}": some_model(seed) for seed in range(24)
    }
    for name, model in models.items():
        treespec.rules(model).save(tmp_path / name, "table")
    # UTF-8, with dates and the like detected on opening, and with cells saved as they are shown.
    as_csv = "Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true"
    for suffix, opening in (("csv", [f"--infilter={as_csv}"]), ("xlsx", [])):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [office, profile, "--headless", *opening, "--convert-to", f"csv:{as_csv}"]
        files = sorted(tmp_path.glob(f"*.{suffix}"))
        subprocess.run([*command, "--outdir", tmp_path / "saved", *files], check=True, timeout=120)
    for name, model in models.items():
        saved = (tmp_path / "saved" / name).with_suffix(".csv")
        report = treespec.diff(model, treespec.import_model(saved))
        assert report.equivalent and not report.shifts, name


def test_what_a_table_cannot_hold_is_refused(cli, tmp_path):
    with pytest.raises(OptionError, match="ensemble"):
        treespec.rules(random_model(0, "forest")).format("table")
    with pytest.raises(OptionError, match="--class"):
        treespec.rules(APPROVAL, label="yes").format("table")
    refused = cli("rules", APPROVAL, "--format", "table", "-o", tmp_path / "table.json")
    assert refused.code and ".csv or .xlsx" in refused.err


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_json_rules_import(kind, compact, tmp_path):
    for seed in range(4):
        model = random_format_2_model(seed, kind, depth=3, n_trees=2)
        treespec.rules(model, compact).save(tmp_path / "rules.json")
        again = treespec.import_model(tmp_path / "rules.json")
        rows = frame_of(model, random_rows(model, seed, 60))
        np.testing.assert_array_equal(again.predict(rows), model.predict(rows))
        assert model.combine or treespec.diff(model, again).equivalent


def test_json_rules_that_are_filtered_or_disagree_are_refused():
    forest = random_model(0, "forest")
    for book in (treespec.rules(APPROVAL, label="yes"), treespec.rules(forest, tree=2)):
        with pytest.raises(TreespecError, match="a filter left out"):
            treespec.import_model(json.loads(book.format("json")))
    document = json.loads(treespec.rules(APPROVAL).format("json"))
    document["rules"][1]["if"] = []
    with pytest.raises(TreespecError, match="rules 1 and 2 overlap and disagree"):
        treespec.import_model(document)


def test_the_diff_of_a_compact_table_says_once_that_counts_are_gone(tmp_path):
    treespec.rules(APPROVAL, compact=True).save(tmp_path / "table.csv", "table")
    report = treespec.diff(APPROVAL, treespec.import_model(tmp_path / "table.csv"))
    proof, counts = report.format().splitlines()
    assert proof.startswith("No decision changes") and "has no counts" in counts
    assert len(report.shifts) == 4


def test_an_edit_that_breaks_the_stored_policy_is_reported(tmp_path, caplog):
    statement = "when income > 42000 and age < 21, predict no"
    model = treespec.loads(APPROVAL.read_text() + f"training: {{policy: ['{statement}']}}\n")
    table, path = treespec.rules(model).format("table"), tmp_path / "table.csv"
    path.write_text(table)
    treespec.import_model(path)
    assert "policy" not in caplog.text.replace(str(tmp_path), "")
    path.write_text(table.replace("< 21,-", "< 18,-").replace(">= 21", ">= 18"))
    treespec.import_model(path)
    assert f"does not keep the policy in its row of types: {statement}." in caplog.text


def test_a_training_cell_keeps_its_counts_or_is_refused(tmp_path):
    def respace(rows):
        rows[0]["training"] = rows[0]["training"].replace(" ", "\xa0")

    assert sum(leaf.n_rows for _, leaf in edited(tmp_path, respace).tree.leaves()) == 208
    with pytest.raises(TreespecError, match=r"line 3, column 'training': .* Clear the cell"):
        edited(tmp_path, lambda rows: rows[0].update(training="Agreed in May"))
