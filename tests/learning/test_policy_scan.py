"""The scan for a leaf's best allowed split, against trying every cut on the draft itself."""

import numpy as np
import pandas as pd
import pytest

from treespec.learning.policies.growing import Growth
from treespec.learning.policies.searching import Candidate
from treespec.learning.policies.starting import started
from treespec.learning.preparing import Roles, prepare
from treespec.learning.settings import Settings


def grown(seed, is_regression):
    """A few steps on a table whose target often goes against the policy."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 6, (400, 3)), columns=list("abc")).astype(float)
    score = np.sin(table.a) + table.a / 3 + np.cos(table.b * table.c / 3) - table.b / 4
    score += rng.normal(0, 0.5, len(table))
    table["y"] = score if is_regression else np.where(score > 0.3, "yes", "no")
    subject = "y" if is_regression else "probability of yes"
    policy = [f"{subject} never falls as a rises", f"{subject} never rises as b rises"]
    settings = Settings(criterion=None if is_regression else "entropy", prune="none")
    prepared = prepare(table, Roles("y", policy=policy), settings, 1)
    settings = settings.for_data(prepared.data, "y")
    draft = started(prepared.data, np.arange(len(table)), prepared.policy.constraints, settings)
    growth = Growth(draft, settings)
    growth.n_steps(None, max_leaves=10)
    return growth


def priorities_of_all_cuts(growth, leaf):
    for position, column in enumerate(growth.draft.data.columns):
        for cut in range(1, len(np.unique(column.cells[leaf.rows]))):
            n_left = np.sum(column.cells[leaf.rows] <= np.unique(column.cells[leaf.rows])[cut - 1])
            candidate = Candidate(0.0, 0.0, position, cut, int(2 * n_left < len(leaf.rows)), 1.0)
            children = growth.draft.children(leaf, growth._search.conditions(leaf, candidate))
            gain = sum(growth._proposer.value_loss(child, leaf.observed) for child in children)
            if trial := growth._try_candidate(leaf, candidate._replace(gain=gain)):
                yield trial.priority


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_scan_finds_the_best_cut_that_the_policy_allows(seed, is_regression):
    growth, n_restricted = grown(seed, is_regression), 0
    for leaf in growth.draft.leaves:
        if len(set(growth.draft.data.targets[leaf.rows])) == 1:
            continue
        best = max(priorities_of_all_cuts(growth, leaf), default=0.0)
        own_loss = growth._proposer.value_loss(leaf, leaf.prediction)
        found = growth._search.best(leaf, own_loss, refused=())
        assert (found.score if found else 0.0) == pytest.approx(best, rel=1e-6, abs=1e-9)
        n_restricted += best < 0.99 * growth._search.most_gain(leaf)
    assert n_restricted
