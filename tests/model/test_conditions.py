import math
import random

import numpy as np
import pytest

import treespec
from tests.support.conditions import either_side
from treespec.model import Feature
from treespec.model.parsing import parse_condition

FEATURES = {
    feature.name: feature
    for feature in [
        Feature("x"),
        Feature("f", "float32"),
        Feature("fixed acidity"),
        Feature("a <= b", "category", ("missing", "a, b", "<=50K", "two words", "007")),
        Feature("n", "category", (1, 2.5, 3)),
        Feature("b", "category", (False, True)),
    ]
}


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("x<=3.0", "x <= 3"),
        ("x < 21", "x < 21"),
        ("x >= 0", "x >= 0"),
        ("x > -0.0", "x > 0"),
        ("x <= 1e-5 or missing", "x <= 1e-05 or missing"),
        ("-1.5 <= x < 3", "-1.5 <= x < 3"),
        ("x <= 2.9999999999999996", "x < 3"),
        ("x < inf", "x < inf"),
        ("x <= -inf", "x <= -inf"),
        ("x <= inf", "x is not missing"),
        ("x > inf or missing", "x is missing"),
        ("-inf <= x <= 3", "x <= 3"),
        ("f <= 2.449999988079071", "f < 2.45"),
        ("f > 2.449999988079071", "f >= 2.45"),
        ("f < 0.7", "f < 0.7"),
        ("fixed acidity > 7", "fixed acidity > 7"),
        ('"a <= b" is "missing"', '"a <= b" is "missing"'),
        ('"a <= b" in [007,"a, b" , <=50K]', '"a <= b" in ["a, b", <=50K, 007]'),
        ('"a <= b" not in [two words] or missing', '"a <= b" is not two words or missing'),
        ("n in [3.0, 1]", "n in [1, 3]"),
        ("b is TRUE", "b is true"),
    ],
)
def test_canonical_spelling(typed, canonical):
    condition = parse_condition(typed, FEATURES)
    assert str(condition) == canonical
    assert parse_condition(canonical, FEATURES) == condition


def test_float32_cuts_agree_with_numpys_rounding_and_read_back():
    rng, feature, largest = random.Random(0), FEATURES["f"], float(np.finfo(np.float32).max)
    thresholds = [0.0, 1e-45, -1e-46, largest, -largest, 1e39, -1e39, 16777217.0, math.inf]
    thresholds += [rng.gauss(0, 1) * 10 ** rng.randint(-44, 38) for _ in range(400)]
    with np.errstate(over="ignore"):
        thresholds += [float(np.float32(threshold)) for threshold in thresholds]
        for threshold in thresholds:
            for inclusive in (True, False):
                low, high = either_side(feature, threshold, inclusive)
                for x in (low.last, high.first, threshold) if high.takes_values else [threshold]:
                    rounded = float(np.float32(x))
                    expected = rounded <= threshold if inclusive else rounded < threshold
                    assert (low.takes(x), high.takes(x)) == (expected, not expected)
                if low.takes_values:
                    assert parse_condition(str(low), FEATURES) == low


def test_what_no_branch_takes_goes_where_missing_goes_or_nowhere():
    def predictions(branches):
        head = "treespec: 1\nfeatures: {c: {type: category, values: [a, b]}}\n"
        model = treespec.loads(f"{head}tree: {{{branches}}}")
        return [model.predict({"c": value}) for value in ("a", "b", "new", None)]

    assert predictions("c is a: 1, c is b: 2") == [1, 2, None, None]
    assert predictions("c is a or missing: 1, c is b: 2") == [1, 2, 1, 1]
    assert predictions("c is a or missing: 1, c is not a: 2") == [1, 2, 2, 1]
    assert predictions("c is a: 1, c is not a: 2") == [1, 2, 2, None]
    assert predictions("c is a: 1, else: 2") == [1, 2, 2, 2]
    assert predictions("c is missing: 1, else: 2") == [2, 2, 2, 1]
