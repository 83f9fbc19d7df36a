"""Seeded random models with awkward names, and rows that probe their edges."""

import math
import random
from dataclasses import replace

import numpy as np

from tests.support.conditions import either_side
from treespec.model import (
    ClassLeaf,
    Combine,
    Feature,
    Model,
    NoPrediction,
    ScoreLeaf,
    Split,
    Tree,
    ValueLeaf,
)
from treespec.model.calibration import PiecewiseCalibration, SigmoidCalibration
from treespec.model.conditions import Interval, among, anything, only_missing

AWKWARD = [
    *("age", "Age", "fixed acidity", "a.b", "a_b", "a-b", "R&D", "<b>", "09:30", "<=50K", "[x]"),
    *('size 5"', "it's", "a: b", "a #b", "two\nlines", "tab\there", "back\\slash", "ends\\"),
    *("missing", "else", "is", "not a", "x or missing", "a in [b]", "a <= b", "a, b", "predict"),
    *("年龄", "有 工作", "naïve", "🌳", "\u2028", "\x85", "\ufeffa", " padded ", "", "\x7f"),
    *("no", "y", "null", "~", "True", "1e3", "09", "3", "-1", "inf", "2001-01-01", "1_000", "="),
    *("class", "row", "if", "*/", "/*", "--", "//", "{{ x }}", "${x}", "%s", "??/", "'''", '"""'),
    *("=1+1", "- a", "? a", "*a", "&a", "!a", "x" * 2000, "长" * 400),
]
PLAIN = ["age", "income", "housing", "job", "city", "score", "debt", "plan", "own", "rent", "free"]
THRESHOLDS = [
    0,
    1,
    -1,
    0.1,
    0.7,
    2.45,
    21,
    42000,
    1e-5,
    1e-6,
    0.459869,
    1 / 3,
    1e22,
    -3.5,
    16777217,
]
KINDS = [
    *("tree", "regression", "forest", "vote", "regression forest"),
    *("binary", "multiclass", "vector", "boosted regression"),
]


def random_model(seed, kind="tree", awkward=True, depth=4, n_trees=4):
    """A model of one of ``KINDS`` that uses every form of feature, condition and leaf."""
    rng = random.Random(f"{seed} {kind}")
    words = AWKWARD if awkward else PLAIN
    features = [_feature(rng, name, words) for name in rng.sample(words, rng.randint(1, 5))]
    classes = None
    if "regression" not in kind:
        classes = _values(rng, words, 2 if kind == "binary" else rng.randint(2, 4))
    combine = _combine(rng, kind, classes)
    outputs = [None] * (n_trees if combine else 1)
    if kind == "multiclass":
        outputs = list(classes) * 2
    trees = [
        random_tree(rng, features, lambda: _leaf(rng, kind, classes, words), depth, output)
        for output in outputs
    ]
    note = rng.choice([None, rng.choice(words)])
    return Model(trees, features, classes, rng.choice(words), combine, note=note)


def random_format_2_model(seed, kind="tree", **options):
    """As ``random_model``, with all that format 2 added."""
    model, rng = random_model(seed, kind, **options), random.Random(f"{seed} {kind} format 2")
    features = {name: _with_format_2_keys(rng, f) for name, f in model.features.items()}

    def changed(node):
        if isinstance(node, Split):
            feature = features[node.feature.name]
            return Split(tuple(c._replace(feature=feature) for c in node.conditions), node.children)
        if rng.random() < 0.1 / len(model.trees):
            return NoPrediction(rng.choice([None, 7]), note=rng.choice([None, "ask a person"]))
        return node._replace(weight=rng.choice([None, 3.0, 0.25, 1e-7]))

    trees = [Tree(tuple(map(changed, tree.nodes)), tree.output) for tree in model.trees]
    combine = model.combine
    is_two_class = kind in ("binary", "forest", "vote") and len(model.classes) == 2
    if is_two_class and combine.link != "step" and rng.random() < 0.7:
        calibration = rng.choice(
            [
                SigmoidCalibration(rng.uniform(0.5, 4), rng.uniform(-1, 1)),
                PiecewiseCalibration((-0.5, 0.25, 0.5, 0.9), (0.0, 0.3, 0.3, 0.95)),
            ]
        )
        link = rng.choice([combine.link, "identity"]) if combine.method == "sum" else combine.link
        if isinstance(calibration, SigmoidCalibration) and calibration.intercept > -0.3:
            calibration = replace(calibration, log_odds=True)
        combine = replace(combine, link=link, calibration=calibration, threshold=0.4)
    elif kind in ("forest", "vote") and is_two_class and rng.random() < 0.6:
        combine = replace(combine, threshold=0.25)
    elif kind == "vote" and rng.random() < 0.7:
        combine = replace(combine, ties="earliest")
    elif kind == "boosted regression" and combine.link == "exp":
        combine = replace(combine, link="expm1")
    return Model(trees, features, model.classes, model.target, combine, note=model.note)


def close_vote(n_trees, n_classes):
    """A model with ``ties: earliest``, and rows on most of which some classes tie. The other
    classes get the first votes, so that a late tree settles the tie."""
    rng, classes = random.Random(f"{n_trees} {n_classes}"), list("abcdefgh"[:n_classes])
    x = Feature("x", "category", tuple(range(12)))
    ballots = []
    for _ in x.values:
        order = rng.sample(classes, n_classes)
        votes = [order[position % n_classes] for position in range(n_trees)]
        rng.shuffle(votes)
        ballots.append(sorted(votes, key=lambda label: label in order[:2]))
    trees = [
        Tree.build([(among(x, [v]), ClassLeaf(ballots[v][t])) for v in x.values], lambda node: node)
        for t in range(n_trees)
    ]
    model = Model(trees, [x], classes, combine=Combine("vote", ties="earliest"))
    return model, [{"x": value} for value in (*x.values, None)]


def _with_format_2_keys(rng, feature):
    required = rng.random() < 0.15
    if feature.is_category:
        ordered, listed_only = rng.random() < 0.5, rng.random() < 0.15
        return replace(feature, required=required, ordered=ordered, listed_only=listed_only)
    allowed = rng.choice([None] * 6 + [(-3.5, 42000), (0.1, math.inf)])
    return replace(feature, required=required, range=allowed)


def random_tree(rng, features, make_leaf, depth, output=None):
    def expand(level):
        if level == depth or rng.random() < 0.08 * level + 0.02:
            return make_leaf()
        return [(condition, level + 1) for condition in _conditions(rng, rng.choice(features))]

    return Tree.build(0, expand, output)


def deep_model(depth=450):
    """A chain that alternates two features, so that its splits cannot merge."""
    features = [Feature("x"), Feature("y")]

    def expand(handle):
        level, is_leaf = handle
        if is_leaf or level == depth:
            return ClassLeaf("abc"[level % 3], tuple(3 if level % 3 == k else 1 for k in range(3)))
        low, high = either_side(features[level % 2], level, missing="low")
        return [(low, (level, True)), (high, (level + 1, False))]

    return Model(Tree.build((0, False), expand), features, list("abc"), "label")


def random_rows(model, seed, count=200):
    """Rows as dicts: on and beside thresholds, missing, and with unlisted values."""
    rng = random.Random(seed)
    pools = {name: probes(model, feature) for name, feature in model.features.items()}
    return [
        {name: None if rng.random() < 0.08 else rng.choice(pool) for name, pool in pools.items()}
        for _ in range(count)
    ]


def probes(model, feature):
    """Values of a feature that between them take every branch of the model that tests it."""
    if feature.is_category:
        unlisted = {"text": ["never seen"], "number": [987.5], "boolean": [False, True]}
        return list(dict.fromkeys([*feature.values, *unlisted[feature.kind]]))
    marks = {0.0, *(feature.missing_range or ()), *(feature.range or ())}
    for tree in model.trees:
        for _, split in tree.splits():
            if split.feature == feature:
                for condition in split.conditions:
                    marks |= {condition.last, (condition.high or (0.0,))[0]}
    with np.errstate(over="ignore"):
        near = [
            float(np.nextafter(width(mark), width(towards)))
            for mark in marks
            for width in (np.float64, np.float32)
            for towards in (-math.inf, math.inf)
        ]
    return sorted({*marks, *near, -math.inf, math.inf})


def _values(rng, words, count):
    style = rng.random()
    if style < 0.12 and count == 2:
        return (False, True)
    return tuple(rng.sample([10, 20, -1, 0, 1, 2.5, 1e-7] if style < 0.3 else words, count))


def _feature(rng, name, words):
    extras = {"seen_missing": rng.random() < 0.5, "note": rng.choice([None, None, *words[:3]])}
    if rng.random() < 0.45:
        return Feature(name, "category", _values(rng, words, rng.randint(2, 6)), **extras)
    missing_range = rng.choice([None] * 5 + [(-999, -999), (-1e-35, 1e-35)])
    return Feature(name, rng.choice(["number", "float32"]), missing_range=missing_range, **extras)


def _conditions(rng, feature):
    if rng.random() < 0.05:
        return [anything(feature).with_missing(False), only_missing(feature)]
    conditions = (_groups if feature.is_category else _intervals)(rng, feature)
    style = rng.random()
    if style < 0.1:
        conditions.append(only_missing(feature))
    elif style < 0.93:
        taker = rng.randrange(len(conditions))
        conditions[taker] = conditions[taker].with_missing()
    rng.shuffle(conditions)
    return conditions


def _intervals(rng, feature):
    pool = [*THRESHOLDS, rng.uniform(-50, 50), round(rng.uniform(-50, 50), 1)]
    pieces, rest = [], Interval(feature)
    for threshold in sorted(rng.sample(pool, rng.choice([1, 1, 1, 2, 3]))):
        low, high = either_side(feature, float(threshold), inclusive=rng.random() < 0.6)
        pieces.append(rest.intersect(low))
        rest = rest.intersect(high)
    return [piece for piece in [*pieces, rest] if piece.takes_values]


def _groups(rng, feature):
    values = rng.sample(feature.values, len(feature.values))
    count = rng.randint(2, min(3, len(values)))
    groups = [among(feature, values[start::count]) for start in range(count)]
    if rng.random() < 0.5:
        groups[0] = groups[0]._replace(unlisted=True)
    return groups


def _combine(rng, kind, classes):
    if kind in ("tree", "regression"):
        return None
    ties = rng.choice(["first", "last"])
    if kind in ("forest", "vote", "regression forest"):
        return Combine("vote" if kind == "vote" else "mean", ties=ties)
    link = {
        "binary": rng.choice(["sigmoid", "sigmoid", "step"]),
        "multiclass": rng.choice(["softmax", "sigmoid"]),
        "vector": "softmax",
        "boosted regression": rng.choice(["identity", "exp", "sigmoid", "signed_square"]),
    }[kind]
    threshold = rng.choice([0.5, 0.3]) if (kind, link) == ("binary", "sigmoid") else 0.5
    scale = rng.choice([1, 1, 2, 0.7])
    if link != "identity" and rng.random() < 0.2:
        return Combine("mean", (), link, scale, ties, threshold)
    width = len(classes) if kind in ("multiclass", "vector") else 1
    return Combine("sum", tuple(_score(rng) for _ in range(width)), link, scale, ties, threshold)


def _score(rng):
    return rng.choice([rng.uniform(-1, 1), rng.randint(-2, 2) / 4])


def _leaf(rng, kind, classes, words):
    note = rng.choice(words) if rng.random() < 0.05 else None
    rows = rng.choice([None, rng.randint(0, 99)])
    if kind in ("regression", "regression forest"):
        return ValueLeaf(rng.choice([_score(rng), 1e-5, 3.0, 1e22]), rows, note=note)
    if kind not in ("tree", "forest", "vote"):
        width = len(classes) if kind == "vector" else 1
        return ScoreLeaf(tuple(_score(rng) for _ in range(width)), rows, note=note)
    counts = tuple(rng.randint(0, 9) for _ in classes)
    shares = tuple((count + 1) / (sum(counts) + len(counts)) for count in counts)
    label = rng.choice(classes)
    return rng.choice(
        [
            ClassLeaf(label, counts, note=note),
            ClassLeaf(label, counts, note=note),
            ClassLeaf(label, tuple(count * 0.37 for count in counts), rows=sum(counts)),
            ClassLeaf(label, proba=shares, rows=rows),
            ClassLeaf(label),
        ]
    )
