"""ID3 and C4.5 on generated tables, against plain implementations of their published rules.

A tree is compared as nested data: a leaf is its class, and a split is its column's name with a list
of subtrees, in the order of the sorted values or from the low side up.
"""

import math
from collections import Counter
from statistics import NormalDist, mean

import numpy as np
import pandas as pd
import pytest

import treespec
from treespec.model import Split


def entropy(counts):
    return -sum(n / sum(counts) * math.log2(n / sum(counts)) for n in counts if n)


def class_counts(rows):
    return Counter(row["y"] for row in rows)


def majority(rows):
    counts = class_counts(rows)
    return max(sorted(counts), key=counts.get)


def gain(rows, parts):
    after = sum(len(part) * entropy(class_counts(part).values()) for part in parts)
    return round(entropy(class_counts(rows).values()) - after / len(rows), 10)


def by_value(rows, name, values):
    return [[row for row in rows if row[name] == value] for value in values[name]]


def id3(rows, values, parent=None):
    if not rows:
        return majority(parent)
    splits = {name: by_value(rows, name, values) for name in values}
    splits = {name: parts for name, parts in splits.items() if max(map(len, parts)) < len(rows)}
    if len(class_counts(rows)) == 1 or not splits:
        return majority(rows)
    name = max(splits, key=lambda name: gain(rows, splits[name]))
    return name, [id3(part, values, rows) for part in splits[name]]


def c45_split(rows, name, values, n_classes):
    """The column's gain and its parts, or None if it may not split."""
    if values[name] is not None:
        parts = by_value(rows, name, values)
        return (gain(rows, parts), parts) if sum(len(part) >= 2 for part in parts) >= 2 else None
    rows = sorted(rows, key=lambda row: row[name])
    side = max(2, min(25, math.ceil(len(rows) / (10 * n_classes))))
    cuts = [i for i in range(side, len(rows) - side + 1) if rows[i - 1][name] < rows[i][name]]
    if not cuts:
        return None
    parts = max(([rows[:cut], rows[cut:]] for cut in cuts), key=lambda parts: gain(rows, parts))
    penalised = gain(rows, parts) - math.log2(len(cuts)) / len(rows)
    return (penalised, parts) if penalised > 0 else None


def upper_errors(n, errors):
    """The upper limit, at confidence 0.25, of the errors of a leaf with n rows."""
    if errors == 0:
        return n * (1 - 0.25 ** (1 / n))
    z, rate = NormalDist().inv_cdf(0.75), (errors + 0.5) / n
    spread = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
    return n * (rate + z * z / (2 * n) + spread) / (1 + z * z / n)


def c45(rows, values, n_classes, prunes, parent=None):
    """The tree, and its expected errors."""
    if not rows:
        return majority(parent), 0
    errors = len(rows) - max(class_counts(rows).values())
    leaf = majority(rows), upper_errors(len(rows), errors)
    splits = {name: c45_split(rows, name, values, n_classes) for name in values}
    splits = {name: split for name, split in splits.items() if split}
    if not errors or not splits:
        return leaf
    average = mean(own for own, _ in splits.values())
    ratios = {
        name: round(own / entropy(list(map(len, parts))), 9)
        for name, (own, parts) in splits.items()
        if own >= average - 0.001
    }
    name = max(ratios, key=ratios.get)
    subtrees = [c45(part, values, n_classes, prunes, rows) for part in splits[name][1]]
    expected = sum(own for _, own in subtrees)
    if ratios[name] <= 0 or (prunes and leaf[1] <= expected + 0.1):
        return leaf
    return (name, [subtree for subtree, _ in subtrees]), expected


def nested(tree, index=0):
    node = tree.nodes[index]
    if not isinstance(node, Split):
        return node.predict
    return node.feature.name, [nested(tree, child) for child in node.children]


def table(seed, n_rows, has_numbers):
    """The frame, and each category's values (None for a number)."""
    rng = np.random.default_rng(seed)
    codes = {f"c{i}": rng.integers(size, size=n_rows) for i, size in enumerate((3, 2, 4, 3))}
    frame = pd.DataFrame({name: np.array(list("abcd"))[own] for name, own in codes.items()})
    values = {name: sorted(set(frame[name])) for name in frame}
    score = codes["c0"] + codes["c1"] * (codes["c2"] - 1.5) + rng.normal(size=n_rows) / 2
    if has_numbers:
        frame["many"], frame["few"] = rng.normal(size=n_rows), rng.integers(8, size=n_rows)
        values |= {"many": None, "few": None}
        score += frame["many"] + frame["few"] / 3
    labels = pd.qcut(score, 2 + seed % 2, labels=False)
    return frame.assign(y=np.array(["k", "l", "m"])[labels]), values


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6, 7])
def test_id3(seed):
    """So few rows give tied gains, which the first column wins, and branches with no rows."""
    frame, values = table(seed, 30, has_numbers=False)
    rows, model = frame.to_dict("records"), treespec.fit(frame, target="y", algorithm="id3")
    assert nested(model.tree) == id3(rows, values)
    assert any(leaf.n_rows == 0 for _, leaf in model.tree.leaves())
    gains = treespec.explain_fit(model, frame).query("node == 0")["gain"]
    assert list(gains) == pytest.approx([gain(rows, by_value(rows, c, values)) for c in values])


@pytest.mark.parametrize("has_numbers", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_c45(seed, has_numbers):
    frame, values = table(seed, 150, has_numbers)
    rows, n_classes = frame.to_dict("records"), frame["y"].nunique()
    whole, pruned = (
        nested(treespec.fit(frame, target="y", algorithm="c4.5", prune=prune).tree)
        for prune in ("none", "auto")
    )
    assert whole == c45(rows, values, n_classes, prunes=False)[0]
    assert pruned == c45(rows, values, n_classes, prunes=True)[0]
    assert pruned != whole
