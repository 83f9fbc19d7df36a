"""A policy that is misread must never count as proven."""

from dataclasses import replace

import pandas as pd
import pytest

import treespec
from tests.review.material import spec
from tests.support.fuzzing import fuzz
from tests.support.paths import ROOT
from treespec.model import Combine
from treespec.model.spelling import quoted
from treespec.review.policies.reading import read_policy

APPROVAL = ROOT / "examples" / "approval.yaml"


@pytest.mark.parametrize(
    "names",
    [
        *("gender or housing", "gender, housing", "gender and housing", "gender,housing"),
        *("gender, race, or housing", "[gender, housing]", 'gender nor "housing".'),
        *("housing  # by law", "'housing'", "“housing”", "gender OR\t`housing`"),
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
        *("the age", "gender housing", "gender; housing", "gender/housing", "'housng'"),
        *(
            "“zip code”",
            "aeg",
            "âge",
            '"Housing"',
            "applicant_age",
            "gender,",
            "housing#1",
            "zip code",
        ),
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


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("when age ≤ 17, predict no", "when age <= 17, predict no"),
        ("when age ≥ \u22121,\tpredict  no", "when age >= -1, predict no"),
        ("• when age\u00a0< 18, predict \u2018no\u2019.", 'when age < 18, predict "no".'),
        ("12) never uses “age”  # Law 12", 'never uses "age"'),
        ("* when housing IS NOT 'own', predict no", 'when housing is not "own", predict no'),
        ("1. when age < 3 OR MISSING, predict no", "when age < 3 or missing, predict no"),
    ],
)
def test_typography_does_not_change_a_statement(typed, plain):
    one, other = (treespec.check(APPROVAL, [text]).to_dict() for text in (typed, plain))
    assert one == other and one["policy"][0]["statement"] == plain


@pytest.mark.parametrize("value", ["≤ 5", "IN", "a  b", "a\u00a0b", "'b'", "\u22121", "b #1"])
def test_a_models_own_names_keep_their_typography(value):
    branch, values = quoted(f"k is {quoted(value)}"), f"[b, {quoted(value)}]"
    model = spec(f"{{{branch}: a, else: b}}", f"k: {{type: category, values: {values}}}")
    assert treespec.check(model, [f"when k is {value},  predict a # So."]).passed


@pytest.mark.parametrize("bullet", ["", "- "])
def test_a_class_may_look_like_a_bullet(bullet):
    model = spec("{x <= 1: '+', else: '-'}", classes="['+', '-']")
    policy = [f"{bullet}{label} never falls as x rises" for label in "+-"]
    assert [verdict.holds for verdict in treespec.check(model, policy).verdicts] == [False, True]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        *(
            (f"when x > {number}, predict 1", "is not a plain number")
            for number in ("50,000", "50 000", "$5", "5%", "50k", "0,5", "18 years or missing")
        ),
        ("when 1,000 < x < 2000, predict 1", "'1,000' is not a plain number"),
        ("predict at most 50,000", "'50,000' is not a plain number"),
        ("when x > 50.000, predict 1", r"Write 50000 or 50\."),
        ("predict at most 1.500", r"Write 1500 or 1\.5\."),
        ("predict at least inf", "not a finite number"),
        ("when x < 1 predict 1", "end with a comma"),
        ("when gender is f, x < 1, predict 1", "is not one condition"),
        ("when gender is f but x < 1, predict 1", "is not one condition"),
    ],
)
def test_a_message_names_the_cause(statement, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.check(spec("1", classes=None), [statement])


FEATURES = (
    "x: {type: number}, g: {type: category, values: [lo, mid, hi], ordered: true}, "
    "k: {type: category, values: [p, q r]}"
)
ON_CLASSES = [
    'when x < 18 or missing, predict a\nnever uses k, "zip code"  # By law',
    "- when (1 < x <= 3 or g >= mid) and k is not p, never predict one of [b]",
    "probability of b never falls as g rises.\nthe decision never uses [x, k]",
    "if k in [p, q r] then probability of b is between 5% and 0.5",
    "when z is missing, b never rises as x rises",
]
ON_NUMBERS = [
    "when x ≤ 2 and k is “p”, predict at least -1.5\npredict at most 1e3",
    "when g < hi, t never falls as x rises\nwhen x > 3, never uses k",
]
SEEDS = [range(200), pytest.param(range(200, 3000), marks=pytest.mark.slow)]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("is_ensemble", [False, True])
@pytest.mark.parametrize("classes", ["[a, b]", None])
def test_check_survives_damaged_policies(classes, is_ensemble, seeds):
    low, high = ("a", "b") if classes else (1, 2)
    model = spec(f"{{x <= 2: {low}, else: {{g <= mid: {high}, else: {low}}}}}", FEATURES, classes)
    if is_ensemble:
        other = spec(f"{{k is p: {high}, else: {low}}}", FEATURES, classes)
        model = replace(model, trees=[model.tree, other.tree], combine=Combine("mean"))

    def check(text):
        report = treespec.check(model, text.split("\n"))
        assert report.format() and report.format("json")
        # What a spec would store must mean the same when it is read again.
        statements = [verdict.statement for verdict in report.verdicts]
        again = read_policy("\n".join(statement.text for statement in statements), model)
        assert [one.regions for one in again] == [one.regions for one in statements]

    fuzz(check, ON_CLASSES if classes else ON_NUMBERS, seeds)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("has_classes", [False, True])
def test_fit_survives_damaged_policies(has_classes, seeds):
    table = pd.DataFrame({"x": range(24), "g": ["lo", "mid", "hi"] * 8, "k": ["p", "q r"] * 12})
    table["t"] = [*"aab" * 4, *"bba" * 4] if has_classes else table.x % 5 / 3

    def fit(text):
        options = {"ordered": {"g": ["lo", "mid", "hi"]}, "prune": 0.02}
        model = treespec.fit(table, target="t", policy=text.split("\n"), **options)
        verdicts = treespec.check(treespec.loads(treespec.dumps(model))).verdicts
        assert verdicts and all(verdict.holds for verdict in verdicts)

    fuzz(fit, ON_CLASSES if has_classes else ON_NUMBERS, seeds)
