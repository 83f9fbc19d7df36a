"""A model and its weights -> the contributions and the reasons for a table's rows."""

import logging
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from treespec.errors import OptionError, brief
from treespec.explanations.tree_shap import TreeShap
from treespec.explanations.weights import CountedWeights, check_spread, training_weights
from treespec.jit import thread_count
from treespec.model import Model
from treespec.model.arrays import Floats, Ints
from treespec.prediction import leaf_values
from treespec.prediction.buffers import buffer_reader
from treespec.prediction.leaf_values import NO_CLASS
from treespec.prediction.output_columns import reason_columns
from treespec.prediction.scorer import Scorer, forest_of
from treespec.tables.table import Table

logger = logging.getLogger("treespec")

_PASS_BACKGROUND = (
    "Give a table of typical rows, such as the training rows, with --background (in Python, "
    "background=)."
)
# A contribution this small beside the row's others and the base is an error of rounding.
_ROUNDING = 1e-12
# Preparing the trees takes longer than explaining a row, so it is done once for each model's
# weights in training. A model lives as long as its scorer, which is quicker to look up.
_TRAINING_SHAP: "WeakKeyDictionary[Scorer, TreeShap | None]" = WeakKeyDictionary()


class Explainer:
    """Explains one model. Classes go by their codes, and a regression's one output is 0.

    Attributes:
        counted: The weights, if they are not those of training.
        bases: Each class's mean score.
    """

    def __init__(
        self, model: Model, tree_shap: TreeShap, counted: CountedWeights | None = None
    ) -> None:
        self.model, self.tree_shap, self.counted = model, tree_shap, counted
        bases = tree_shap.mean_totals / model.divisors
        self.bases = np.array([-bases[0], bases[0]]) if model.outputs.is_binary_score else bases

    @classmethod
    def for_training(cls, model: Model) -> "Explainer | None":
        """With the spec's own weights, if it has them."""
        if model.scorer not in _TRAINING_SHAP:
            forest, prepared = forest_of(model), None
            weights = training_weights(model, forest)
            if not np.isnan(weights).any():
                prepared = TreeShap(forest, weights, leaf_values.scores(model, forest))
            _TRAINING_SHAP[model.scorer] = prepared
        tree_shap = _TRAINING_SHAP[model.scorer]
        return None if tree_shap is None else cls(model, tree_shap)

    @classmethod
    def for_counts(cls, model: Model, counted: CountedWeights) -> "Explainer":
        check_spread(model, counted, _PASS_BACKGROUND)
        forest = forest_of(model)
        scores = leaf_values.scores(model, forest)
        return cls(model, TreeShap(forest, counted.of_leaves, scores), counted)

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
        if common is not None and not self.model.scorer.may_abstain:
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
        buffers = buffer_reader(table, model.used_features)(slice(0, len(table)))
        cells = np.asarray(buffers.cells[: buffers.n_buffers])[:n_features]
        result = np.full(cells.shape, np.nan)
        # Two classes may have one score between them, which counts against the first.
        is_shared = model.outputs.is_binary_score
        outputs = np.minimum(codes, 0) if is_shared else codes
        for output in np.unique(outputs[outputs != NO_CLASS]).tolist():
            is_own = outputs == output
            rows = slice(None) if is_own.all() else is_own
            found = self.tree_shap(cells[:, rows], output, n_threads)
            result[:, rows] = found / model.divisors[output]
        if is_shared:
            result *= np.where(codes == 0, -1.0, 1.0)
        result += 0.0  # This turns -0 into 0.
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
