"""From an ensemble's totals to its prediction: divide, link, calibrate and break ties."""

from dataclasses import replace

import numpy as np

from treespec.codegen.onnx_model.graph import DOUBLE, INT64, Graph, element_type, ints
from treespec.codegen.onnx_model.totals import Totals
from treespec.codegen.output_stage import OutputStage
from treespec.model import ClassLeaf, Model
from treespec.model.calibration import PROBABILITY_ENDS, PiecewiseCalibration, SigmoidCalibration
from treespec.model.floats import INF, last_float
from treespec.prediction import links

# A leaf's probabilities, each rounded once, add up to 1 within this.
_PROBABILITY_ERROR = 2.0**-52


class Scores:
    """Adds an ensemble's output stage to a graph.

    Args:
        rows: The matrix of inputs.
        can_abstain: Whether a total can be NaN.
    """

    def __init__(
        self, model: Model, graph: Graph, rows: str, totals: Totals, can_abstain: bool
    ) -> None:
        self._model, self._stage, self._graph = model, OutputStage(model), graph
        self._rows, self._totals, self._can_abstain = rows, totals, can_abstain

    def number(self) -> str:
        """A regression's prediction, shape (rows, 1)."""
        return self._linked(self._divided(self._totals.add_up(self._graph, self._rows)))

    def classes(self) -> tuple[str, str]:
        """The winning class's position, shape (rows,), and the probabilities."""
        if self._stage.decision == "cutoff":
            return self._by_cutoff()
        values = self._totals.values
        is_forest = self._model.outputs.leaf_type is ClassLeaf and not self._stage.bonuses
        if is_forest and values.shape[1] == 2:
            slack = _PROBABILITY_ERROR if self._totals.rounding_error else 0
            if not np.any(abs(values.sum(axis=1) - 1) > slack):
                return self._by_majority()
        return self._by_argmax()

    def _by_cutoff(self) -> tuple[str, str]:
        graph, stage = self._graph, self._stage
        totals = replace(self._totals, values=self._totals.values[:, -1:], width=1)
        total, cut = totals.add_up(graph, self._rows), _last_losing_total(self._model)
        if totals.rounding_error:
            lead = graph.op("Abs", total if abs(cut) < 1e-300 else graph.op("Sub", total, cut))
            total = totals.with_close_calls_redone(
                graph, self._rows, total, lead, lambda _, exact: exact
            )
        chosen = self._position(graph.op("Greater", total, cut))
        raw = self._divided(total)
        if stage.link == "sigmoid" and not stage.calibration:
            both = graph.op("MatMul", raw, np.array([[0.0, stage.scale]]))
            return chosen, graph.op("Softmax", both)
        return chosen, self._pair(self._calibrated(self._linked(raw)))

    def _by_majority(self) -> tuple[str, str]:
        """Two probabilities add up to 1, so only the second is summed, except for close calls."""
        graph, totals, n_trees = self._graph, self._totals, float(len(self._model.trees))
        second = replace(totals, values=totals.values[:, 1:], width=1)
        probability = graph.op("Div", second.add_up(graph, self._rows), n_trees)
        lead = graph.op("Sub", probability, 0.5)

        def exact_lead(within: Graph, both: str) -> str:
            means = within.op("Div", both, n_trees)
            return within.op("MatMul", means, np.array([[-1.0], [1.0]]))

        if totals.rounding_error:
            lead = totals.with_close_calls_redone(
                graph, self._rows, lead, graph.op("Abs", lead), exact_lead
            )
        beats = "GreaterOrEqual" if self._stage.ties == "last" else "Greater"
        return self._position(graph.op(beats, lead, 0.0)), self._pair(probability)

    def _by_argmax(self) -> tuple[str, str]:
        graph, stage, totals = self._graph, self._stage, self._totals
        raw = self._divided(totals.add_up(graph, self._rows))
        if totals.is_sparse and totals.rounding_error and totals.width > 1:
            raw = totals.with_close_calls_redone(
                graph, self._rows, raw, self._lead(raw), lambda g, sums: self._divided(sums, g)
            )
        if self._can_abstain:  # NaN in one output goes to all.
            is_nan = graph.op("IsNaN", graph.op("ReduceSum", raw, ints(1)))
            raw = graph.op("Where", is_nan, np.nan, raw)
        ranked = graph.op("Add", raw, self._first_votes()) if stage.bonuses else raw
        is_last = int(stage.ties == "last")
        chosen = graph.op("ArgMax", ranked, axis=1, keepdims=0, select_last_index=is_last)
        if stage.link == "softmax":
            return chosen, graph.op("Softmax", self._scaled(raw))
        return chosen, self._linked(raw)

    def _lead(self, raw: str) -> str:
        """How far the highest score is above the next, shape (rows, 1)."""
        graph = self._graph
        best = graph.op("ArgMax", raw, axis=1)
        top = graph.op("GatherElements", raw, best, axis=1)
        others = graph.op("ScatterElements", raw, best, graph.op("Sub", top, INF), axis=1)
        return graph.op("Sub", top, graph.op("ReduceMax", others, ints(1)))

    def _first_votes(self) -> str:
        """Each class's bonus under ``ties: earliest``, divided as the votes are."""
        totals, n_trees = self._totals, len(self._model.trees)
        bonuses = np.zeros(n_trees)
        bonuses[: len(self._stage.bonuses)] = self._stage.bonuses
        weights, voted = bonuses[totals.tree_of_leaf] / n_trees, totals.values.argmax(axis=1)
        return totals.trees.add_up(
            self._graph, self._rows, weights, voted, totals.width, takes_highest=True
        )

    def _position(self, second_wins: str) -> str:
        cast = self._graph.op("Cast", second_wins, to=element_type(INT64))
        return self._graph.op("Reshape", cast, ints(-1))

    def _pair(self, second: str) -> str:
        return self._graph.op("Concat", self._graph.op("Sub", 1.0, second), second, axis=1)

    def _divided(self, totals: str, graph: Graph | None = None) -> str:
        divisors = np.array(self._model.divisors, DOUBLE)
        if (divisors == 1).all():
            return totals
        is_uniform = (divisors == divisors[0]).all()
        return (graph or self._graph).op("Div", totals, divisors[0] if is_uniform else divisors)

    def _scaled(self, raw: str) -> str:
        return raw if self._stage.scale == 1 else self._graph.op("Mul", raw, self._stage.scale)

    def _linked(self, raw: str) -> str:
        op, link, x = self._graph.op, self._stage.link, self._scaled(raw)
        if link == "identity":
            return x
        if link == "sigmoid":
            return self._sigmoid(x)
        if link == "signed_square":
            return op("Mul", x, op("Abs", x))
        if link == "step":
            step = op("Cast", op("Greater", raw, 0.0), to=element_type(DOUBLE))
            return op("Where", op("IsNaN", raw), raw, step)
        return op("Exp", x) if link == "exp" else op("Sub", op("Exp", x), 1.0)

    def _sigmoid(self, x: str) -> str:
        """onnxruntime's own Sigmoid loses the digits of small probabilities."""
        op = self._graph.op
        return op("Reciprocal", op("Add", op("Exp", op("Neg", x)), 1.0))

    def _calibrated(self, score: str) -> str:
        op, calibration = self._graph.op, self._stage.calibration
        if isinstance(calibration, SigmoidCalibration):
            if calibration.log_odds:
                low, high = PROBABILITY_ENDS
                score = op("Where", op("Less", score, low), low, score)
                score = op("Where", op("Greater", score, high), high, score)
                score = op("Log", op("Div", score, op("Sub", 1.0, score)))
            line = op("Add", op("Mul", score, calibration.slope), calibration.intercept)
            return self._sigmoid(line)
        return self._interpolated(calibration, score) if calibration else score

    def _interpolated(self, calibration: PiecewiseCalibration, score: str) -> str:
        op, scores, probabilities = self._graph.op, calibration.scores, calibration.probabilities
        starts = np.array([scores[0], *scores])
        # A binary search for the number of points that the score has reached.
        n_steps = len(scores).bit_length()
        padded = np.append(starts, np.full(2**n_steps - len(starts), np.nan))
        piece = op("Identity", np.array(0))
        for step in reversed(range(n_steps)):
            further = op("Add", piece, np.array(2**step))
            has_reached = op("GreaterOrEqual", score, op("Gather", padded, further))
            piece = op("Where", has_reached, further, piece)
        slopes, lows = np.array([0, *calibration.slopes, 0.0]), [probabilities[0], *probabilities]
        offset = op("Sub", score, op("Gather", starts, piece))
        rise = op("Mul", op("Gather", slopes, piece), offset)
        return op("Add", rise, op("Gather", np.array(lows), piece))


def _last_losing_total(model: Model) -> float:
    """The highest total with which the second class does not win.

    Comparing with it keeps the class independent of a runtime's ``exp``. The output stage never
    falls as the total rises, so it is found by bisection over all floats.
    """

    def second_loses(total: float) -> bool:
        totals = [total] * model.outputs.width
        return not links.argmax(model, links.divided(model, totals), may_abstain=False)

    return last_float(second_loses)
