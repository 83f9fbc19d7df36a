"""What pipelines and wrappers import as, in diff, check and explain. The exports' conformance
suite runs the same models."""

from dataclasses import replace

import numpy as np
import pytest

import treespec
from tests.support.source_models import WRAPPED, imported, wrapped

pytestmark = pytest.mark.parametrize("name", WRAPPED)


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


def test_diff_tells_a_model_from_its_last_tree_alone(name):
    model, rows = imported(name), wrapped(name)[1]
    assert treespec.diff(model, treespec.loads(treespec.dumps(model))).equivalent
    last = replace(model, trees=model.trees[-1:])
    assert (model.predict(rows) != last.predict(rows)).any()
    assert not treespec.diff(model, last).equivalent


def test_check_refutes_what_the_rows_refute(name):
    model = imported(name)
    rows = wrapped(name)[1]
    assert (model.predict(rows) != model.predict(rows.assign(income=rows.income[::-1].array))).any()
    assert treespec.check(model, ["never uses income"]).verdicts[0].holds is False
