import random
from itertools import combinations, product

import pytest

import treespec
from tests.review.material import MAKERS, rows_for, spec, value_pools
from tests.support.paths import ROOT
from tests.support.random_models import KINDS
from tests.support.reference import decide
from treespec.model.spelling import name_text, quoted, value_text

APPROVAL = ROOT / "examples" / "approval.yaml"
CASES = [
    pytest.param(kind, seed, marks=[pytest.mark.slow] if seed >= n_quick else [])
    for kinds, n_quick, n_seeds in ((KINDS[:2], 12, 40), (KINDS[2:], 1, 5))
    for kind in kinds
    for seed in range(n_seeds)
]


def verdict(model, statement):
    return treespec.check(model, [statement]).verdicts[0]


def small_model(kind, seed, make):
    model = make(seed, kind, awkward=seed % 4 == 1, depth=2 + seed % 2, n_trees=2)
    return model, random.Random(seed)


def word(value):
    return quoted(value) if isinstance(value, str) else value_text(value)


def some_conditions(model, rng):
    conditions = [c for tree in model.trees for _, split in tree.splits() for c in split.conditions]
    by_name = {c.feature.name: c for c in rng.choices(conditions, k=2 * bool(conditions))}
    chosen = [condition for condition in by_name.values() if not condition.is_empty]
    return chosen, f"when {' and '.join(map(str, chosen))}, " if chosen else ""


def meets(row, conditions):
    return all(condition.takes(row[condition.feature.name]) for condition in conditions)


@MAKERS
@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_predict_statements_against_brute_force(kind, seed, make):
    model, rng = small_model(kind, seed, make)
    conditions, when = some_conditions(model, rng)
    label = rng.choice(model.classes or [0, 0.5])
    claims = {
        f"predict {word(label)}": lambda got: got == label,
        f"never predict {word(label)}": lambda got: got != label,
    }
    if model.classes is None:
        claims = {
            f"predict at least {label}": lambda got: got is not None and got >= label,
            f"predict at most {label}": lambda got: got is not None and got <= label,
        }
    for claim, allows in claims.items():
        found = verdict(model, when + claim)
        assert found.holds is not None
        if found.holds:
            rows = [row for row in rows_for(model, count=200) if meets(row, conditions)]
            assert all(allows(decide(model, row)[0]) for row in rows)
        else:
            (trial,) = found.counterexample
            assert meets(trial.row, conditions) and not allows(decide(model, trial.row)[0])


def check_pairs(model, statement, name, conditions, is_broken):
    """A counterexample must be one, and a proof must leave none for brute force to find."""
    found = verdict(model, statement)
    assert found.holds is not None
    if found.holds is False:
        first, second = (trial.row for trial in found.counterexample)
        assert first | {name: second[name]} == second
        assert meets(first, conditions) and meets(second, conditions)
        assert is_broken(first[name], second[name], decide(model, first), decide(model, second))
    elif found.holds:
        for row in rows_for(model, count=12):
            line = [row | {name: value} for value in value_pools(model)[name]]
            results = [(r[name], decide(model, r)) for r in line if meets(r, conditions)]
            for (x, one), (y, other) in combinations(results, 2):
                assert not is_broken(x, y, one, other)


@MAKERS
@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_never_uses_against_brute_force(kind, seed, make):
    model, rng = small_model(kind, seed, make)
    conditions, when = some_conditions(model, rng)
    name = rng.choice(list(model.features))
    statement = f"{when}never uses {quoted(name)}"
    check_pairs(model, statement, name, conditions, lambda x, y, one, other: one != other)


@MAKERS
@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_monotony_against_brute_force(kind, seed, make):
    model, rng = small_model(kind, seed, make)
    conditions, when = some_conditions(model, rng)
    measures = {"prediction": lambda got: got[0]}
    if model.classes:
        code = rng.randrange(len(model.classes))
        label = model.classes[code]
        measures = {
            word(label): lambda got: got[0] == label,
            f"probability of {word(label)}": lambda got: got[1] and got[1][code],
        }
    ordered = [f for f in model.features.values() if f.ordered or not f.is_category][:2]
    for feature, subject, verb in product(ordered, measures, ["falls", "rises"]):

        def is_broken(x, y, one, other, feature=feature, of=measures[subject], verb=verb):
            span = feature.missing_span
            if feature.ordered:
                x, y = feature.codes.get(x), feature.codes.get(y)
            if None in (x, y, of(one), of(other)) or x >= y:
                return False
            if span and (span[0] <= x <= span[1] or span[0] <= y <= span[1]):
                return False
            return of(one) > of(other) if verb == "falls" else of(one) < of(other)

        statement = f"{when}{subject} never {verb} as {quoted(feature.name)} rises"
        check_pairs(model, statement, feature.name, conditions, is_broken)


@pytest.mark.parametrize(
    ("statement", "holds"),
    [
        ("when age < 18, predict no", False),
        ("when age < 18 and housing is not own, predict no.", True),
        ("If income > 42000 and age >= 21 then always predict yes", True),
        ("when housing in [free, rent] and age < 21, never predict yes", True),
        ("predict one of [no, yes]", True),
        ("approved never falls as income rises", False),
        ("when age >= 21, approved never falls as income rises", True),
        ("no never rises as age rises", True),
        ("yes never increases as age decreases", True),
        ("the probability of yes never falls as age rises", True),
        ("never uses housing", False),
        ("when income > 42000, never uses housing", True),
        ("never uses gender", True),
        ('never uses "wage"', True),
        ("when gender is f, predict no", False),
    ],
)
def test_sentences(statement, holds):
    assert verdict(APPROVAL, statement).holds is holds


def test_an_ordered_category_rises_in_its_declared_order():
    features = "g: {type: category, values: [low, mid, high], ordered: true}"
    assert verdict(spec("{g <= mid: a, else: b}", features), "b never falls as g rises").holds
    found = verdict(spec("{g is mid: b, else: a}", features), "b never falls as g rises")
    assert [trial.row["g"] for trial in found.counterexample] == ["mid", "high"]
    assert verdict(spec("{g <= mid: a, else: b}", features), "when g < high, predict a").holds
    with pytest.raises(treespec.TreespecError, match="Did you mean 'high'"):
        verdict(spec("a", features), "when g < hihg, predict a")


def test_a_feature_that_is_tested_to_no_effect_is_not_used():
    model = spec("{x <= 1: {y <= 1: a, else: b}, else: {y <= 1: a, else: b}}")
    assert verdict(model, "never uses x").holds


def test_a_feature_that_moves_only_probabilities_is_used():
    model = spec("{x <= 1: {predict: a, counts: [3, 1]}, else: a}", classes="[a, b]")
    assert "gets a (a 75%, b 25%)" in str(treespec.check(model, ["never uses x"]))


def test_names_may_hold_the_words_of_a_sentence():
    features = "R and D: {type: number}, 'a, b': {type: category, values: [salt and pepper, Inc.]}"
    model = spec("{R and D <= 1: Inc., else: b}", features, "[Inc., b]")
    assert verdict(model, "when R and D < 0 and a, b is salt and pepper, predict Inc.").holds
    assert verdict(model, f"b never falls as {name_text('R and D')} rises.").holds


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("never uses Housing", "Did you mean 'housing'"),
        ("yes never falls as incme rises", "Did you mean 'income'"),
        ("when housing is rnet, predict no", "Did you mean 'rent'"),
        ("disapproval never falls as income rises", "Did you mean 'approved'"),
        ("predict maybe", "Choose from 'no', 'yes'"),
        ("predict at least 3", "predicts classes"),
        ("yes never falls as housing rises", "is a category"),
        ("when age < 1 and age > 2, predict no", "no row meets"),
        ("when age is young, predict no", "is a number"),
        ("be fair", "is not a statement"),
        pytest.param("when " + "a and " * 500, "at most 200 words", id="wordy"),
        pytest.param('"' + '\\"' * 400_000, "20,000 characters", id="long"),
    ],
)
def test_a_slip_is_an_error_with_its_line(statement, message):
    with pytest.raises(treespec.TreespecError, match=f"line 2: .*{message}"):
        treespec.check(APPROVAL, ["# first", statement])


def test_classes_without_an_order_must_be_named():
    model = spec("{x <= 1: granted, else: denied}", classes="[granted, denied]")
    with pytest.raises(treespec.TreespecError, match="no order"):
        verdict(model, "t never falls as x rises")


def test_a_policy_file_as_windows_saves_it(cli, tmp_path):
    path = tmp_path / "policy.txt"
    path.write_bytes("\ufeff# Law\r\n\r\n- when age < 18, predict no \r\n".encode())
    result = cli("check", APPROVAL, "--policy", path)
    assert result.code == 1
    assert "the row income = 42000, age = 17, housing = own gets yes" in result.out
    path.write_text("# nothing yet\n")
    assert "has no statement" in cli("check", APPROVAL, "--policy", path).err
    path.write_text("never uses age", encoding="utf-16")
    assert "Save the policy as UTF-8" in cli("check", APPROVAL, "--policy", path).err


def test_another_form_of_the_target_or_a_class_is_understood_and_spelled_out():
    report = treespec.check(APPROVAL, ["approval never falls as income rises"])
    assert report.verdicts[0].holds is False
    assert "Read as: the class yes never falls as income rises." in str(report)
    assert verdict(APPROVAL, "when age >= 21, approval never falls as income rises").holds
    claim = verdict(APPROVAL, "probability of approval never falls as age rises").statement.claim
    assert (claim.measure, claim.label) == ("probability", "yes")
    model = spec("{x <= 1: rejected, else: accepted}", classes="[accepted, rejected]")
    assert verdict(model, "acceptance never falls as x rises").holds
    assert not verdict(model, "rejection never falls as x rises").holds


@pytest.mark.parametrize(
    ("word", "column"),
    [("sex", "Sex_female"), ("age", "applicantAgeYears"), ("性别", "申请人性别_女")],
)
def test_never_uses_is_not_proven_of_a_name_within_a_column(word, column):
    model = spec(f"{{{column} <= 0.5: a, else: b}}", f"{column}: {{type: number}}")
    with pytest.raises(treespec.TreespecError, match=f"Did you mean '{column}'"):
        verdict(model, f"never uses {word}")
    assert verdict(model, f'never uses "{word}"').holds and verdict(model, "never uses male").holds
