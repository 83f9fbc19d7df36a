"""The plan of the kernel for small trees, at its limits."""

import numpy as np
import pytest

import treespec
from treespec.prediction import sweeping

HEAD = "treespec: 1\nfeatures: {x: {type: number}, c: {type: category, values: [a]}}\ntree:\n"


@pytest.fixture(autouse=True)
def always_sweep(monkeypatch):
    monkeypatch.setattr(sweeping, "_STEP_COST", 1e9)


@pytest.mark.parametrize("n_leaves", [256, 257])
def test_a_split_with_as_many_branches_as_a_byte_has_states(n_leaves, kernel_mode):
    last = n_leaves - 1
    middle = "".join(f"  {n - 1} < x <= {n}: {n}\n" for n in range(1, last))
    model = treespec.loads(f"{HEAD}  x <= 0: 0\n{middle}  else: {last}\n")
    x = np.array([-1, 0, 0.5, 100, 253, 253.5, 254, 254.5, 255, 255.5, 300])
    assert model.predict({"x": x}).tolist() == np.clip(np.ceil(x), 0, last).tolist()


def test_splits_with_one_branch(kernel_mode):
    lone = "".join(f"{' ' * depth}c is a or missing:\n" for depth in range(1, 41))
    model = treespec.loads(f"{HEAD}{lone}{' ' * 41}x <= 0: 1\n{' ' * 41}else: 2\n")
    assert model.predict({"x": [0, 1, np.nan], "c": ["a", None, "a"]}).tolist() == [1, 2, 2]
