"""The one lowering of a split: ordered primitive tests, and a default.

The scorer and every exported language run this form, so none of them decides any routing.
"""

from typing import NamedTuple, TypeAlias

from treespec.model.conditions import Condition, Interval, Membership, takes_unlisted
from treespec.model.features import Feature
from treespec.model.floats import below, shortest_threshold
from treespec.model.splits import Split


class Compare(NamedTuple):
    """``x <= cut`` if ``low_side``, else ``x > cut``, in float64. A missing x fails both."""

    cut: float
    low_side: bool

    def written(self) -> tuple[str, float]:
        """The operator and exact float64 threshold that say this in the fewest digits."""
        threshold, inclusive = shortest_threshold(self.cut)
        if self.low_side:
            return "<=" if inclusive else "<", threshold
        return ">" if inclusive else ">=", threshold


class Among(NamedTuple):
    """x is the feature's value at one of ``codes``. A missing or unlisted x fails."""

    codes: tuple[int, ...]


class IsMissing(NamedTuple):
    """x is missing. Numbers in the feature's ``missing_span`` are missing too."""


Test: TypeAlias = Compare | Among | IsMissing


class Branch(NamedTuple):
    """Leads to node ``child``, or to no prediction. ``condition`` is every input that takes it."""

    child: int | None
    condition: Condition


class Routing(NamedTuple):
    """A row takes the branch of the first test that it passes, and otherwise ``default``."""

    feature: Feature
    tests: tuple[tuple[Test, Branch], ...]
    default: Branch


def lower(split: Split) -> Routing:
    """Lower a split. Missing values fail every comparison, as NaN and NULL do by themselves, so
    their branch is the default wherever it can be, and needs no test of its own."""
    if len(split.conditions) == 2 and (routing := _lower_either_side(split)):
        return routing
    branches = [Branch(child, condition) for condition, child in split.destinations()]
    for_missing = next(branch for branch in branches if branch.condition.missing)
    tests: list[tuple[Test, Branch]] = []
    if split.feature.is_category:
        default = next(branch for branch in branches if takes_unlisted(branch.condition))
    else:
        default = for_missing if for_missing.condition.takes_values else branches[-2]
    if for_missing is not default:
        tests.append((IsMissing(), for_missing))
    from_the_top: list[tuple[Test, Branch]] = []
    is_below_default = True
    for branch in branches:
        condition = branch.condition
        if branch is default:
            is_below_default = False
        elif isinstance(condition, Interval) and condition.takes_values:
            if is_below_default:
                tests.append((Compare(condition.last, low_side=True), branch))
            else:
                from_the_top.append((Compare(below(condition.first), low_side=False), branch))
        elif isinstance(condition, Membership) and condition.mask:
            tests.append((Among(tuple(condition.codes)), branch))
    return Routing(split.feature, (*tests, *reversed(from_the_top)), default)


def _lower_either_side(split: Split) -> Routing | None:
    """The same for the commonest split, quickly: one cut, with missing values to a side."""
    low, high = split.conditions
    if not isinstance(low, Interval) or not high.takes_values or low.missing == high.missing:
        return None
    branches = Branch(split.children[0], low), Branch(split.children[1], high)
    tested, default = branches if high.missing else branches[::-1]
    return Routing(low.feature, ((Compare(low.last, high.missing), tested),), default)
