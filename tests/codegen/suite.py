"""The models that every target must agree on, each with its edge rows."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.codegen.harness import Case
from tests.support import source_models
from tests.support.conditions import either_side
from tests.support.paths import LOANS, ROOT
from tests.support.random_models import (
    AWKWARD,
    KINDS,
    close_vote,
    deep_model,
    random_format_2_model,
    random_model,
    random_rows,
)
from treespec.model import (
    ClassLeaf,
    Combine,
    Feature,
    Model,
    NoPrediction,
    ScoreLeaf,
    Tree,
    ValueLeaf,
)
from treespec.model.calibration import PiecewiseCalibration, SigmoidCalibration
from treespec.model.conditions import among
from treespec.prediction.cases import edge_rows

APPROVAL_PATH = ROOT / "examples" / "approval.yaml"
APPROVAL = treespec.load(APPROVAL_PATH)
LARGE_CODES = f"""
treespec: 1
classes: [a, b]
features: {{code: {{type: category, values: [{2**60}, {2**60 + 1}]}}}}
tree: {{code is {2**60}: a, else: b}}
"""
HOSTILE = [
    *AWKWARD,
    *("/*/", "*/*", "??=", "a??/", "\\u000a", "\\u", "a\r\nb", "\x1a", "\u202e", "`", "a`b"),
    *("{% x %}", "{# x #}", "${env:HOME}", "$$", "</script>", "<!--", "@deprecated", "+build x"),
    *("'; DROP TABLE t; --", "# coding: ascii", "%", ":a", "?", "prediction_", "source_row"),
    *("score", "scores", "math", "x", "self", "type", "int", "None", "NaN", "errno", "linux"),
    *("constructor", "toString", "_", "a b", "A B", "ﬁ", "fi", "ß", "α", "İ", "возраст", "आयु"),
]
EXTREMES = [-1.7976931348623157e308, -5e-324, 0.0, 5e-324, 3.3e-301, 0.459869, 2.0**53 + 2, 1e300]

_SPECS = {
    "one leaf": "classes: [a, b]\nfeatures: {}\ntree: b",
    "one number": "features: {}\ntree: 2.5",
    "one class": """
classes: [only]
features: {x: {type: number}}
combine: {method: vote}
trees:
  - tree: {x <= 1: only, x > 1: only}
  - tree: only""",
    "labels 10 and 20, and infinite thresholds": """
classes: [10, 20]
features: {x: {type: number}, y: {type: float32}}
tree:
  x <= -inf: 10
  -inf < x < inf: {y < inf: 20, else: 10}
  x >= inf: 20
  x is missing: 10""",
    "a step for each class": """
classes: [a, b]
features: {x: {type: number}}
combine: {method: sum, link: step}
trees:
  - {output: a, tree: {x <= 0: {score: -1}, x > 0: {score: 2}}}
  - {output: b, tree: {score: 1}}""",
    "saturated sigmoid": """
classes: [false, true]
features: {x: {type: number}}
combine: {method: sum, link: sigmoid}
trees:
  - tree: {x <= 0: {score: -709}, x > 0: {score: 2000}}""",
    "saturated softmax, and a class that no tree feeds": """
classes: [a, b, c]
features: {x: {type: number}}
combine: {method: sum, base: [0, 1, 0], link: softmax}
trees:
  - {output: b, tree: {x <= 0: {score: -2000}, x > 0: {score: 2000}}}
  - {output: c, tree: {score: 0}}""",
}


# A spec as a person might write it: odd names, an ordered category, limits and a leaf with no
# prediction.
REFERRALS = treespec.loads("""
treespec: 2
target: Decision (final)
classes: [<=5%, "don't", 承認]
features:
  Debt / income %: {type: number, range: [0, 100]}
  class: {type: category, ordered: true, values: [A+, A, B, 'C"', '10'], required: true}
  país: {type: category, values: [Côte d'Ivoire, NA, '007'], listed_only: true}
  is new?: {type: category, values: [false, true]}
  2nd score: {type: float32, missing_range: [-999, -999]}
tree:
  class <= A:
    Debt / income % <= 35.5: {predict: 承認, counts: [1, 2, 30]}
    Debt / income % > 35.5: {predict: null, note: Refer to a person}
  A < class <= B:
    país is NA: {is new? is true: "don't", else: 承認}
    else: {2nd score < 0.7: <=5%, 2nd score >= 0.7: 承認, 2nd score is missing: "don't"}
  class > B: "don't"
""")


@cache
def quick():
    """A few of every kind, and just enough size that code is split into several functions."""
    sized = [deep(120), edge_case("600 leaves", balanced(600), 60)]
    random = [*randomised(1), *format_2(1)]
    return [*hand_written(), *random, *calibrated(), *tied(), *hostile(), guarded(8), *sized]


@cache
def thorough(seeds=6):
    """More seeds, models that were really trained, and large ones."""
    seen = {case.name for case in quick()}
    random = [
        case for case in [*randomised(seeds), *format_2(min(seeds, 4))] if case.name not in seen
    ]
    return [*trained(), *imported(), *random, guarded(), *large()]


# Runs a test on each of those two, as its argument ``suite_cases``.
each_suite = pytest.mark.parametrize(
    "suite_cases", [quick, pytest.param(thorough, marks=pytest.mark.slow)]
)


def edge_case(name, model, limit=None):
    return Case(name, model, edge_rows(model, limit) + random_rows(model, 0, 20))


@cache
def hand_written():
    models = {name: treespec.loads(f"treespec: 1\n{text}\n") for name, text in _SPECS.items()}
    models |= {"approval": APPROVAL, "referrals": REFERRALS}
    models["extreme cuts"] = ladder(Feature("x"), EXTREMES)
    normal = [cut for cut in EXTREMES if abs(cut) != 5e-324]
    models["extreme cuts, none subnormal"] = ladder(Feature("x"), normal)
    return [edge_case(name, model) for name, model in models.items()]


@cache
def trained():
    """Trees that fit grew, on a table with missing values and categories."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=["height", "weight", "noise"])
    table["colour"] = rng.choice(["red", "green", "blue", "grey"], len(table))
    amount = table["height"] * table["weight"] + table["colour"].isin(["red", "grey"])
    table = table.mask(rng.random(table.shape) < 0.05)
    grade = np.select([amount < 0, amount < 1], ["low", "middle"], "high")
    return [
        edge_case("loans", treespec.fit(LOANS, target="类别", algorithm="id3")),
        edge_case("grades", treespec.fit(table.assign(y=grade), target="y", max_depth=5)),
        edge_case("amounts", treespec.fit(table.assign(y=amount), target="y", max_depth=5)),
    ]


@cache
def imported():
    return [edge_case(name, source_models.imported(name), 300) for name in source_models.IMPORTED]


@cache
def randomised(seeds=6):
    return [
        edge_case(f"{kind} {seed}", random_model(seed, kind, depth=3, n_trees=3), 100)
        for seed in range(seeds)
        for kind in KINDS
    ]


@cache
def format_2(seeds=4):
    """Guards, leaves with no prediction, and calibration."""
    models = {
        f"format 2 {kind} {seed}": random_format_2_model(seed, kind, depth=3, n_trees=3)
        for seed in range(seeds)
        for kind in KINDS
    }
    nothing = Tree((NoPrediction(),))
    models["no class at all"] = Model(nothing, classes="ab")
    models["no number at all"] = Model(nothing)
    models["no vote at all"] = Model(nothing, classes="abc", combine=Combine("vote"))
    return [edge_case(name, model, 100) for name, model in models.items()]


@cache
def calibrated():
    """Scores on, beside and beyond each point of a calibration, and on its threshold."""
    steps = PiecewiseCalibration((-0.7, 0, 0.3, 0.6, 0.8, 0.9), (0.05, 0.1, 0.5, 0.5, 0.7, 1))
    scores = [-5, 0.1, 0.7, 5]
    scores += [float(np.nextafter(s, s + step)) for s in steps.scores if s for step in (-1, 0, 1)]
    combines = [
        Combine("sum", calibration=steps),
        Combine("sum", calibration=steps, ties="last"),
        Combine("sum", calibration=steps, threshold=0.6),
        Combine("sum", calibration=PiecewiseCalibration((0.2,), (0.5,)), ties="last"),
        Combine("sum", calibration=SigmoidCalibration(0.7, -0.7 * 0.3), ties="last"),
        Combine("sum", (0.1,), "sigmoid", 2, calibration=steps, threshold=0.55),
        Combine("mean", (), "sigmoid", 0.7, calibration=SigmoidCalibration(3, 0), threshold=0.8),
    ]
    x = Feature("x", "category", tuple(range(len(scores))))

    def case(combine, leaves):
        branches = [(among(x, [position]), leaf) for position, leaf in enumerate(leaves)]
        model = Model(Tree.build(branches, lambda node: node), [x], "ab", combine=combine)
        return Case(repr(combine), model, [{"x": value} for value in (*x.values, None)])

    leaves = [ClassLeaf(proba=(1 - p, p)) for p in np.clip(scores, 0, 1).tolist()]
    return [
        *(case(combine, [ScoreLeaf((score,)) for score in scores]) for combine in combines),
        case(Combine("mean", calibration=steps), leaves),
        case(Combine("mean", calibration=SigmoidCalibration(4, -1.5)), leaves),
        case(Combine("mean", calibration=SigmoidCalibration(0.1, -0.2, log_odds=True)), leaves),
    ]


@cache
def tied():
    """Votes that ``ties: earliest`` settles, and some that cannot tie."""
    sizes = [(2, 2), (3, 2), (8, 3), (14, 4)]
    cases = [Case(f"tied {size}", *close_vote(*size)) for size in sizes]
    deep = balanced(2**10).tree
    deep = deep.with_leaves(ClassLeaf("abc"[int(3 * leaf.predict)]) for _, leaf in deep.leaves())
    trees = [deep, Tree((ClassLeaf("a"),)), Tree((ClassLeaf("b"),))]
    model = Model(trees, classes="abc", combine=Combine("vote", ties="earliest"))
    return [*cases, edge_case("a deep tree settles the tie", model, 20)]


@cache
def guarded(n_features=600):
    """More guards than a tree may have levels, and rows that fail one of them or none."""
    kinds = [
        Feature("", range=(0, 1)),
        Feature("", required=True),
        Feature("", "category", ("a", "b"), listed_only=True),
        Feature("", "float32", range=(0, 1), required=True),
    ]
    features = [replace(kinds[number % 4], name=f"x{number}") for number in range(n_features)]
    low, high = either_side(features[0], 0.5, missing="low")
    tree = Tree.build([(low, ValueLeaf(1.0)), (high, ValueLeaf(2.0))], lambda node: node)
    plain = {feature.name: "a" if feature.is_category else 0.75 for feature in features}
    rows = [plain]
    for feature in features[:4] + features[-4:]:
        odd_values = (None, "c" if feature.is_category else 2.0)
        rows += [plain | {feature.name: value} for value in odd_values]
    return Case(f"{n_features} guards", Model(tree, features), rows)


@cache
def hostile():
    """Each awkward text as a column, a category, a class and a note, where a mix-up shows."""
    numbers = [Feature(name, note=name) for name in HOSTILE]

    def first_above_zero(position):
        if isinstance(position, ValueLeaf):
            return position
        if position == len(numbers):
            return ValueLeaf(-1.0)
        low, high = either_side(numbers[position], 0.0, missing="low")
        return [(low, position + 1), (high, ValueLeaf(float(position), note=HOSTILE[position]))]

    columns = Model(Tree.build(0, first_above_zero), numbers, note="\n".join(HOSTILE))
    lit = [dict.fromkeys(HOSTILE, 0.0) | {name: 1.0} for name in HOSTILE]
    word = Feature("word", "category", tuple(HOSTILE))
    branches = [(among(word, [value]), ClassLeaf(value)) for value in HOSTILE]
    echo = Tree.build(branches, lambda node: node)
    words = [{"word": value} for value in [*HOSTILE, "unlisted", None]]
    few = HOSTILE[:8] + HOSTILE[-8:]
    votes = [(among(word, [v]), ClassLeaf(few[n % len(few)])) for n, v in enumerate(HOSTILE[:20])]
    votes.append((among(word, HOSTILE[20:], missing=True), ClassLeaf(few[0])))
    voters = Model(Tree.build(votes, lambda node: node), [word], few, '"""\\', Combine("vote"))
    return [
        Case("columns", columns, lit),
        Case("values", Model(echo, [word], HOSTILE, "*/ --"), words, with_proba=False),
        Case("scored classes", voters, words),
    ]


@cache
def large():
    return [
        deep(450),
        edge_case("10,000 leaves", balanced(10_000), 300),
        boosted_stumps(1000),
        Case("a tie that tree 109 settles", *close_vote(182, 5)),
    ]


def deep(depth):
    rows = [{"x": float(level), "y": float(level)} for level in range(depth + 2)]
    return Case(f"depth {depth}", deep_model(depth), [*rows, {"x": None, "y": None}])


def ladder(feature, thresholds):
    def expand(step):
        if isinstance(step, ValueLeaf):
            return step
        if step == len(thresholds):
            return ValueLeaf(0.1)
        low, high = either_side(feature, thresholds[step])
        return [(low, ValueLeaf(thresholds[step])), (high, step + 1)]

    return Model(Tree.build(0, expand))


def balanced(n_leaves):
    """A full tree, which nests as deeply as its size allows whichever side goes first."""
    rng, features = random.Random(0), [Feature(f"x{level}") for level in range(14)]

    def expand(handle):
        level, size = handle
        if size == 1:
            return ValueLeaf(rng.random())
        low, high = either_side(features[level], rng.random(), missing=rng.choice(["low", "high"]))
        return [(low, (level + 1, size // 2)), (high, (level + 1, size - size // 2))]

    return Model(Tree.build((0, n_leaves), expand), features)


@cache
def boosted_stumps(n_trees):
    rng, features = random.Random(0), [Feature("x"), Feature("y", "float32")]

    def stump():
        sides = either_side(rng.choice(features), rng.random(), missing="high")
        branches = [(side, ScoreLeaf((rng.uniform(-0.1, 0.1),))) for side in sides]
        return Tree.build(branches, lambda node: node)

    trees = [stump() for _ in range(n_trees)]
    model = Model(trees, features, ["no", "yes"], combine=Combine("sum", (0.1,), "sigmoid"))
    return edge_case(f"{n_trees} trees", model, 60)
