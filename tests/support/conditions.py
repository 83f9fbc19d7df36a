"""Making conditions for tests."""

from treespec.model.conditions import Interval, interval
from treespec.model.floats import INF, above, cut_at


def either_side(feature, threshold, inclusive=True, missing=None):
    """``x <= threshold`` (``x <`` unless ``inclusive``) and its opposite. Either may be empty.

    The threshold is exact: a float32 feature rounds x, and never the threshold.
    """
    cut = cut_at(threshold, inclusive, feature.is_float32)
    low = interval(feature, -INF, cut, missing == "low")
    if cut == INF:
        return low, Interval(feature, INF, -INF, missing == "high")
    return low, Interval(feature, above(cut) if low.takes_values else -INF, INF, missing == "high")
