"""The trees as arrays, with which the page's ``model.js`` sends a row down them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treespec.codegen.output_stage import OutputStage
from treespec.model import Condition, Model
from treespec.model.arrays import Branches, Forest, Mask, distinct_rows
from treespec.model.condition_texts import condition_texts
from treespec.model.conditions import set_bits
from treespec.model.guards import admitted, is_guarded
from treespec.model.paths import narrowed_branches
from treespec.pictures.page.packing import packed
from treespec.prediction import leaf_values
from treespec.prediction.flat import range_tests
from treespec.text.wording import Wording


def scoring_data(model: Model, forest: Forest, wording: Wording, has_card: Mask) -> dict[str, Any]:
    """Nodes are those of ``forest``, and their values are as in ``NodeValues``. Branches with the
    same condition share one test, as in ``FlatTrees``. A row must pass the tests in ``guards``.

    Args:
        has_card: Shape (nodes,). Only the conditions into these nodes are put into words.
    """
    branches = _shown_branches(model, forest, has_card)
    examples, condition_of_node = distinct_rows(*branches.arrays)
    limits = [admitted(feature) for feature in model.used_features if is_guarded(feature)]
    guards = len(examples) + np.arange(len(limits))
    tests = branches.take(np.append(examples, np.zeros(len(limits), int)))
    tests = tests.with_conditions(guards, limits, np.arange(len(limits)))
    worded = np.union1d(condition_of_node[has_card & (forest.parent >= 0)], guards).tolist()
    words = _words([*map(tests.condition, worded)], wording)
    low, high, code_set, code_sets = range_tests(tests)
    scores = leaf_values.scores(model, forest)
    stage = OutputStage(model)
    has_labels = model.combine is None and model.classes is not None
    return {
        "field": packed(tests.feature),
        "low": packed(low),
        "high": packed(high),
        "takesMissing": packed(tests.takes_missing),
        "codeSet": packed(code_set),
        "codeSets": [*map(set_bits, code_sets)],
        "words": dict(zip(worded, words, strict=True)),
        "guards": guards.tolist(),
        "roots": forest.roots.tolist(),
        "depth": packed(forest.depth),
        "condition": packed(condition_of_node),
        "values": packed(scores.table),
        "nColumns": scores.table.shape[1],
        "firstOutputs": scores.first_outputs.tolist(),
        "widths": scores.widths.tolist(),
        "base": scores.base.tolist(),
        "labels": leaf_values.labels(model, forest).table.ravel().tolist() if has_labels else None,
        "isEnsemble": model.combine is not None,
        "divisors": [stage.divisors.get(k, 1) for k in range(len(scores.base))],
        "bonuses": stage.bonuses,
    }


def _shown_branches(model: Model, forest: Forest, has_card: Mask) -> Branches:
    """The branch into each node. Those with cards name only the inputs that can come to them."""
    narrowed: dict[int, Condition] = {}
    for tree, root in zip(model.trees, forest.roots.tolist(), strict=False):
        nodes = np.flatnonzero(has_card[root : root + tree.n_nodes]).tolist()
        narrowed |= {root + node: said for node, said in narrowed_branches(tree, nodes).items()}
    branches = forest.destinations().take(slice(len(forest.parent)))
    positions = np.array([*narrowed], np.int64)
    return branches.with_conditions(positions, [*narrowed.values()], np.arange(len(narrowed)))


def _words(conditions: Sequence[Condition], wording: Wording) -> list[list[str]]:
    """Each condition as a phrase and as an edge's label. The exact words, which are true of missing
    and unlisted values too, follow if they differ."""
    phrases, exact_phrases = wording.phrase_each(conditions), condition_texts(conditions)
    found = []
    for condition, phrase, exact in zip(conditions, phrases, exact_phrases, strict=True):
        words = [phrase or exact, wording.edge_label(condition)]
        if phrase != exact or condition.feature.is_category:
            words += [exact, wording.edge_label(condition, is_exact=True)]
        found.append(words)
    return found
