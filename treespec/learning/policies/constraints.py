"""A policy's statements, as constraints on the leaves of a tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from treespec.learning.policies.limits import Limits, Prediction
from treespec.model import Condition, Feature, Interval, Region, Value
from treespec.model.conditions import set_bits
from treespec.review.policies.claims import (
    Ignores,
    Monotone,
    PairScope,
    Predicts,
    ProbabilityBound,
    Statement,
)


@dataclass(frozen=True, eq=False)
class Bound:
    """Any leaf that shares a row with ``region`` predicts within ``limits``."""

    text: str
    region: Region
    limits: Limits

    @property
    def conditions(self) -> list[Condition]:
        return list(self.region)

    @property
    def belongs_on_top(self) -> bool:
        """One condition that fixes the decision, as in "when age < 18, predict no", reads best at
        the top of a tree. It costs just one leaf there."""
        labels, least, most, has_classes = self.limits
        is_fixed = labels.bit_count() == 1 if has_classes else least == most
        return is_fixed and len(self.region) == 1


@dataclass(frozen=True, eq=False)
class Link:
    """Of two rows in ``scope`` that differ only in ``feature``, the first ranks no higher.

    Attributes:
        direction: 1 if the second row is the one with more of the feature, and -1 if with less.
            0 if it is any other row; the two must then have the same label.
        label_ranks: Each label's rank, if labels are ranked.
        positions: Which of a prediction's values are ranked.
    """

    text: str
    feature: Feature
    scope: PairScope
    direction: int
    label_ranks: tuple[float, ...] | None
    positions: tuple[int, ...]

    @property
    def conditions(self) -> list[Condition]:
        return [*self.scope.shared, self.scope.first, self.scope.second]

    def bars_feature_in(self, region: Region) -> bool:
        """Whether it forbids any use of its feature, in all of the region."""
        is_whole = all(
            c.missing and c.takes_all_values for c in (self.scope.first, self.scope.second)
        )
        return not self.direction and is_whole and self.scope.shared.covers(region)

    def joins(self, first: Region, second: Region, feature: Feature) -> bool:
        """Whether the two regions can hold the first and second row of such a pair, as far as one
        feature goes. They do hold a pair if this is true of every feature."""
        one, other = first.on(feature), second.on(feature)
        if feature.name != self.feature.name:
            return not one.intersect(other).intersect(self.scope.shared.on(feature)).is_empty
        one, other = one.intersect(self.scope.first), other.intersect(self.scope.second)
        if not self.direction:
            return not (one.is_empty or other.is_empty)
        lower, higher = (one, other) if self.direction > 0 else (other, one)
        return value_range(lower)[0] < value_range(higher)[1]

    def allows(self, first: Prediction, second: Prediction) -> bool:
        if not self.direction and first.label != second.label:
            return False
        if self.label_ranks and self.label_ranks[first.label] > self.label_ranks[second.label]:
            return False
        return all(first.values[at] <= second.values[at] for at in self.positions)

    def labels_beside(self, others: int, is_first: bool) -> int:
        """A bit for each label that one leaf may have, while the other has one of ``others``."""
        if not self.direction:
            return others
        return _labels_beside(self.label_ranks, others, is_first) if self.label_ranks else -1

    def narrowed(self, own: Limits, other: Limits, is_first: bool) -> Limits:
        """A leaf's limits, less what no prediction within the other leaf's would allow."""
        labels, least, most, are_probabilities = own
        labels &= self.labels_beside(other.labels, is_first)
        for at in self.positions:
            if is_first and other.most[at] < most[at]:
                most = (*most[:at], other.most[at], *most[at + 1 :])
            elif not is_first and other.least[at] > least[at]:
                least = (*least[:at], other.least[at], *least[at + 1 :])
        return Limits(labels, least, most, are_probabilities)


Constraint: TypeAlias = Bound | Link


def value_range(condition: Condition) -> tuple[float, float]:
    """The lowest and highest number, or position of a listed value, that passes; or, if there is
    none, infinities that cross."""
    if isinstance(condition, Interval):
        return condition.first, condition.last
    if not condition.mask:
        return float("inf"), float("-inf")
    return (condition.mask & -condition.mask).bit_length() - 1, condition.mask.bit_length() - 1


def constraints_of(statement: Statement, classes: Sequence[Value] | None) -> Iterator[Constraint]:
    for claim in (statement.claim, *statement.more_claims):
        if isinstance(claim, Predicts | ProbabilityBound):
            limits = _limits_of(claim, classes or ())
            yield from (Bound(statement.text, region, limits) for region in statement.regions)
        elif claim.feature not in statement.unknown_features:
            for scope in statement.pair_scopes(claim.feature):
                yield Link(statement.text, claim.feature, scope, *_ranking(claim, classes or ()))


def _limits_of(claim: Predicts | ProbabilityBound, classes: Sequence[Value]) -> Limits:
    free = Limits.none(len(classes))
    if isinstance(claim, ProbabilityBound):
        return free._replace(
            least=tuple(claim.least if label == claim.label else 0.0 for label in classes),
            most=tuple(claim.most if label == claim.label else 1.0 for label in classes),
        )
    if not classes:
        return free._replace(least=(claim.least,), most=(claim.most,))
    allowed = (position for position, label in enumerate(classes) if claim.allows(label))
    return free._replace(labels=sum(1 << position for position in allowed))


def _ranking(
    claim: Monotone | Ignores, classes: Sequence[Value]
) -> tuple[int, tuple[float, ...] | None, tuple[int, ...]]:
    """A Link's direction, label ranks and positions."""
    if not classes:
        return claim.sign if isinstance(claim, Monotone) else 0, None, (0,)
    if isinstance(claim, Ignores):
        return 0, None, () if claim.decision_only else tuple(range(len(classes)))
    if claim.measure == "probability":
        assert claim.label is not None
        return claim.sign, None, (classes.index(claim.label),)
    if claim.measure == "class":
        return claim.sign, tuple(float(label == claim.label) for label in classes), ()
    return claim.sign, tuple(map(float, classes)), ()


@lru_cache(1 << 12)
def _labels_beside(ranks: tuple[float, ...], others: int, is_first: bool) -> int:
    """The labels that rank no higher than some of ``others`` if ``is_first``, else no lower."""
    their_ranks = [ranks[label] for label in set_bits(others)]
    lowest, highest = min(their_ranks), max(their_ranks)
    return sum(
        1 << label
        for label, rank in enumerate(ranks)
        if (rank <= highest if is_first else rank >= lowest)
    )
