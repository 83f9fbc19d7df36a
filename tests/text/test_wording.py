import pytest

import treespec
from tests.support.paths import ROOT
from tests.support.random_models import probes, random_format_2_model, random_model
from treespec.model.parsing import parse_condition
from treespec.model.traversal import leaf_regions
from treespec.text.wording import Wording

APPROVAL = treespec.load(ROOT / "examples" / "approval.yaml")


@pytest.mark.parametrize(
    ("exact", "read"),
    [
        ("income <= 5 or missing", ["income <= 5 or missing"]),
        ("income is not missing", ["income is not missing"]),
        ("age <= 5 or missing", ["age <= 5"]),
        ("age is not missing", []),
        ("age is missing", ["age is missing"]),
        ("housing in [free, rent]", ["housing in [free, rent]"]),
        ("housing is not own or missing", ["housing is not own"]),
        ("housing not in [free, rent] or missing", ["housing is own"]),
        ("housing in [free, own, rent]", []),
        ("housing not in [free, own, rent]", ["housing not in [free, own, rent]"]),
    ],
)
def test_phrases(exact, read):
    assert Wording(APPROVAL).phrases([parse_condition(exact, APPROVAL.features)]) == read


def test_the_assumption_names_what_is_left_unsaid():
    assert Wording(APPROVAL).assumption == (
        "Assumes no missing values except in income, and no new categories."
    )


def test_a_branch_for_missing_values_has_them_spelled_out():
    model = treespec.loads(
        "treespec: 1\nfeatures: {x: {type: number, missing_range: [-9, -9]}}\n"
        "tree: {x is not missing: 1, x is missing: 2}"
    )
    wording = Wording(model)
    assert [wording.phrases(region) for region, _ in leaf_regions(model.tree)] == [
        ["x is not missing"],
        ["x is missing"],
    ]
    assert wording.assumption == "In x, -9 counts as missing."


def test_a_branch_for_new_categories_has_them_spelled_out():
    model = treespec.loads(
        "treespec: 1\nfeatures: {x: {type: category, values: [a, b, c]}}\n"
        "tree: {'x in [a, b]': 1, x is c: 2, else: 3}"
    )
    wording = Wording(model)
    assert [wording.phrases(region) for region, _ in leaf_regions(model.tree)] == [
        *(["x in [a, b]"], ["x is c"], ["x not in [a, b, c] or missing"])
    ]
    assert wording.assumption == ""


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_phrases_are_exact_for_expected_inputs(make, seed):
    model = make(seed, depth=3)
    wording = Wording(model)
    for feature in model.used_features:
        expected = wording.expected(feature)
        values = [value for value in [None, *probes(model, feature)] if expected.takes(value)]
        for condition in {region.on(feature) for region, _ in leaf_regions(model.tree)}:
            read = [parse_condition(text, model.features) for text in wording.phrases([condition])]
            for value in values:
                assert all(phrase.takes(value) for phrase in read) == condition.takes(value)
