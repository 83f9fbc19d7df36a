"""Adding up an ensemble's leaves.

A runtime may add trees in any order, and onnxruntime does so on several threads. That moves a
sum's last digits, which could change the class of a row whose scores all but tie. Such rows are
added up again, in the spec's order.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treespec.codegen.onnx_model.graph import DOUBLE, INT64, Graph, element_type, ints
from treespec.codegen.onnx_model.trees import TreeEnsemble
from treespec.model.arrays import Floats, Ints

# Adding in order takes a number for each row, tree and output. This many are held at a time.
_BLOCK_NUMBERS = 1 << 18


@dataclass(frozen=True)
class Totals:
    """The sums of some trees' leaves, of shape (rows, width).

    Attributes:
        values: Shape (leaves, 1) or (leaves, width): what each of the ``trees``' leaves adds. The
            last leaf, which is no prediction, adds NaN, as may others.
        first_outputs: Shape (trees,); the output at which a tree's ``values`` start.
        tree_of_leaf: Shape (leaves,), rising.
        first_tree: If given, the rows are sorted by their leaves in it, and back afterwards.
            Neighbouring rows then take the same branches, which helps branch prediction.
    """

    trees: TreeEnsemble
    values: Floats
    first_outputs: Ints
    tree_of_leaf: Ints
    width: int
    first_tree: TreeEnsemble | None = None

    @cached_property
    def is_sparse(self) -> bool:
        """Whether each leaf adds to one output at most, as those of a TreeEnsemble must."""
        return bool(np.count_nonzero(self._finite, axis=1).max() <= 1)

    @cached_property
    def rounding_error(self) -> float:
        """How far two orders of adding can leave a total apart; 0 if every partial sum is exact."""
        firsts = np.flatnonzero(np.diff(self.tree_of_leaf, prepend=-1))
        with np.errstate(over="ignore"):
            reach = float(np.maximum.reduceat(np.abs(self._finite).max(axis=1), firsts).sum())
        unit = math.ulp(reach)
        if math.isfinite(reach) and not np.any(self._finite / unit % 1):
            return 0.0
        return 2 * (len(firsts) + 2) * unit

    def add_up(self, graph: Graph, rows: str) -> str:
        """The quickest way. Leaves that are sparse are added in any order."""
        add = self._in_any_order if self.is_sparse else self._in_order
        if self.first_tree is None:
            return add(graph, rows)
        leaves = self.first_tree.leaf_numbers(graph, rows)
        order = graph.argsort(leaves)
        totals = add(graph, graph.op("GatherND", rows, order))
        return graph.op("ScatterND", totals, order, totals)

    def _in_any_order(self, graph: Graph, rows: str) -> str:
        weights, outputs = self._sparse
        return self.trees.add_up(graph, rows, weights, outputs, self.width)

    def _in_order(self, graph: Graph, rows: str) -> str:
        """Tree by tree, a block of rows at a time."""
        n_rounds = int(self._round_of_tree.max()) + 1
        block_size = max(1, _BLOCK_NUMBERS // (n_rounds * self.width))
        blocks = graph.op("SplitToSequence", rows, np.array(block_size))
        sums, (body,) = graph.op_with_graphs("SequenceMap", [blocks], "body")
        terms = self._terms(body, body.input(body.new_name("block"), DOUBLE, None), n_rounds)
        running = body.op("CumSum", terms, np.array(1))
        body.output(body.op("Gather", running, np.array(n_rounds - 1), axis=1), DOUBLE)
        never_empty = graph.op("SequenceInsert", sums, np.zeros((0, self.width)))
        return graph.op("ConcatFromSequence", never_empty, axis=0)

    def with_close_calls_redone(
        self,
        graph: Graph,
        rows: str,
        quick: str,
        lead: str,
        from_totals: Callable[[Graph, str], str],
    ) -> str:
        """``quick``, but made again from totals in order for the rows that are close calls.

        Args:
            quick: Any value with one entry for each row, made of totals in any order.
            lead: Shape (rows, 1); how far each row's total is from changing its class.
            from_totals: Makes ``quick`` of some rows' totals.
        """
        is_close = graph.op("LessOrEqual", lead, 2 * self.rounding_error)
        # ReduceMax would do, but fails where there are no rows.
        n_close = graph.op("ReduceSum", graph.op("Cast", is_close, to=element_type(DOUBLE)))
        has_close = graph.op("Greater", n_close, 0.0)
        result, (again, otherwise) = graph.op_with_graphs(
            "If", [has_close], "then_branch", "else_branch"
        )
        close = again.op("NonZero", again.op("Reshape", is_close, ints(-1)))
        positions = again.op("Transpose", close)
        exact = from_totals(again, self._in_order(again, again.op("GatherND", rows, positions)))
        again.output(again.op("ScatterND", quick, positions, exact), DOUBLE)
        otherwise.output(otherwise.op("Identity", quick), DOUBLE)
        return result

    def _terms(self, graph: Graph, rows: str, n_rounds: int) -> str:
        """Shape (rows, rounds, width). Each round holds the next tree for each output."""
        rounds = self._round_of_tree[self.tree_of_leaf]
        if self.is_sparse:
            weights, outputs = self._sparse
            targets = rounds * self.width + outputs
            terms = self.trees.add_up(graph, rows, weights, targets, n_rounds * self.width)
            return graph.op("Reshape", terms, ints(-1, n_rounds, self.width))
        numbers = np.arange(float(len(self.values)))
        leaves = self.trees.add_up(graph, rows, numbers, rounds, n_rounds)
        # The leaf for no prediction is in the last tree's column, whose own leaf adds to it.
        leaves = graph.op("Min", leaves, numbers[-1])
        return graph.op("Gather", self.values, graph.op("Cast", leaves, to=element_type(INT64)))

    @cached_property
    def _finite(self) -> Floats:
        return np.where(np.isnan(self.values), 0.0, self.values)

    @cached_property
    def _sparse(self) -> tuple[Floats, Ints]:
        """Each leaf's one number, and its output."""
        own = np.argmax(self.values != 0, axis=1)
        return self.values.sum(axis=1), self.first_outputs[self.tree_of_leaf] + own

    @cached_property
    def _round_of_tree(self) -> Ints:
        """How many trees that start at the same output come before each."""
        rounds = np.empty(len(self.first_outputs), np.int64)
        for output in range(self.width):
            own = np.flatnonzero(self.first_outputs == output)
            rounds[own] = np.arange(len(own))
        return rounds
