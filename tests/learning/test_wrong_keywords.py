"""Whatever is passed for a keyword, learning works or raises a TreespecError."""

import inspect
import random
from functools import cache

import numpy as np
import pytest

import treespec
from tests.support.random_tables import mixed_table

VALUES = [
    *[None, True, False, 0, 1, 2, 7, -1, 2**70, 0.3, 1.0, 2.5, 1e308, np.nan, np.inf],
    *[np.int8(3), np.float32(0.25), np.bool_(True), 1j, b"few"],
    *["", "%", "5%", "nan%", "3", "none", "cv", "balanced", "id3", "c4.5", "gini", "auc", "mae"],
    *["regression", "classification", "few", "colour", "y"],
    *[[], [1, 2], ["few"], [None], [["few"]], ("colour", "flag"), {"few"}, range(3)],
    *[np.arange(40), np.ones((40, 2)), np.array(["few", "flag"]), ["a"] * 40],
    *[{}, {0: 2}, {0: 0, 1: 0}, {1: "x"}, {None: 1}, {"colour": "sorted"}, {"few": [None]}],
    *[{"colour": 3}, {"colour": []}, {"max_depth": [1, None]}, {"bins": [[2]]}, {"prune": "cv"}],
]
X, y = mixed_table(0, 40)


def keywords_of(function):
    parameters = inspect.signature(function).parameters.values()
    names = [own.name for own in parameters if own.kind == own.KEYWORD_ONLY]
    return [name for name in names if name not in ("target", "progress")]


@cache
def teacher():
    return treespec.fit(X, y, prune="none")


def distill(**keywords):
    return treespec.distill(teacher(), X, **keywords)


def fit_report(**keywords):
    return str(treespec.fit_report(X, y, **keywords))


def tune(**keywords):
    return str(treespec.tune(X, y, **{"grid": {"max_leaves": [2, 3]}, "threads": 1} | keywords))


CALLS = {
    "fit": (lambda **keywords: treespec.fit(X, y, **keywords), keywords_of(treespec.fit)),
    "fit_report": (fit_report, [*keywords_of(treespec.fit), "pruning_path"]),
    "tune": (tune, [*keywords_of(treespec.tune), "algorithm", "prune", "task", "group"]),
    "distill": (distill, keywords_of(treespec.distill)),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("n_seeds", [200, pytest.param(2000, marks=pytest.mark.slow)])
def test_any_value_works_or_is_refused(name, n_seeds):
    call, names = CALLS[name]
    n_refused = 0
    for seed in range(n_seeds):
        rng = random.Random(seed)
        keywords = {key: rng.choice(VALUES) for key in rng.sample(names, rng.randint(1, 2))}
        try:
            call(**keywords)
        except treespec.TreespecError:
            n_refused += 1
        except Exception as error:
            error.add_note(f"keywords: {keywords}")
            raise
    assert 0 < n_refused < n_seeds
