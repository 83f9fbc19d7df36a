"""A model and its weights -> the contributions and the reasons for a table's rows."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pandas as pd

from treespec.errors import OptionError, brief
from treespec.explanations.tree_shap import TreeShap
from treespec.explanations.weighted_nodes import WeightedNodes
from treespec.explanations.weights import CountedWeights, check_spread, training_weights
from treespec.jit import thread_count
from treespec.model import Model
from treespec.model.arrays import Floats, Forest, Ints
from treespec.model.columns import NO_PREDICTION
from treespec.prediction import leaf_values
from treespec.prediction.leaf_values import NO_CLASS
from treespec.prediction.output_columns import reason_columns
from treespec.prediction.runs import runs_reader
from treespec.tables.table import Table

logger = logging.getLogger("treespec")

_PASS_BACKGROUND = (
    "Give a table of typical rows, such as the training rows, with --background (in Python, "
    "background=)."
)
# A contribution this small beside the row's others and the base is an error of rounding.
_ROUNDING = 1e-12


class Explainer:
    """Explains one model. Classes go by their codes, and a regression's one output is 0.

    Attributes:
        counted: The weights, if they are not those of training.
        weighted: What those weights make of each node.
        bases: Each class's mean score.
    """

    def __init__(
        self, model: Model, forest: Forest, weights: Floats, counted: CountedWeights | None = None
    ) -> None:
        self.model, self.counted = model, counted
        scores = leaf_values.scores(model, forest)
        self.weighted = weighted = WeightedNodes.of(forest, weights, scores.table[:-1])
        self._tree_shap = TreeShap(forest, weighted)
        n_splits = len(forest.depth) - len(weights)
        stops_rows = np.count_nonzero(forest.branches.takes_missing) < n_splits
        has_null_leaves = bool((forest.leaves.kind == NO_PREDICTION).any())
        self._may_abstain = stops_rows or has_null_leaves or model.guarded is not model
        self._feeds: list[tuple[Ints, Ints]] = []  # Each output's trees, and their columns.
        totals = scores.base.copy()
        for output in range(len(totals)):
            columns = output - scores.first_outputs
            trees = np.flatnonzero((columns >= 0) & (columns < scores.widths))
            self._feeds.append((trees, columns[trees]))
            totals[output] += weighted.values[columns[trees], forest.roots[trees]].sum()
        bases = totals / model.divisors
        self.bases = np.array([-bases[0], bases[0]]) if model.outputs.is_binary_score else bases

    @classmethod
    def for_training(cls, model: Model) -> "Explainer | None":
        """With the spec's own weights, if it has them. The model keeps it for the next call."""
        if "explainer" not in vars(model):
            forest = Forest.of(model.trees, model.used_features)
            weights = training_weights(model, forest)
            is_known = not np.isnan(weights).any()
            vars(model)["explainer"] = cls(model, forest, weights) if is_known else None
        return cast(Explainer | None, vars(model)["explainer"])

    @classmethod
    def for_counts(cls, model: Model, counted: CountedWeights) -> "Explainer":
        check_spread(model, counted, _PASS_BACKGROUND)
        return cls(model, Forest.of(model.trees, model.used_features), counted.of_leaves, counted)

    @classmethod
    def for_table(cls, model: Model, count: Callable[[], CountedWeights]) -> "Explainer":
        """With the spec's weights, or else, saying so, with those that ``count`` gives."""
        if explainer := cls.for_training(model):
            return explainer
        explainer = cls.for_counts(model, counted := count())
        logger.warning(
            f"The spec does not have every leaf's weight in training, so the weights are counted "
            f"on the {counted}, and each row is compared with those. To use other rows, pass "
            "--background (in Python, background=)."
        )
        return explainer

    def common_class(self, named: int | None) -> int | None:
        """The class that every row is explained for; None where each has its predicted one."""
        n_classes = len(self.bases)
        return n_classes - 1 if named is None and n_classes <= 2 else named

    def explained_classes(self, table: Table, named: int | None, threads: int | None) -> Ints:
        """The class to explain for each row, or NO_CLASS if the row has no prediction."""
        common = self.common_class(named)
        if common is not None and not self._may_abstain:
            return np.full(len(table), common)
        predicted = self._predicted(table, threads)
        return predicted if common is None else np.where(predicted == NO_CLASS, NO_CLASS, common)

    def _predicted(self, table: Table, threads: int | None) -> Ints:
        if self.model.classes is not None:
            return self.model.scorer.class_codes(table, threads)
        return np.where(np.isnan(self.model.scorer.predict(table, threads)), NO_CLASS, 0)

    def contributions(self, table: Table, codes: Ints, threads: int | None = None) -> Floats:
        """Shape (used features, rows): each row's contributions to its own entry of ``codes``, or
        NaN where that is NO_CLASS."""
        model, n_threads = self.model, thread_count(threads)
        n_features = len(model.used_features)
        runs = runs_reader(table, model.used_features)(slice(0, len(table)))
        cells = np.asarray(runs.cells[: runs.n_runs])[:n_features]
        result = np.full(cells.shape, np.nan)
        is_shared = model.outputs.is_binary_score
        outputs = np.minimum(codes, 0) if is_shared else codes
        for output in np.unique(outputs[outputs != NO_CLASS]).tolist():
            is_own = outputs == output
            rows = slice(None) if is_own.all() else is_own
            trees, columns = self._feeds[output]
            found = self._tree_shap(cells[:, rows], trees, columns, n_threads)
            result[:, rows] = found / model.divisors[output]
        if is_shared:
            result *= np.where(codes == 0, -1.0, 1.0)
        result += 0.0  # No -0 is written.
        return result

    def reasons(
        self, table: Table, count: int, threads: int | None = None, codes: Ints | None = None
    ) -> pd.DataFrame:
        """The features that do most for each row's class, by default the predicted one, and their
        contributions to it. In regression, those that do most either way."""
        count = checked_reason_count(self.model, count)
        codes = self._predicted(table, threads) if codes is None else codes
        found = self.contributions(table, codes, threads)
        strengths = np.abs(found) if self.model.classes is None else found
        least = _ROUNDING * (np.abs(found).sum(axis=0) + np.abs(self.bases[codes]))
        names = np.array([*(feature.name for feature in self.model.used_features), None], object)
        ranked = np.argsort(-strengths, axis=0, kind="stable")[:count]
        rows = np.arange(len(table))
        columns: list[Any] = []
        for features in ranked:
            is_reason = strengths[features, rows] > least
            columns.append(pd.Series(names[np.where(is_reason, features, -1)], dtype=object))
            columns.append(np.where(is_reason, found[features, rows], np.nan))
        frame = pd.DataFrame(dict(zip(reason_columns(count), columns, strict=True)), index=rows)
        return frame.set_axis(table.frame.index)


def checked_reason_count(model: Model, count: object) -> int:
    """``count``, or as many reasons as a row can have if that is fewer."""
    if not isinstance(count, int | np.integer) or count < 1:
        raise OptionError(f"the number of reasons is {brief(count)}, but must be 1 or more.")
    return min(int(count), len(model.used_features))
