"""Models and tables for the tests of pictures. None needs a learner."""

import random
from functools import cache

import pandas as pd

import treespec
from tests.support.conditions import either_side
from tests.support.paths import ROOT
from treespec.model import ClassLeaf, Combine, Feature, Model, ScoreLeaf, Tree

TITANIC = treespec.load(ROOT / "docs" / "titanic.yaml")
TRIAGE = treespec.loads("""treespec: 1
note: Agreed by the ward.
target: triage
classes: [green, Red, amber]
features:
  breathing: {type: category, values: [normal, none], note: Watch for ten seconds.}
  oxygen: {type: number}
  pain: {type: category, values: [mild, severe]}
tree:
  breathing is none: {predict: Red, note: Call the crash team.}
  else:
    oxygen < 90: {predict: Red, note: Give oxygen now.}
    else:
      pain is mild: green
      else: {predict: amber, note: See within 30 minutes.}
""")
NAMES = ["duration", "balance", "campaign", "age", "previous", "day"]
FEATURES = [Feature(name) for name in NAMES]


def _tree(rng, n_leaves, make_leaf):
    """Every leaf can be reached by numbers from 0 to 1000."""

    def expand(handle):
        size, ranges = handle
        if size == 1:
            return make_leaf()
        feature = max(rng.sample(FEATURES, 3), key=lambda f: ranges[f][1] - ranges[f][0])
        low, high = ranges[feature]
        cut, first = round((low + high) / 2, 2), rng.randint(1, size - 1)
        below, above = either_side(feature, cut, missing="low")
        return [
            (below, (first, ranges | {feature: (low, cut)})),
            (above, (size - first, ranges | {feature: (cut, high)})),
        ]

    return Tree.build((n_leaves, dict.fromkeys(FEATURES, (0, 1000))), expand)


@cache
def large_tree(n_leaves=356):
    rng = random.Random(0)

    def leaf():
        no, yes = rng.randint(1, 400), rng.randint(1, 400)
        return ClassLeaf("yes" if yes > no else "no", (no, yes))

    return Model(_tree(rng, n_leaves, leaf), FEATURES, ["no", "yes"], "subscribed")


@cache
def boosted(n_trees=30, has_weights=True):
    rng = random.Random(0)

    def leaf():
        weight = rng.uniform(1, 9)
        return ScoreLeaf((rng.gauss(0, 0.3),), weight=weight if has_weights else None)

    trees = [_tree(rng, 8, leaf) for _ in range(n_trees)]
    combine = Combine("sum", base=(-0.4732876980827539,), link="sigmoid")
    return Model(trees, FEATURES, ["no", "yes"], "subscribed", combine)


def customers(n_rows=400):
    """Rows for ``large_tree`` and ``boosted``."""
    rng = random.Random(1)
    rows = [{name: rng.uniform(0, 1000) for name in NAMES} for _ in range(n_rows)]
    return pd.DataFrame(rows).assign(subscribed=rng.choices(["no", "yes"], [3, 1], k=n_rows))


def passengers(n_rows=600):
    """Made-up rows for ``TITANIC``, with some in every leaf."""
    rng = random.Random(2)
    columns = {
        "sex": rng.choices(["female", "male"], k=n_rows),
        "ticket class": rng.choices(["first", "second", "third"], k=n_rows),
        "age": rng.choices([2, 5, 30, 50], k=n_rows),
        "siblings and spouses": rng.choices([0, 4], k=n_rows),
        "fare": rng.choices([8, 60], k=n_rows),
    }
    survives = [rng.random() < (0.6 if sex == "female" else 0.2) for sex in columns["sex"]]
    columns["Titanic passenger"] = ["survived" if lives else "died" for lives in survives]
    return pd.DataFrame(columns)
