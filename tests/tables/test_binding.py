"""Every function and command binds a table to a model in the same way."""

import pandas as pd
import pytest

import treespec

SPEC = """treespec: 1
target: approved
classes: ['no', 'yes']
features:
  owns_home: {type: category, values: ['no', 'yes']}
tree:
  owns_home is no or missing: {predict: 'no', counts: [9, 1]}
  owns_home is yes: {predict: 'yes', counts: [1, 9]}
"""
FUNCTIONS = {
    "predict": lambda model, data: model.predict(data),
    "predict_proba": lambda model, data: model.predict_proba(data),
    "evaluate": treespec.evaluate,
    "rules": lambda model, data: treespec.rules(model, data=data),
    "diff": lambda model, data: treespec.diff(model, model, data),
    "update": treespec.update,
    "explain_fit": treespec.explain_fit,
}
COMMANDS = [
    "predict SPEC DATA",
    "evaluate SPEC DATA",
    "rules SPEC --data DATA",
    "diff SPEC SPEC --data DATA",
    "update SPEC DATA",
]


@pytest.fixture
def files(tmp_path):
    paths = {"SPEC": tmp_path / "tree.yaml", "DATA": tmp_path / "rows.csv"}
    paths["SPEC"].write_text(SPEC)
    paths["DATA"].write_text("Owns Home,APPROVED\nY,yes\nY,yes\nN,no\nYES,yes\nno,no\n")
    return paths


WARNINGS = [
    "Column 'owns_home' has values that differ from the model's in case or spelling, in 1 of 5 "
    "rows: 'YES' for 'yes'.",
    "Column 'owns_home' has values that the model does not list, in 3 of 5 rows: 'Y'",
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_matches_the_names_and_warns_once(name, files, caplog):
    FUNCTIONS[name](treespec.loads(SPEC), files["DATA"])
    assert [sum(start in text for text in caplog.messages) for start in WARNINGS] == [1, 1]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_warns_once(command, files, cli, caplog):
    result = cli(*(files.get(word, word) for word in command.split()))
    told = result.err + caplog.text
    assert result.code == 0 and [told.count(start) for start in WARNINGS] == [1, 1]


def test_one_row_has_its_names_matched_as_a_frame_has():
    model, row = treespec.loads(SPEC), {"owns home": "yes"}
    assert model.predict(row) == model.predict(pd.DataFrame([row]))[0] == "yes"


def test_single_rows_warn_once_for_each_column(caplog):
    model = treespec.loads(SPEC)
    assert [model.predict({"owns_home": value}) for value in ("yes", "Y", "N")][1:] == ["no"] * 2
    assert len(caplog.messages) == 1 and "'Y'" in caplog.text


def test_made_up_rows_raise_no_warning(caplog):
    model = treespec.loads(SPEC)
    assert "never seen" in treespec.cases(model)["owns_home"].tolist()
    assert not caplog.messages


@pytest.mark.parametrize("name", ["cases", "show", "rules", "render", "importances", "dumps"])
def test_functions_take_a_specs_path(name, files):
    function = getattr(treespec, name)
    assert str(function(files["SPEC"])) == str(function(treespec.loads(SPEC)))
    with pytest.raises(treespec.TreespecError, match=r"expected a Model, .* not int"):
        function(3)


@pytest.mark.parametrize("serial", ["45292", "45292.5"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_serial_number_is_refused_where_the_model_lists_dates(name, serial, tmp_path):
    model = treespec.loads(
        "treespec: 1\ntarget: approved\nclasses: ['no', 'yes']\n"
        "features: {day: {type: category, values: ['2024-01-01', '2024-01-02']}}\n"
        "tree: {day is 2024-01-01: {predict: 'no', counts: [9, 1]},"
        " else: {predict: 'yes', counts: [1, 9]}}"
    )
    path = tmp_path / "days.csv"
    path.write_text(f"day,approved\n{serial},no\n45293,yes\n")
    for data in (treespec.read_table(path), pd.read_csv(path)):
        with pytest.raises(treespec.TreespecError, match=r"row 1.* dates that the model lists"):
            FUNCTIONS[name](model, data)
