"""A policy that is misread must never count as proven."""

import pytest

import treespec
from tests.review.material import spec
from tests.support.paths import ROOT

APPROVAL = ROOT / "examples" / "approval.yaml"


@pytest.mark.parametrize(
    "names",
    [
        *("gender or housing", "gender, housing", "gender and housing", "gender,housing"),
        *("gender, race, or housing", "[gender, housing]", 'gender nor "housing".'),
        "housing  # by law",
    ],
)
def test_a_list_is_broken_by_any_of_its_names(names):
    (verdict,) = treespec.check(APPROVAL, [f"never uses {names}"]).verdicts
    assert verdict.holds is False
    first, second = (trial.row for trial in verdict.counterexample)
    assert [name for name in first if first[name] != second[name]] == ["housing"]


@pytest.mark.parametrize("names", ["gender", "gender, race or religion # by law", '"zip code"'])
def test_names_that_the_model_lacks_are_proven_unused(names):
    assert treespec.check(APPROVAL, [f"never uses {names}"]).passed


@pytest.mark.parametrize(
    "names",
    [
        *("the age", "gender housing", "gender; housing", "gender/housing", "'housing'"),
        *("“housing”", "`age`", "applicant_age", "gender,", "housing#1", "zip code"),
        *("gender. never uses housing", "gender when age < 18", "either gender or age"),
    ],
)
def test_what_is_not_plainly_one_name_is_refused(names):
    with pytest.raises(treespec.TreespecError, match=r"line 1: .* is not one of the features"):
        treespec.check(APPROVAL, [f"never uses {names}"])


@pytest.mark.parametrize("name", ["terms and conditions", "city, state", "item #2"])
def test_a_feature_may_be_named_like_a_list_or_a_comment(name):
    features = f"'{name}': {{type: number}}, item: {{type: number}}, terms: {{type: number}}"
    model = spec(f"{{'{name} <= 1': a, else: b}}", features)
    assert treespec.check(model, [f"never uses gender, {name} # so"]).verdicts[0].holds is False
    assert treespec.check(model, ["never uses item, terms"]).passed


@pytest.mark.parametrize(
    "statement",
    [
        "yes never falls as salary rises",
        'yes never falls as "earnings" rises',
    ],
)
def test_a_monotone_statement_on_an_absent_feature_fails(statement, cli, tmp_path):
    (policy := tmp_path / "policy.txt").write_text(statement)
    result = cli("check", APPROVAL, "--policy", policy)
    assert result.code == 1 and f"vacuous: {statement}" in result.out


@pytest.mark.parametrize(
    ("subject", "target", "classes"),
    [("rating", "rate", "['no', 'yes']"), ("defaulting", "default", "[defaulted, paid]")],
)
def test_another_form_of_a_word_is_not_guessed(subject, target, classes):
    model = treespec.loads(
        f"treespec: 1\ntarget: {target}\nclasses: {classes}\nfeatures: {{x: {{type: number}}}}\n"
        f"tree: {classes.split()[-1][:-1]}"
    )
    with pytest.raises(treespec.TreespecError, match="neither the target nor a class"):
        treespec.check(model, [f"{subject} never falls as x rises"])


def test_a_category_may_be_named_inf():
    model = spec("{k is inf: a, else: b}", "k: {type: category, values: [inf, sup]}")
    assert treespec.check(model, ["when k is inf, predict a"]).passed


def test_a_statement_given_as_a_path_says_to_use_a_list():
    with pytest.raises(treespec.TreespecError, match="pass it in a list"):
        treespec.check(APPROVAL, "never uses age")
