"""What drives the predictions: the importances, and what the page's ``shap.js`` needs."""

from typing import Any, NamedTuple

from treespec.errors import DataError
from treespec.explanations.contribution_reports import mean_text, subject_text
from treespec.explanations.explainer import Explainer
from treespec.explanations.importances import importances_of
from treespec.explanations.tree_shap import quadrature_rule
from treespec.explanations.weights import count_weights
from treespec.model import Model
from treespec.model.arrays import Forest
from treespec.pictures.page.packing import packed
from treespec.pictures.page.pooling import FEWEST_ROWS
from treespec.pictures.statistics import name_of
from treespec.tables.table import Table
from treespec.text.phrases import label_text


class Drivers(NamedTuple):
    """What the page has for importances and contributions.

    Attributes:
        importances: The features that have any, largest first.
        weights: Where the leaves' weights come from, such as "in training".
        shap: The data of ``shap.js``. If there is none, ``obstacle`` says why.
    """

    importances: list[tuple[str, float]]
    weights: str = ""
    shap: dict[str, Any] | None = None
    obstacle: str = ""


def drivers_of(model: Model, forest: Forest, table: Table | None) -> Drivers:
    """As in ``explain``, the weights are those of training, or else are counted on the table."""
    if not model.used_features:
        return Drivers([])
    explainer = Explainer.for_training(model) or _counted_explainer(model, table)
    if explainer is None:
        return Drivers([], obstacle="no weights")
    counted = explainer.counted
    found = importances_of(model, None if counted is None else counted.of_leaves)
    importances = [(label_text(str(name)), share) for name, share in found.items() if share]
    if counted is None:
        return Drivers(importances, "in training", _shap_data(explainer, forest))
    is_small = (counted.of_leaves > 0) & (counted.of_leaves < FEWEST_ROWS)
    if model.combine and is_small.any():
        return Drivers(importances, f"on the {counted}", obstacle="small leaves")
    return Drivers(importances, f"on the {counted}", _shap_data(explainer, forest))


def _counted_explainer(model: Model, table: Table | None) -> Explainer | None:
    if table is None:
        return None
    counted = count_weights(model, [table], name_of(table))
    try:
        return Explainer.for_counts(model, counted)
    except DataError:  # All rows reach the same leaves, and say nothing of the others.
        return None


def _shap_data(explainer: Explainer, forest: Forest) -> dict[str, Any]:
    """``earlier`` is as in ``WeightedNodes``; ``bases`` and ``subjects`` go by class."""
    model, tree_shap = explainer.model, explainer.tree_shap
    n_points = tree_shap.n_points
    return {
        "leafWeights": packed(tree_shap.leaf_weights),
        "earlier": packed(tree_shap.weighted.earlier),
        "nPoints": n_points.tolist(),
        "rules": {n: quadrature_rule(n).tolist() for n in sorted(set(n_points.tolist())) if n},
        "nLevels": int(forest.depth.max()) + 1,
        "divisors": model.divisors,
        "isBinaryScore": model.outputs.is_binary_score,
        "bases": explainer.bases.tolist(),
        "subjects": [subject_text(model, code) for code in range(len(explainer.bases))],
        "mean": mean_text(explainer),
    }
