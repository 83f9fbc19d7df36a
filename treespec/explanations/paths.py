"""For each row, the conditions that decided its prediction."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.explanations.rows import bind_rows
from treespec.model import Condition, Model, Region
from treespec.model.arrays import Branches, Ints, Mask, distinct_rows
from treespec.model.branch_texts import strings
from treespec.model.conditions import anything
from treespec.model.traversal import region_of
from treespec.prediction.routing import passing
from treespec.prediction.single_row import is_single_row
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import warn_of_values
from treespec.tables.columns import read_column
from treespec.tables.sources import as_table
from treespec.text.wording import Wording, conjunction

# An ensemble's rows go in batches of about this many (row, feature) or (row, tree) pairs.
_BATCH_CELLS = 200_000


def explain_paths(model: ModelLike, data: Any, *, threads: int | None = None) -> Any:
    """The conditions that decided each row's prediction.

    Args:
        model: A model, or its spec's path.
        data: A table, or one row as a dict.
        threads: By default, every core.

    Returns:
        A list with a text for each row. One row given as a dict gets just its own text.
    """
    model = as_model(model)
    rows = bind_rows(model, data)
    warn_of_values(rows, model)
    texts = PathExplainer(model)(rows, threads)
    return texts[0] if is_single_row(data) else texts


class PathExplainer:
    """Gives one text for each row: the conditions on its path, or on all its paths in an ensemble.

    They are worded as rules are, but in full where the row has a missing value or a new category
    that the rules do not speak of.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._scorer = model.guarded, model.scorer
        self._features, self._wording = model.used_features, Wording(self._model)
        self._expected = [self._wording.expected(feature) for feature in self._features]

    def __call__(self, data: Any, threads: int | None = None) -> list[str]:
        table = as_table(data, list(self._model.features))
        stops = self._scorer.apply_nodes(table, threads)
        is_expected = np.ones((len(table), len(self._features)), bool)
        for position, expected in enumerate(self._expected):
            is_expected[:, position] = passing(expected, read_column(table, expected.feature))
        if len(self._model.trees) == 1:
            return self._in_one_tree(stops[:, 0], is_expected)
        size = max(1, _BATCH_CELLS // max(len(self._features), stops.shape[1]))
        batches = (slice(start, start + size) for start in range(0, len(table), size))
        return [text for at in batches for text in self._in_all_trees(stops[at], is_expected[at])]

    def _phrase(self, condition: Condition, is_expected: bool) -> str:
        if is_expected:
            return self._wording.phrase(condition)
        return "" if condition == anything(condition.feature) else str(condition)

    def _in_one_tree(self, stops: Ints, is_expected: Mask) -> list[str]:
        """Conditions come in the order of the path. Rows with the same path are worded once."""
        position_of = {feature.name: position for position, feature in enumerate(self._features)}
        examples, groups = distinct_rows(stops, *is_expected.T[~is_expected.all(axis=0)])
        texts = []
        for row in examples.tolist():
            phrases = (
                self._phrase(condition, is_expected[row, position_of[condition.feature.name]])
                for condition in self._rows_stopping_at(int(stops[row]))
            )
            texts.append(_sentence(list(phrases)))
        return [texts[group] for group in groups.tolist()]

    def _rows_stopping_at(self, index: int) -> Region:
        tree = self._model.trees[0]
        region = region_of(tree, index) or Region()
        if tree.is_leaf(index):
            return region
        without_branch, _ = tree.split(index).destinations()[-1]
        return region.restrict(without_branch) or Region()

    def _in_all_trees(self, stops: Ints, is_expected: Mask) -> Iterator[str]:
        """Conditions come in the order of the features.

        Args:
            stops: Shape (rows, trees), as from ``apply_nodes``.
            is_expected: Shape (rows, features).
        """
        cells, shared = self._intersected(stops)
        is_expected = is_expected.ravel()[cells]
        phrases = np.empty(len(cells), object)
        phrases[is_expected] = self._wording.phrase_branches(shared.take(is_expected))
        conditions, choices = shared.take(~is_expected).distinct()
        phrases[~is_expected] = strings([self._phrase(c, False) for c in conditions])[choices]
        starts = cells.searchsorted(np.arange(len(stops) + 1) * len(self._features))
        return (_sentence(phrases[start:end].tolist()) for start, end in pairwise(starts.tolist()))

    def _intersected(self, stops: Ints) -> tuple[Ints, Branches]:
        """What all of each row's paths together ask of each feature that they test.

        All rows climb from their last nodes to the roots at once, narrowing as they go.

        Returns:
            The cells, numbered ``row * n_features + feature`` and rising, and their conditions.
        """
        forest, steps = self._scorer.forest, self._steps
        n_features, size = len(self._features), len(stops) * len(self._features)
        nodes = (stops + forest.roots[:-1]).ravel()
        rows = np.repeat(np.arange(len(stops)), stops.shape[1])
        # A row that stops at a split meets the condition that no branch there takes.
        is_stuck = forest.stop[nodes] > nodes + 1
        met_rows, met = [rows[is_stuck]], [nodes[is_stuck] + len(forest.stop)]
        while len(nodes):
            has_branch = forest.parent[nodes] >= 0
            nodes, rows = nodes[has_branch], rows[has_branch]
            met_rows.append(rows)
            met.append(nodes)
            nodes = forest.parent[nodes]
        taken = steps.take(np.concatenate(met))
        cell = np.concatenate(met_rows) * n_features + taken.feature
        cells = np.flatnonzero(np.bincount(cell, minlength=size))
        position = np.empty(size, np.int64)
        position[cells] = np.arange(len(cells))

        def narrowed(
            narrow: np.ufunc, start: Any, values: NDArray[Any], at: Any = slice(None)
        ) -> Any:
            result = np.full(len(cells), start, values.dtype)
            narrow.at(result, position[cell[at]], values)
            return result

        # A set of many categories is too large for a numpy integer.
        on_category = taken.is_category
        masks = narrowed(
            np.bitwise_and, -1, np.array(steps.masks, object)[taken.mask[on_category]], on_category
        )
        numbered: dict[int, int] = {}
        mask, is_category = np.zeros(len(cells), np.int64), masks != -1
        mask[is_category] = [numbered.setdefault(m, len(numbered)) for m in masks[is_category]]
        return cells, Branches(
            cells % n_features,
            narrowed(np.maximum, -np.inf, taken.first),
            narrowed(np.minimum, np.inf, taken.last),
            mask,
            narrowed(np.minimum, 1, taken.takes_missing.view(np.uint8)).view(bool),
            narrowed(np.minimum, 1, taken.takes_unlisted.view(np.uint8)).view(bool),
            self._features,
            tuple(numbered),
        )

    @cached_property
    def _steps(self) -> Branches:
        return self._scorer.forest.destinations()


def _sentence(phrases: list[str]) -> str:
    return conjunction(list(filter(None, phrases))) or "always"
