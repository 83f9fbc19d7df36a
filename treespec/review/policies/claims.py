"""What a policy can claim, and what comes of checking it."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from treespec.model import Condition, Feature, Model, Region, Value
from treespec.model.conditions import anything
from treespec.model.outcomes import Decision, Effect
from treespec.prediction.cases import Row
from treespec.review.examples import Source

Key = TypeVar("Key")
Measure: TypeAlias = Literal["number", "class", "probability"]


class Predicts(NamedTuple):
    """The prediction is one of ``labels``, or else a number from ``least`` to ``most``."""

    labels: frozenset[Decision] | None = None
    least: float = -math.inf
    most: float = math.inf

    def allows(self, outcome: Decision) -> bool:
        if self.labels is not None:
            return outcome in self.labels
        return outcome is not None and self.least <= float(outcome) <= self.most

    def is_kept_by(self, model: Model, effect: Effect) -> bool:
        return self.allows(effect[0])


class ProbabilityBound(NamedTuple):
    """There is a prediction, and the probability of ``label`` is from ``least`` to ``most``."""

    label: Value
    least: float = 0.0
    most: float = 1.0

    def is_kept_by(self, model: Model, effect: Effect) -> bool:
        decision, probabilities = effect
        code = model.outputs.class_codes[self.label]
        return decision is not None and self.least <= min(probabilities[code], 1) <= self.most


class Monotone(NamedTuple):
    """As ``feature`` rises and all else stays, the measure times ``sign`` never falls.

    The measure is the predicted number, whether the class is ``label``, or that one's probability.
    """

    feature: Feature
    sign: int
    measure: Measure
    label: Value | None = None

    def ranks(self, model: Model, effects: Mapping[Key, Effect]) -> dict[Key, float]:
        """Each effect's measure times ``sign``, which must not fall. No prediction counts as
        another class, and is left out where the measure is a number or a probability."""
        ranks: dict[Key, float] = {}
        for key, (decision, probabilities) in effects.items():
            if self.measure == "class":
                ranks[key] = self.sign * (decision == self.label)
            elif decision is not None and self.label is None:
                ranks[key] = self.sign * float(decision)
            elif decision is not None and self.label is not None:
                ranks[key] = self.sign * probabilities[model.outputs.class_codes[self.label]]
        return ranks


class Ignores(NamedTuple):
    """Rows that differ in ``feature`` alone get the same decision and, unless ``decision_only``,
    the same probabilities."""

    feature: Feature
    decision_only: bool = False

    def ranks(self, model: Model, effects: Mapping[Key, Effect]) -> dict[Key, float]:
        """A number for each distinct effect. Two that differ are then a fall in one order or the
        other, which lets this claim share the search for a monotone one."""
        seen = {key: effect[0] if self.decision_only else effect for key, effect in effects.items()}
        numbers = {what: number for number, what in enumerate(seen.values())}
        return {key: numbers[what] for key, what in seen.items()}


Claim: TypeAlias = Predicts | ProbabilityBound | Monotone | Ignores


class Statement(NamedTuple):
    """A claim on the rows that are in any of ``regions``, which ``or`` makes several and which may
    overlap. A claim that compares two rows speaks of the pairs in which both are such rows.

    ``unknown_features`` are those that the model lacks. A statement that lists several features
    makes ``more_claims``, one for each after the first.
    """

    text: str
    line: int
    regions: tuple[Region, ...]
    claim: Claim
    unknown_features: tuple[Feature, ...]
    more_claims: tuple[Claim, ...] = ()

    def features(self, model: Model) -> list[Feature]:
        """The columns of a counterexample: what the model reads and what the statement names."""
        named = [condition.feature for region in self.regions for condition in region]
        return list(dict.fromkeys([*model.used_features, *named]))

    def pair_scopes(self, feature: Feature) -> list["PairScope"]:
        """Scopes that together cover every pair of its rows that differ only in ``feature``."""
        free = anything(feature)
        scopes = (
            PairScope(shared, one.on(feature), other.on(feature))
            for one, other in product(self.regions, repeat=2)
            if (shared := one.replace(free).intersect(other.replace(free))) is not None
            # Where one region has all the other's values of the feature, it holds the pair itself.
            if one is other or not _are_nested(one.on(feature), other.on(feature))
        )
        return list(dict.fromkeys(scopes))


class PairScope(NamedTuple):
    """Pairs of rows in ``shared``, which leaves one feature free. On that feature, one row of a
    pair meets ``first`` and the other ``second``."""

    shared: Region
    first: Condition
    second: Condition


def _are_nested(one: Condition, other: Condition) -> bool:
    return one.intersect(other) in (one, other)


class ScoredRow(NamedTuple):
    """A row and what the model gives it. ``probabilities`` are in class order, if it has any."""

    row: Row
    prediction: Decision
    probabilities: tuple[float, ...]


class Verdict(NamedTuple):
    """``holds`` is None where there is neither proof nor counterexample, which happens only
    for ensembles. A counterexample is one row, or two that differ in one feature. With data,
    ``source`` is the real row that it was made from.

    A statement that ``is_vacuous`` speaks of a rise in a feature that the model lacks, as after a
    renaming. It would hold of any such model, and so counts as failed.
    """

    statement: Statement
    holds: bool | None
    counterexample: tuple[ScoredRow, ...] = ()
    is_vacuous: bool = False
    source: Source | None = None
