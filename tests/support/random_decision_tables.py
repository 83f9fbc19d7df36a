"""Seeded decision tables, with a plain first-match loop that knows nothing of treespec."""

import csv
import io
import itertools
import math
import operator
import random
from typing import NamedTuple

WORDS = ["home", "near", "far", "NA", "none", "abroad"]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class DecisionTable(NamedTuple):
    """Each row is its cells and its class. A cell is its text and a function of a value."""

    names: list
    rows: list
    n_thresholds: int

    def text(self):
        text = io.StringIO()
        cells = ([*(cell for cell, _ in own), label] for own, label in self.rows)
        csv.writer(text).writerows([[*self.names, "decision"], *cells])
        return text.getvalue()

    def winner(self, values):
        """The position of the first row that matches, or None."""
        for position, (cells, _) in enumerate(self.rows):
            if all(takes(value) for (_, takes), value in zip(cells, values, strict=True)):
                return position
        return None

    def decision(self, values):
        return None if (winner := self.winner(values)) is None else self.rows[winner][1]

    def edge_values(self):
        """For each column, on and beside every threshold, each word, a new one, and missing."""
        numbers = [
            near
            for n in range(self.n_thresholds)
            for near in (math.nextafter(n, -math.inf), float(n), math.nextafter(n, math.inf))
        ]
        return [[*(numbers if name[0] == "n" else [*WORDS, "new"]), None] for name in self.names]

    def edge_rows(self):
        return list(itertools.product(*self.edge_values()))


def random_decision_table(seed, n_rows, n_columns, filled=0.6, n_thresholds=4):
    """``filled`` is the share of the cells that test something."""
    rng = random.Random(seed)
    names = [f"{rng.choice('nc')}{position}" for position in range(n_columns)]

    def cell(name):
        if rng.random() > filled:
            return rng.choice(["", "-"]), lambda value: True
        if (style := rng.random()) < 0.05:
            return "missing", lambda value: value is None
        text, takes = _number_test(rng, n_thresholds) if name[0] == "n" else _word_test(rng)
        if style < 0.15:
            return f"{text} or missing", lambda value: value is None or takes(value)
        return text, lambda value: value is not None and takes(value)

    labels = ["green", "amber", "red"]
    rows = [([cell(name) for name in names], rng.choice(labels)) for _ in range(n_rows)]
    return DecisionTable(names, rows, n_thresholds)


def _number_test(rng, n_thresholds):
    low, high = sorted(rng.sample(range(n_thresholds), 2))
    if (style := rng.random()) < 0.55:
        sign, bound = rng.choice(list(COMPARISONS)), rng.choice([low, high])
        return f"{sign} {bound}", lambda x: COMPARISONS[sign](x, bound)
    if style < 0.85:
        opening, closing = rng.choice("[("), rng.choice("])")
        above, below = COMPARISONS[">=" if opening == "[" else ">"], COMPARISONS["<="]
        below = below if closing == "]" else COMPARISONS["<"]
        return f"{opening}{low}..{high}{closing}", lambda x: above(x, low) and below(x, high)
    return rng.choice(
        [
            (f"{low}", lambda x: x == low),
            (f"{low}, {high}", lambda x: x in (low, high)),
            (f"not {low}", lambda x: x != low),
            (f"< {low}, > {high}", lambda x: x < low or x > high),
            ("not missing", lambda x: True),
        ]
    )


def _word_test(rng):
    words = rng.sample(WORDS, rng.choice([1, 1, 2, 3]))
    if rng.random() < 0.25:
        return f"not ({', '.join(words)})" if words[
            1:
        ] else f"not {words[0]}", lambda x: x not in words
    return ", ".join(words), lambda x: x in words
