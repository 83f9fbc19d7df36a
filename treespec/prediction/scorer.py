"""Predictions for tables and single rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import ModelError
from treespec.jit import thread_count
from treespec.model import Model
from treespec.model.arrays import Floats, Forest
from treespec.model.columns import NO_PREDICTION
from treespec.model.guards import GUARD
from treespec.model.outcomes import Effect
from treespec.prediction import leaf_values
from treespec.prediction.engine import Engine, TreeSum
from treespec.prediction.flat import flatten
from treespec.prediction.leaf_values import NO_CLASS
from treespec.prediction.links import argmax, divided, linked
from treespec.prediction.ordered_votes import earliest_argmax, marked_votes
from treespec.prediction.single_row import RowReader, is_single_row
from treespec.tables.data_warnings import DataWarnings

if TYPE_CHECKING:
    from treespec.tables.table import Table


def apply_nodes(model: Model, rows: Any, threads: int | None = None) -> NDArray[np.int32]:
    """As ``Model.apply``, but with indexes into ``tree.nodes``. The shape is (rows, trees).

    A row stops at its leaf, or at a split that has no branch for it. A row that a feature's
    ``required``, ``listed_only`` or ``range`` turns away has GUARD in every tree.
    """
    nodes = model.scorer.apply_nodes(rows, threads)
    if model.guarded is not model:
        nodes[:, 0] = np.array(model.guarded.trees[0].ids)[nodes[:, 0]]
        nodes[nodes[:, 0] == GUARD] = GUARD
    return nodes


def forest_of(model: Model) -> Forest:
    """The model's trees as arrays, on its ``used_features``, without the splits that guard them."""
    if model.guarded is model:
        return model.scorer.forest
    return Forest.of(model.trees, model.used_features)


def leaf_numbers(model: Model, rows: Any, threads: int | None = None) -> Any:
    """``Model.apply``."""
    if is_single_row(rows):
        own = leaf_numbers(model, [rows], threads)[0]
        return own if model.combine else int(own)
    numbers = model.scorer.with_warnings(partial(leaves_by_tree, model), rows, threads)
    return numbers if model.combine else numbers[:, 0]


def leaves_by_tree(model: Model, rows: Any, threads: int | None = None) -> NDArray[np.int32]:
    """(rows, trees): the numbers of ``Model.apply``, without its warnings."""
    numbers = apply_nodes(model, rows, threads)
    for tree, column in zip(model.trees, numbers.T, strict=True):
        # One entry more than there are nodes, for GUARD, which is -1.
        number_of = np.zeros(tree.n_nodes + 1, np.int32)
        number_of[list(tree.leaf_indexes())] = np.arange(1, tree.n_leaves + 1)
        column[:] = number_of[column]
    return numbers


class Scorer:
    """A model's arrays, each made on first use. Several threads may use one at a time.

    The methods named ``users_...`` are behind ``Model.predict``: they also take one row as a dict,
    and they log unlisted values. The others take any table, and log nothing.

    Attributes:
        forest: The trees of the guarded model, as arrays. Callers must not change them.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.forest = Forest.of(model.trees, model.used_features)

    @cached_property
    def may_abstain(self) -> bool:
        """Whether a leaf gives no prediction, or a split has no branch for missing values."""
        forest = self.forest
        n_splits = len(forest.depth) - len(forest.leaves.kind)
        has_null_leaves = bool((forest.leaves.kind == NO_PREDICTION).any())
        return has_null_leaves or int(np.count_nonzero(forest.branches.takes_missing)) < n_splits

    def users_predict(self, rows: Any, threads: int | None) -> Any:
        if not is_single_row(rows):
            return self.with_warnings(self.predict, rows, threads)
        model, cells = self._model, self._row_reader.cells(rows)
        if model.classes is None:
            number = float(self._linked(self._scores.row_walk.totals_of_a_lone_row(cells))[0])
            return number if number == number else None
        code = self._class_code(self._classes.row_walk.totals_of_a_lone_row(cells))
        return None if code == NO_CLASS else model.classes[int(code)]

    def users_predict_proba(self, rows: Any, threads: int | None) -> Any:
        if self._model.classes is None:
            raise ModelError("a regression model has no probabilities. Use predict.")
        if not is_single_row(rows):
            return self.with_warnings(self.predict_proba, rows, threads)
        totals = self._scores.row_walk.totals_of_a_lone_row(self._row_reader.cells(rows))
        return np.array(self._linked(totals))

    def effect(self, row: Mapping[str, Any]) -> Effect:
        """One made-up row's decision and probabilities, with no warning and no compiler."""
        classes, cells = self._model.classes, self._quiet_reader.cells(row)
        measures = tuple(map(float, self._linked(self._scores.row_walk.totals(cells))))
        if measures[0] != measures[0]:
            return None, ()
        if classes is None:
            return measures[0], ()
        return classes[int(self._class_code(self._classes.row_walk.totals(cells)))], measures

    def predict(self, rows: Any, threads: int | None = None) -> NDArray[Any]:
        """Shape (rows,). Labels keep their own dtype, unless some row has no prediction."""
        if (classes := self._model.classes) is None:
            return self._fill(rows, (), np.float64, self._scores, self._linked, threads)
        labels = np.array(classes)
        has_own_dtype = labels.dtype.kind in "bif" and labels.tolist() == list(classes)
        if has_own_dtype and not self.may_abstain:
            return self._by_class(rows, labels, threads)
        codes = self.class_codes(rows, threads)
        if has_own_dtype and not (codes == NO_CLASS).any():
            return labels.take(codes)
        return np.array([*classes, None], dtype=object).take(codes)

    def class_codes(self, rows: Any, threads: int | None = None) -> NDArray[np.signedinteger]:
        """Each row's position in the model's classes, or NO_CLASS."""
        codes = np.array([*range(len(self._model.classes or ())), NO_CLASS], np.int32)
        return self._by_class(rows, codes, threads)

    def predict_proba(self, rows: Any, threads: int | None = None) -> Floats:
        shape = (len(self._model.classes or ()),)
        return self._fill(rows, shape, np.float64, self._scores, self._linked, threads)

    def apply_nodes(self, rows: Any, threads: int | None) -> NDArray[np.int32]:
        shape = (len(self._model.trees),)
        return self._fill(rows, shape, np.int32, self._nodes, lambda totals: totals, threads)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._model, flatten(self.forest))

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self._model.used_features)

    @cached_property
    def _quiet_reader(self) -> RowReader:
        return RowReader(self._model.used_features, warns=False)

    @cached_property
    def _scores(self) -> TreeSum:
        return TreeSum(self._engine, leaf_values.scores(self._model, self.forest))

    @cached_property
    def _classes(self) -> TreeSum:
        """What decides the class."""
        if self._model.outputs.has_ordered_votes:
            return TreeSum(self._engine, marked_votes(self._scores.values, self.forest))
        if self._model.combine is not None:
            return self._scores
        return TreeSum(self._engine, leaf_values.labels(self._model, self.forest))

    @cached_property
    def _nodes(self) -> TreeSum:
        return TreeSum(self._engine, leaf_values.node_indexes(self.forest))

    def _table(self, rows: Any) -> "Table":
        from treespec.tables.sources import as_table  # A single row need not wait for pandas.

        return as_table(rows, list(self._model.features))

    def with_warnings(self, method: Callable[..., Any], rows: Any, threads: int | None) -> Any:
        """``method(rows, threads)``, after which the unlisted values that it met are logged."""
        warnings = DataWarnings()
        table = self._table(rows)
        if any(feature.is_category for feature in self._model.used_features):
            table = replace(table, warnings=warnings)
        result = method(table, threads)
        warnings.log(len(table))
        return result

    def _by_class(self, rows: Any, values: NDArray[Any], threads: int | None) -> NDArray[Any]:
        """Each row's entry of ``values``: one for each class, then maybe one for no prediction."""

        def finish(totals: Floats) -> list[NDArray[Any]]:
            return [values.take(self._class_code(totals).astype(np.intp, copy=False))]

        return self._fill(rows, (), values.dtype, self._classes, finish, threads)

    def _fill(
        self,
        rows: Any,
        shape: tuple[int, ...],
        dtype: Any,
        tree_sum: TreeSum,
        finish: Callable[[Any], Any],
        threads: int | None,
    ) -> NDArray[Any]:
        """An array of (rows, *shape). ``finish`` turns a slice's totals, which have shape
        (outputs, rows), into that slice of each column."""
        table = self._table(rows)
        result = np.empty((len(table), *shape), dtype)
        columns = result.T if shape else [result]

        def deliver(part: slice, totals: Floats) -> None:
            for column, values in zip(columns, finish(totals), strict=True):
                column[part] = values

        self._engine.run(table, tree_sum, deliver, thread_count(threads))
        return result

    def _linked(self, totals: Any) -> Any:
        return linked(self._model, divided(self._model, totals))

    def _class_code(self, totals: Any) -> Any:
        model = self._model
        if model.combine is None:
            return totals[0]
        if model.outputs.has_ordered_votes:
            return earliest_argmax(totals, model.outputs.width)
        return argmax(model, divided(model, totals), self.may_abstain)
