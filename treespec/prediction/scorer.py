"""Predictions for tables and single rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import ModelError
from treespec.jit import thread_count
from treespec.model import ClassLeaf, Model, Split, ValueLeaf
from treespec.prediction.engine import Engine
from treespec.prediction.flat import flatten
from treespec.prediction.links import linked, winners
from treespec.prediction.payloads import Floats, Payload
from treespec.prediction.single_row import Cells, RowReader, end_node, is_single_row
from treespec.tables import Table, as_table
from treespec.tables.data_warnings import DataWarnings

NO_PREDICTION = -1


def end_nodes(model: Model, rows: Any, threads: int | None = None) -> NDArray[np.int32]:
    """(rows, trees): the index in ``tree.nodes`` at which each row stops. That is its leaf or, if
    it gets no prediction, the split that has no branch for it. In the first tree it is GUARD where
    a feature's ``required``, ``listed_only`` or ``range`` turns the row away."""
    nodes = model.scorer.end_nodes(rows, threads)
    if model.guarded is not model:
        nodes[:, 0] = np.array(model.guarded.trees[0].ids)[nodes[:, 0]]
    return nodes


class Scorer:
    """A model's arrays, each made on first use. Several threads may use one at a time."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._flat = flatten(model)
        self._row_reader = RowReader(model.used_features)

    def warning_of_values(self, method: Callable[..., Any], rows: Any, threads: int | None) -> Any:
        """Call ``predict`` or ``predict_proba`` on a user's rows, and log any unlisted values.

        Those methods alone are silent, for rows that are made up or have been warned of.
        """
        if is_single_row(rows):
            return method(self._row_reader.cells(rows))
        warnings = DataWarnings()
        table = replace(as_table(rows, list(self._model.features)), warnings=warnings)
        result = method(table, threads)
        warnings.log(len(table))
        return result

    def predict(self, rows: Any, threads: int | None = None) -> Any:
        model = self._model
        if isinstance(rows, Cells):
            return self._predict_one(rows)
        if model.classes is None:
            return self._fill(rows, (), np.float64, self._scores, self._numbers, threads)
        table = as_table(rows, list(model.features))
        labels = np.array(model.classes)
        if labels.dtype.kind in "bif" and labels.tolist() == list(model.classes):
            if not self._can_abstain:
                return self._by_class(table, labels, threads)
            codes = self.class_codes(table, threads)
            if not (codes == NO_PREDICTION).any():
                return labels.take(codes)
            return np.array([*model.classes, None], dtype=object).take(codes)
        return self._by_class(table, np.array([*model.classes, None], dtype=object), threads)

    def class_codes(self, rows: Any, threads: int | None = None) -> NDArray[np.signedinteger]:
        """Each row's position in the model's classes, or NO_PREDICTION."""
        codes = np.array([*range(len(self._model.classes or ())), NO_PREDICTION], np.int32)
        return self._by_class(rows, codes, threads)

    def predict_proba(self, rows: Any, threads: int | None = None) -> Floats:
        if self._model.classes is None:
            raise ModelError("a regression model has no probabilities. Use predict.")
        if isinstance(rows, Cells):
            return np.asarray(self._linked(self._raw_of_one(rows))[0])
        shape = (len(self._model.classes),)
        return self._fill(rows, shape, np.float64, self._scores, self._linked, threads)

    def end_nodes(self, rows: Any, threads: int | None) -> NDArray[np.int32]:
        trees = self._model.trees
        payload = self._engine.payload(
            lambda tree: np.arange(float(len(trees[tree].nodes)))[:, None], range(len(trees))
        )
        job = payload, np.zeros(len(trees))
        return self._fill(rows, (len(trees),), np.int32, job, np.transpose, threads)

    @cached_property
    def _can_abstain(self) -> bool:
        return bool(np.isnan(self._scores[0].values).any())

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._model, self._flat)

    @cached_property
    def _scores(self) -> tuple[Payload, Floats]:
        model, outputs = self._model, self._model.outputs

        def node_scores(position: int) -> Floats:
            tree = model.trees[position]
            none = (math.nan,) * (outputs.width if tree.output is None else 1)
            scores = (() if isinstance(n, Split) else outputs.scores(n) for n in tree.nodes)
            return np.array([own or none for own in scores])

        firsts = [outputs.first_output(tree.output) for tree in model.trees]
        base = (model.combine and model.combine.base) or np.zeros(outputs.width)
        return self._engine.payload(node_scores, firsts), np.array(base)

    @cached_property
    def _labels(self) -> tuple[Payload, Floats]:
        """A single tree's leaves name their class, whatever their probabilities say."""
        known: dict[Any, int] = self._model.outputs.class_codes
        codes = [
            known[node.predict] if isinstance(node, ClassLeaf) else NO_PREDICTION
            for node in self._model.tree.nodes
        ]
        return self._engine.payload(lambda _: np.array(codes, float)[:, None], [0]), np.zeros(1)

    def _by_class(self, rows: Any, values: NDArray[Any], threads: int | None) -> NDArray[Any]:
        """Each row's entry of ``values``: one for each class, then maybe one for no prediction."""
        is_single = self._model.combine is None

        def finish(raw: Floats) -> NDArray[Any]:
            codes = raw[0].astype(np.intp) if is_single else self._winners(raw)
            return values.take(codes)

        job = self._labels if is_single else self._scores
        return self._fill(rows, (), values.dtype, job, finish, threads)

    def _fill(
        self,
        rows: Any,
        shape: tuple[int, ...],
        kind: Any,
        job: tuple[Payload, Floats],
        finish: Callable[[Floats], NDArray[Any]],
        threads: int | None,
    ) -> NDArray[Any]:
        table: Table = as_table(rows, list(self._model.features))
        result = np.empty((len(table), *shape), kind)

        def deliver(part: slice, raw: Floats) -> None:
            result[part] = finish(raw)

        self._engine.run(table, *job, deliver, thread_count(threads))
        return result

    def _divided(self, raw: Floats) -> Floats:
        divisors = self._model.divisors
        return raw if max(divisors) == 1 else raw / np.array(divisors)[:, None]

    def _linked(self, raw: Floats) -> Floats:
        combine = self._model.combine
        return (linked(self._model, combine, self._divided(raw)) if combine else raw).T

    def _numbers(self, raw: Floats) -> Floats:
        return self._linked(raw)[:, 0]

    def _winners(self, raw: Floats) -> NDArray[np.intp]:
        assert self._model.combine is not None
        return winners(self._model, self._model.combine, self._divided(raw))

    def _raw_of_one(self, cells: list[float]) -> Floats:
        return self._engine.totals_of_one(*self._scores, cells)

    def _predict_one(self, cells: list[float]) -> Any:
        model = self._model
        if model.combine is None:
            node = model.trees[0].nodes[end_node(self._flat.steps, cells)]
            return node.predict if isinstance(node, (ClassLeaf, ValueLeaf)) else None
        raw = self._raw_of_one(cells)
        if np.isnan(raw).any():
            return None
        return model.classes[self._winners(raw)[0]] if model.classes else self._numbers(raw).item()
