"""A model's leaves as boxes. The part that no question changes is made once for each model."""

from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from treespec.model import Condition, Feature, Model
from treespec.prediction.scorer import Scorer
from treespec.search.boxes import forest_boxes
from treespec.search.scores import Leaves, Scores
from treespec.search.space import Box, Space, hull

# All the boxes are kept up to this many nodes times columns, which takes some 25 MB. A larger model
# gets, for each question, only those that its rows reach.
_MOST_KEPT_LIMITS = 4_000_000

# A scorer lives as long as its model and, unlike it, is quick to hash.
_kept: WeakKeyDictionary[Scorer, tuple[Space, Leaves | None]] = WeakKeyDictionary()


def lay_out(
    model: Model,
    features: Iterable[Feature],
    regions: Sequence[Iterable[Condition]],
    twin: tuple[str, Feature] | None = None,
) -> tuple[Space, list[Box], Scores]:
    """The space of a question, a box for each of its regions, and the leaves that they can reach.

    Args:
        features: What the question names. Those that the model reads may be left out.
        twin: As in ``Space.refined``.
    """
    own_space, leaves = own_layout(model)
    space = own_space.refined(features, [c for region in regions for c in region], twin)
    boxes = [space.box_of(region) for region in regions]
    within = boxes[0] if len(boxes) == 1 else hull(np.array(boxes), np.array([0]))[0]
    if leaves is None:
        leaves = leaves_within(model, space, within)
    else:
        leaves = leaves.take(*leaves.boxes.within(own_space, space, within))
    return space, boxes, Scores(model.guarded, leaves)


def own_layout(model: Model) -> tuple[Space, Leaves | None]:
    """The cells that the model alone tells apart and, unless it is large, all its leaves."""
    scorer = model.scorer
    if scorer not in _kept:
        space = Space.of(model.used_features, [scorer.forest.branches])
        is_small = len(scorer.forest.parent) * space.n_columns <= _MOST_KEPT_LIMITS
        _kept[scorer] = space, leaves_within(model, space, space.whole) if is_small else None
    return _kept[scorer]


def leaves_within(model: Model, space: Space, within: Box) -> Leaves:
    forest = model.scorer.forest
    boxes, nodes = forest_boxes(space, forest, forest.destinations(), within)
    return Leaves.of(model.guarded, forest, boxes, nodes)
