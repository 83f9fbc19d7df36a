"""Random tables and policies, and a judge of both that knows nothing of treespec's proofs."""

import itertools
import operator
from typing import NamedTuple

import numpy as np
import pandas as pd

from treespec.model.traversal import branches_of, cuts_of

GRADES, CITIES = list("ABCD"), ["north", "south", "west"]
AXES = ("age", "income", "grade", "city")
CLASSES = {"two": ["no", "yes"], "three": ["high", "low", "mid"], "stars": [1, 2, 3]}
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def random_table(rng, task, n_rows=160):
    """The target, y, rises and falls with the features in ways that no policy was made for."""
    age, income = rng.integers(0, 7, n_rows).astype(float), rng.uniform(0, 6, n_rows).round(2)
    grade, city = rng.integers(0, 4, n_rows), rng.integers(0, 3, n_rows)
    grade[:4], city[:3] = range(4), range(3)
    score = rng.normal(size=7)[age.astype(int)] + np.sin(income * rng.uniform(0.3, 2))
    score += rng.normal(size=(4, 3))[grade, city] + rng.normal(0, 0.5, n_rows)
    table = pd.DataFrame(
        {
            "age": age,
            "income": income,
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "city": np.array(CITIES, object)[city],
        }
    )
    for name in AXES:
        if rng.random() < 0.3:
            table.loc[4:, name] = table.loc[4:, name].mask(rng.random(n_rows - 4) < 0.15)
    if task == "number":
        return table.assign(y=score.round(2))
    labels = CLASSES[task]
    edges = np.quantile(score, np.sort(rng.uniform(0.15, 0.85, len(labels) - 1)))
    codes = edges.searchsorted(score)
    codes[: len(labels)] = range(len(labels))
    return table.assign(y=np.array(labels)[codes])


class Rule(NamedTuple):
    """A statement, and what it means.

    Attributes:
        scope: Alternatives, each a list of (feature, test of one value).
        kind: "labels", "range", "rises", "falls", "unused" or "decision".
        subject: The allowed labels; or what is measured: None for the prediction itself, or a
            pair of "class" or "probability" with a label.
        detail: The least and most of a range, or else a feature.
    """

    text: str
    scope: list
    kind: str
    subject: object
    detail: object


def random_policy(rng, task):
    return [_random_rule(rng, task) for _ in range(rng.integers(1, 5))]


def _pick(rng, choices):
    return choices[rng.integers(len(choices))]


def _random_condition(rng, name):
    if rng.random() < 0.08:
        return f"{name} is missing", lambda value: value is None
    or_missing = rng.random() < 0.25
    sign, cut = _pick(rng, list(_SIGNS)), int(rng.integers(0, 8))
    if name in ("age", "income") and rng.random() < 0.2:
        text, test = f"{cut - 3} < {name} <= {cut}", lambda value: cut - 3 < value <= cut
    elif name in ("age", "income"):
        text, test = f"{name} {sign} {cut}", lambda value: _SIGNS[sign](value, cut)
    elif name == "grade" and rng.random() < 0.6:
        grade = _pick(rng, GRADES[1:3])
        text = f"grade {sign} {grade}"
        test = lambda value: value in GRADES and _SIGNS[sign](value, grade)  # noqa: E731
    else:
        named = sorted(rng.permutation(GRADES if name == "grade" else CITIES)[: 1 + cut % 2])
        is_negated = rng.random() < 0.3
        text = f"{name} {'not ' * is_negated}in [{', '.join(named)}]"
        test = lambda value: (value in named) != is_negated  # noqa: E731
    text += " or missing" * or_missing
    return text, lambda value: or_missing if value is None else test(value)


def _random_rule(rng, task):
    label = None if task == "number" else _pick(rng, CLASSES[task])
    kind = _pick(rng, ["bound", "bound", "monotone", "monotone", "monotone", "unused"])
    if kind == "monotone":
        name, kind = _pick(rng, AXES[:3]), _pick(rng, ["rises", "falls"])
        subject = label and (_pick(rng, ["class", "probability"]), label)
        subject = None if task == "stars" and rng.random() < 0.4 else subject
        words = "y" if subject is None else f"{'probability of ' * (subject[0] != 'class')}{label}"
        text = f"{words} never {'falls' if kind == 'rises' else 'rises'} as {name} rises"
        claim = text, kind, subject, name
    elif kind == "unused":
        name, kind = _pick(rng, AXES), _pick(rng, ["unused", "decision"])
        claim = f"{'the decision ' * (kind == 'decision')}never uses {name}", kind, None, name
    elif label is None or rng.random() < 0.3:
        end = round(rng.normal(), 1) if label is None else round(rng.uniform(0.1, 0.9), 1)
        side = _pick(rng, ["least", "most"])
        words = "predict" if label is None else f"probability of {label} is"
        span = (end, np.inf) if side == "least" else (-np.inf, end)
        claim = f"{words} at {side} {end}", "range", label and ("probability", label), span
    else:
        others = [other for other in CLASSES[task] if other != label]
        claim = _pick(
            rng,
            [
                (f"predict {label}", "labels", [label], None),
                (f"never predict {label}", "labels", others, None),
                (f"predict one of [{', '.join(map(str, others))}]", "labels", others, None),
            ],
        )
    if rng.random() < (0.1 if claim[1] in ("labels", "range") else 0.6):
        return Rule(claim[0], [[]], *claim[1:])
    scope, texts = [], []
    for _ in range(1 + (rng.random() < 0.25)):
        names = rng.permutation(AXES)[: rng.integers(1, 3)]
        conditions = [_random_condition(rng, name) for name in names]
        scope.append([(name, test) for name, (_, test) in zip(names, conditions, strict=True)])
        texts.append(" and ".join(text for text, _ in conditions))
    when = texts[0] if len(texts) == 1 else " or ".join(f"({text})" for text in texts)
    return Rule(f"when {when}, {claim[0]}", scope, *claim[1:])


class Grid:
    """Rows on, between and beyond all the thresholds of any rule and of one model."""

    def __init__(self, model=None):
        cuts = cuts_of([branches_of(model.tree)]) if model else {}
        self.values = {"grade": [*GRADES, "Z", None], "city": [*CITIES, "east", None]}
        for name in ("age", "income"):
            points = np.unique([*range(-3, 8), *np.round(cuts.get(name, []), 6)])
            between = (points[:-1] + points[1:]) / 2
            self.values[name] = [*np.sort([-9, *points, *between, 99]).tolist(), None]
        self.shape = tuple(len(self.values[name]) for name in AXES)

    def rows(self):
        product = itertools.product(*(self.values[name] for name in AXES))
        return pd.DataFrame(product, columns=AXES)

    def within(self, rule):
        inside = np.zeros(self.shape, bool)
        for conditions in rule.scope:
            meets = np.ones(self.shape, bool)
            for name, test in conditions:
                along = np.moveaxis(meets, AXES.index(name), -1)
                along &= np.array([bool(test(value)) for value in self.values[name]])
            inside |= meets
        return inside

    def highest_before(self, rule, ranks, backwards=False):
        """For each row, the highest rank of a row that the rule says it must reach."""
        axis, inside = AXES.index(rule.detail), self.within(rule)
        if rule.kind in ("unused", "decision"):
            highest = np.where(inside, ranks, -np.inf).max(axis, keepdims=True)
            return np.where(inside, highest, -np.inf)
        np.moveaxis(inside, axis, 0)[-2 if rule.detail == "grade" else -1 :] = False
        turn = np.flip if (rule.kind == "falls") != backwards else lambda array, axis: array
        highest = np.maximum.accumulate(turn(np.where(inside, ranks, -np.inf), axis), axis)
        return np.where(inside, turn(highest, axis), -np.inf)


def broken_rules(model, rules):
    """The rules that the model's own predictions break, somewhere on its grid."""
    grid = Grid(model)
    rows = grid.rows()
    predictions, classes = np.asarray(model.predict(rows)).reshape(grid.shape), model.classes
    measures = {None: predictions}
    if classes is not None:
        probabilities = model.predict_proba(rows)
        assert np.allclose(probabilities.sum(axis=1), 1)
        for code, label in enumerate(classes):
            measures["class", label] = predictions == label
            measures["probability", label] = probabilities[:, code].reshape(grid.shape)

    def holds(rule):
        if rule.kind == "labels":
            return np.isin(predictions[grid.within(rule)], rule.subject).all()
        if rule.kind == "range":
            found = measures[rule.subject][grid.within(rule)]
            return ((rule.detail[0] <= found) & (found <= rule.detail[1])).all()
        subjects = [rule.subject]
        if rule.kind in ("unused", "decision") and classes is not None:
            kinds = ["class"] if rule.kind == "decision" else ["class", "probability"]
            subjects = itertools.product(kinds, classes)
        ranked = (measures[subject].astype(float) for subject in subjects)
        return all((grid.highest_before(rule, ranks) <= ranks).all() for ranks in ranked)

    return [rule.text for rule in rules if not holds(rule)]


def is_possible(rules, task):
    """Whether any function at all keeps the rules, for a regression or for two classes.

    The number, or the label and the probability of yes, start as low as the rules allow. They are
    raised wherever a rule demands it, and must end within their upper bounds.
    """
    grid = Grid()
    for measure in [None] if task == "number" else ["class", "probability"]:
        floor, ceiling = (-np.inf, np.inf) if task == "number" else (0.0, 1.0)
        least, most, links = np.full(grid.shape, floor), np.full(grid.shape, ceiling), []
        for rule in rules:
            own, label = rule.subject if isinstance(rule.subject, tuple) else (None, None)
            span = rule.detail
            if rule.kind == "labels":
                own, span = "class", [float(rule.subject == ["yes"])] * 2
            if rule.kind == "unused" or (rule.kind == "decision" and measure != "probability"):
                links.append((rule, False))
            elif own == measure and rule.kind in ("rises", "falls"):
                links.append((rule, label == "no"))
            elif own == measure and rule.kind in ("labels", "range"):
                low, high = np.round([1 - span[1], 1 - span[0]], 6) if label == "no" else span
                inside = grid.within(rule)
                least[inside], most[inside] = least[inside].clip(low), most[inside].clip(None, high)
        before = None
        while not np.array_equal(before, least):
            before = least
            for rule, backwards in links:
                least = np.maximum(least, grid.highest_before(rule, least, backwards))
        if (least > most).any():
            return False
    return True


def assert_counts_are_true(model, table):
    """Every leaf's counts, rows and mean are those of the table's rows that reach it."""
    leaves = model.apply(table)
    weights = table["w"].to_numpy() if "w" in table else np.ones(len(table))
    for number, (_, leaf) in enumerate(model.tree.leaves(), 1):
        own, outcomes = weights[leaves == number], table["y"].to_numpy()[leaves == number]
        assert leaf.n_rows == len(own)
        if model.classes is not None:
            assert np.allclose(leaf.counts, [own[outcomes == c].sum() for c in model.classes])
        elif len(own):
            stated = leaf.predict if leaf.mean is None else leaf.mean
            assert np.isclose(stated, np.average(outcomes, weights=own))
