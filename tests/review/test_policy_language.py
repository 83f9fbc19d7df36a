"""``or``, brackets, bounds on a probability, and the decision alone."""

import pytest

import treespec
from tests.review.material import spec
from tests.support.paths import ROOT

APPROVAL = ROOT / "examples" / "approval.yaml"
COUNTED = "{x <= 1: {predict: a, counts: [93, 7]}, else: {predict: a, counts: [3, 1]}}"


def verdict(model, statement):
    return treespec.check(model, [statement]).verdicts[0]


@pytest.mark.parametrize(
    ("conditions", "regions"),
    [
        ("x < 1 or y < 2", ["x < 1", "y < 2"]),
        ("x < 1 OR y < 2 or missing", ["x < 1", "y < 2 or missing"]),
        ("x < 1 or missing and y < 2", ["x < 1 or missing and y < 2"]),
        ("(x < 1 or missing) and y < 2", ["x < 1 or missing and y < 2"]),
        ("x < 1 or missing or y is missing", ["x < 1 or missing", "y is missing"]),
        ("( x < 1 or x > 5 ) and y < 2", ["x < 1 and y < 2", "x > 5 and y < 2"]),
        ("x < 1 or ((x > 5) and y < 2)", ["x < 1", "x > 5 and y < 2"]),
        ("(x < 1 or y < 2) and x > 3", ["y < 2 and x > 3"]),
        ("x < 1 or missing > 3", ["x < 1", '"missing" > 3']),
        ("(pay is card (auto) or x < 1)", ["pay is card (auto)", "x < 1"]),
        ("pay is cash or cheque or x < 1", ['pay is "cash or cheque"', "x < 1"]),
        ("(kg) net < 1 or x < 1", ["(kg) net < 1", "x < 1"]),
        ("gender is f or x < 1", ["gender is f", "x < 1"]),
        ("gender is f or gender is m", ["gender is f", "gender is m"]),
        ("gender is not f and gender is m", ["gender is m"]),
    ],
)
def test_conditions(conditions, regions):
    numbers = ", ".join(f"{name}: {{type: number}}" for name in ("x", "y", "missing", "(kg) net"))
    model = spec("a", numbers + ", pay: {type: category, values: [card (auto), cash or cheque]}")
    assert [*map(str, verdict(model, f"when {conditions}, predict a").statement.regions)] == regions


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("when age < 1 or age > 5 and income < 2, predict no", "Add brackets"),
        ("when (age < 1 or age > 5, predict no", "never closed"),
        ("when (age < 1 or income > 5) or missing, predict no", "inside the bracket"),
        ("when housing is own or rent, predict no", "'rent' is not a condition"),
        ("when housing is own or rent or z < 1, predict no", "'rent' is not a condition"),
        ("when " + "(" * 50 + "age < 1" + ")" * 50 + ", predict no", "20 deep"),
        (
            "when " + " and ".join(f"(p{n} < 1 or q{n} < 1)" for n in range(9)) + ", predict no",
            "256",
        ),
        ("probability of yes is at most 20", "not a probability"),
        ("probability of yes is between 0.5 and 0.2", "no probability"),
        ("probability of maybe is at most 0.2", "not one of the classes"),
    ],
)
def test_what_is_unclear_is_refused(statement, message):
    with pytest.raises(treespec.TreespecError, match=message):
        verdict(APPROVAL, statement)


@pytest.mark.parametrize(
    ("statement", "holds"),
    [
        ("probability of b is at least 7%", True),
        ("probability of b is above 7%", False),
        ("the probability of b is between 0.07 and 25%.", True),
        ("probability of b < 0.25", False),
        ("when x <= 1, probability of b is at most 0.07", True),
        ("when x <= 1 or y < 0, probability of b is at most 0.07", False),
        ("the decision never uses x", True),
        ("never uses x", False),
        ("when x < 0 or y < 0, the decision never uses x or y", True),
    ],
)
def test_probabilities_and_decisions(statement, holds):
    assert verdict(spec(COUNTED, classes="[a, b]"), statement).holds is holds


def test_a_broken_bound_shows_the_probability():
    report = treespec.check(spec(COUNTED, classes="[a, b]"), ["probability of b is at most 20%"])
    assert "gets a (a 75%, b 25%)\n" in str(report)


def test_two_rows_may_meet_different_alternatives():
    model = spec("{x <= 1: b, else: a}")
    assert verdict(model, "when x < 0 or x < 1, b never falls as x rises").holds
    found = verdict(model, "when x < 0 or x > 5, b never falls as x rises")
    assert [trial.row["x"] for trial in found.counterexample] == [-1, 6]
    assert verdict(model, "when (x < 0 and y < 0) or (x > 5 and y > 0), never uses x").holds
