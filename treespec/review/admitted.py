"""The rows that can get a prediction at all."""

from treespec.model import Model, Region
from treespec.model.guards import admitted, is_guarded


def admitted_rows(model: Model) -> Region:
    """The rows that the features' ``required``, ``listed_only`` and ``range`` let through."""
    conditions = map(admitted, filter(is_guarded, model.features.values()))
    return Region(condition for condition in conditions if not condition.is_empty)
