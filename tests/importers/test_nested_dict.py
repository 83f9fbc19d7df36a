import json

import pytest

import treespec
from tests.importers.comparing import reloaded
from tests.support.paths import LOANS, ROOT
from tests.support.source_models import applicants, imported

TEXTBOOK = {"有自己的房子": {"否": {"有工作": {"否": "否", "是": "是"}}, "是": "是"}}


@pytest.mark.parametrize(
    "nested",
    [
        TEXTBOOK,
        {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}},
        {"windy": {True: 2.5, False: 1.0, None: 0.5}},
        {"age": {"age < 21": 0, "21 <= age <= 65 or missing": 1, "age > 65": 0}},
        {"age": {"age <= 1": 0, "age > 2": 1}},
        {"sky": {"clear": "go", "dull": "stay", None: "stay"}},
    ],
)
def test_there_and_back(nested):
    assert treespec.to_dict(reloaded(nested)) == nested


def test_textbook_tree_decides_its_table_and_reads_from_json(tmp_path):
    labels = [line.rpartition(",")[2] for line in LOANS.read_text("utf-8").splitlines()[1:]]
    assert reloaded(TEXTBOOK).predict(LOANS).tolist() == labels
    (tmp_path / "tree.json").write_text(json.dumps(TEXTBOOK, ensure_ascii=False), "utf-8-sig")
    assert reloaded(tmp_path / "tree.json") == reloaded(TEXTBOOK)
    assert reloaded(TEXTBOOK).predict({"有自己的房子": "也许", "有工作": "是"}) is None


def test_bare_comparisons_make_a_number():
    model = reloaded({"密度": {"<=0.381": "否", ">0.381": "是"}})
    assert [model.predict({"密度": x}) for x in (0.381, 0.4)] == ["否", "是"]


def test_a_space_around_a_comparison_is_ignored():
    assert reloaded({"a": {" <= 1": 0, "> 1 ": 1}}) == reloaded({"a": {"<= 1": 0, "> 1": 1}})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"sky": {"blue": "a", "blue": "b"}}', "the key 'blue' twice"),
        (b'{"sky": {"1": "a", "1.0": "b"}}', "the key 1 twice"),
        (b'{"sky": {"blue": "a",\n"grey" "b"}}', "JSON is cut short or damaged .*line 2"),
        (b"{'sky': {'blue': 'a'}}", "double quotes"),
        ('{"天": {"晴": "a"}}'.encode("gbk"), "Save it as UTF-8"),
    ],
)
def test_json_typed_by_hand(content, message, tmp_path):
    (tmp_path / "tree.json").write_bytes(content)
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(tmp_path / "tree.json")


def test_a_value_without_a_branch_gets_no_prediction():
    left = {"colour": {"green": "good", "black": "good", "grey": "bad"}}
    nested = {"root": {"curled": left, "stiff": {"colour": {"white": "bad", None: "good"}}}}
    model = reloaded(nested)
    colours = ["white", "green", "new", None]
    found = [model.predict({"root": r, "colour": c}) for r in ("curled", "stiff") for c in colours]
    assert found == [None, "good", None, None, "bad", None, None, "good"]
    assert treespec.to_dict(model) == nested
    numbers = reloaded({"a": {"<= 1": 0, "> 2": 1}})
    assert [numbers.predict({"a": a}) for a in (1, 1.5, 2, 3)] == [0, None, None, 1]
    bands = reloaded({"a": {"4 < a <= 5": 2, None: 3, "1 <= a < 2": 0, "2 <= a < 3": 1}})
    found = [bands.predict({"a": a}) for a in (0, 1, 2, 3, 4, 5, 6, None)]
    assert found == [None, 0, 1, None, None, 2, None, 3]


def test_specs_keep_their_decisions_on_whole_rows():
    model, rows = imported("sklearn pipeline"), applicants(gaps=False)[0]
    assert (reloaded(treespec.to_dict(model)).predict(rows) == model.predict(rows)).all()
    approval = treespec.to_dict(treespec.load(ROOT / "examples" / "approval.yaml"))
    housing = approval["income"]["income <= 42000 or missing"]
    assert housing == {"housing": {"own": "yes", "free": "no", "rent": "no"}}


@pytest.mark.parametrize(
    ("nested", "message"),
    [
        ({}, "not a node of a tree"),
        ({"a": {"x": {"b": {}, "c": {}}}}, r"keys \['b', 'c'\]"),
        ({"a": {"x": 1, "y": "one"}}, "labels mix"),
        ({"a": {"x": True, "y": 1}}, "labels mix"),
        ({"a": {"<= 2": 0, "> 1": 1}}, "overlaps"),
        ({"a": {"x": ["list"]}}, "cannot be a category or a class"),
    ],
)
def test_refusals(nested, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(nested)


def test_an_ensemble_has_no_dict():
    with pytest.raises(treespec.TreespecError, match="one tree"):
        treespec.to_dict(imported("sklearn forest"))


@pytest.mark.parametrize(
    "keys",
    [(0, 1), (0.5, 2), (False, True), ("01", "2"), ("1.10", "1.1"), ("<= 7", "> 7")],
    ids=str,
)
def test_a_dict_that_went_through_json_keeps_its_missing_values_and_types(keys, tmp_path):
    nested = {"x": dict(zip((*keys, None), "abc", strict=True))}
    (tmp_path / "tree.json").write_text(json.dumps(nested))
    model = treespec.import_model(tmp_path / "tree.json")
    assert model == treespec.import_model(nested)
    assert model.predict({"x": None}) == "c"
