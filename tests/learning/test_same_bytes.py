import os
import subprocess
import sys

import numpy as np
import pytest

import treespec
from tests.support.paths import LOANS, ROOT
from tests.support.random_tables import mixed_table
from treespec import jit

SETTINGS = [
    (2, {}),
    (0, {}),
    (0, {"weights": "w", "prune": "none"}),
    (3, {"weights": "w", "class_weight": "balanced", "criterion": "entropy"}),
    (3, {"algorithm": "id3", "bins": 5}),
    (3, {"algorithm": "c4.5"}),
    (4, {"max_leaves": 30, "prune": "none"}),
]


def table(n_rows, n_classes):
    X, y = mixed_table(5, n_rows, n_classes)
    return X.assign(y=y, w=np.random.default_rng(0).uniform(0.1, 2, n_rows))


@pytest.mark.parametrize(("n_classes", "settings"), SETTINGS)
@pytest.mark.parametrize("n_rows", [400, 42_000])
def test_row_order_and_threads_change_nothing(n_rows, n_classes, settings):
    frame = table(n_rows, n_classes)
    limit = {"min_samples_split": 40, "max_depth": 9} if n_rows > 400 else {}
    first, second = (
        treespec.dumps(treespec.fit(rows, target="y", threads=threads, **settings, **limit))
        for rows, threads in ((frame, 1), (frame.sample(frac=1, random_state=0), 3))
    )
    assert first == second


@pytest.mark.parametrize(("n_classes", "settings"), SETTINGS)
def test_plain_and_compiled_kernels_agree(n_classes, settings, monkeypatch):
    specs = []
    for steps in (np.inf, -1):
        monkeypatch.setattr(jit, "PLAIN_STEPS", steps)
        model = treespec.fit(table(110, n_classes), target="y", max_depth=4, **settings)
        specs.append(treespec.dumps(model))
    assert specs[0] == specs[1]


def test_the_hash_seed_changes_nothing_and_a_first_try_needs_no_compiler():
    script = (
        "import sys, treespec\n"
        "for algorithm in ('id3', 'cart', 'c4.5'):\n"
        "    model = treespec.fit(sys.argv[1], target='类别', algorithm=algorithm)\n"
        "    print(ascii(treespec.dumps(model)), ascii(model.predict(sys.argv[1])))\n"
        "assert 'numba' not in sys.modules"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script, LOANS],
            cwd=ROOT,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in ("1", "2")
    )
    assert first == second
