from itertools import product

import pandas as pd
import pytest

import treespec
from tests.support.random_models import close_vote, random_format_2_model, random_rows
from tests.support.reference import decide
from treespec.model import Combine
from treespec.model.calibration import SigmoidCalibration
from treespec.model.combine import n_tie_breakers
from treespec.prediction.links import argmax


def assert_as_the_reference(model, rows):
    expected = [decide(model, row)[0] for row in rows]
    assert model.predict(pd.DataFrame(rows)).tolist() == expected
    assert [model.predict(row) for row in rows] == expected


@pytest.mark.parametrize("size", [(1, 2), (2, 2), (47, 3), (48, 2), (94, 2), (500, 3), (202, 5)])
def test_a_tie_goes_to_the_earliest_vote(size, kernel_mode):
    model, rows = close_vote(*size)
    assert_as_the_reference(model, rows)
    assert model.predict_proba(rows[0]).tolist() == decide(model, rows[0])[1]
    assert len(model.predict(pd.DataFrame(rows)[:0])) == 0


def test_random_votes_with_guards_and_null_leaves():
    for seed in range(20):
        model = random_format_2_model(seed, "vote", depth=3)
        assert_as_the_reference(model, random_rows(model, seed, 30))


@pytest.mark.parametrize("n_classes", range(1, 5))
@pytest.mark.parametrize("n_trees", range(1, 8))
def test_the_trees_that_can_settle_a_tie(n_trees, n_classes):
    needed = 0
    for votes in product(range(n_classes), repeat=n_trees):
        most = max(map(votes.count, votes))
        winners = {label for label in votes if votes.count(label) == most}
        if len(winners) > 1:
            needed = max(needed, 1 + min(map(votes.index, winners)))
    assert n_tie_breakers(n_trees, n_classes) >= needed
    assert (n_tie_breakers(n_trees, n_classes) == 0) == (needed == 0)


def test_raw_scores_alone_never_guess_a_tie():
    model, _ = close_vote(4, 3)
    assert argmax(model, [0.25, 0.25, 0.5]) == 2
    with pytest.raises(treespec.TreespecError, match="cannot settle a tie"):
        argmax(model, [0.5, 0.0, 0.5])


@pytest.mark.parametrize(
    "keys",
    [{"method": "mean"}, {"method": "vote", "calibration": SigmoidCalibration(1, 0)}],
)
def test_only_a_plain_vote_has_an_earliest(keys):
    with pytest.raises(treespec.TreespecError, match="ties: earliest goes with method: vote"):
        Combine(**keys, ties="earliest")
