"""What pipelines and wrappers import as, in diff, check and explain. The exports' conformance
suite runs the same models."""

from dataclasses import replace

import numpy as np
import pytest

import treespec
from tests.support.source_models import WRAPPED, imported, wrapped

pytestmark = [pytest.mark.parametrize("name", WRAPPED), pytest.mark.filterwarnings("ignore")]


def test_contributions_add_up_to_each_rows_raw_score(name):
    model, rows = imported(name), wrapped(name)[1].head(50)
    last = None if model.classes is None else model.classes[-1]
    explained = treespec.explain(model, rows, output=last)
    expected = np.full(len(rows), sum(model.combine.base), float)
    for tree, reached in zip(model.trees, model.apply(rows).T, strict=True):
        scores = np.array([np.nan, *(leaf_score(model, leaf) for _, leaf in tree.leaves())])
        expected += scores[reached] / model.divisors[0]
    total = explained.contributions.sum(axis=1) + explained.base
    np.testing.assert_allclose(total, expected, atol=1e-9)


def leaf_score(model, leaf):
    return (np.nan, *model.outputs.scores(leaf))[-1]


def test_diff_tells_a_model_from_one_with_its_leaves_moved(name):
    model, rows = imported(name), wrapped(name)[1]
    assert treespec.diff(model, treespec.loads(treespec.dumps(model))).equivalent
    trees = []
    for tree in model.trees:
        first, *others = (leaf for _, leaf in tree.leaves())
        trees.append(tree.with_leaves([*others, first]))
    other = replace(model, trees=trees)
    assert (model.predict(rows) != other.predict(rows)).any()
    assert not treespec.diff(model, other).equivalent


def test_check_refutes_what_the_rows_refute(name):
    model, rows = imported(name), wrapped(name)[1]
    shuffled = {column: rows.assign(**{column: rows[column][::-1].array}) for column in rows}
    used = [c for c in rows if (model.predict(shuffled[c]) != model.predict(rows)).any()]
    report = treespec.check(model, [f"the decision never uses {column}" for column in used])
    assert used and [verdict.holds for verdict in report.verdicts] == [False] * len(used)
