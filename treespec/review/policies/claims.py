"""What a policy can claim, and what comes of checking it."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from treespec.model import Feature, Model, Region, Value
from treespec.model.outcomes import Decision, Effect
from treespec.prediction.cases import Row

Key = TypeVar("Key")


class Predicts(NamedTuple):
    """The prediction is one of ``labels``, or else a number from ``least`` to ``most``."""

    labels: frozenset[Decision] | None = None
    least: float = -math.inf
    most: float = math.inf

    def allows(self, outcome: Decision) -> bool:
        if self.labels is not None:
            return outcome in self.labels
        return outcome is not None and self.least <= float(outcome) <= self.most


class Monotone(NamedTuple):
    """As ``feature`` rises and all else stays, the measure times ``sign`` never falls.

    The measure is the predicted number, whether the class is ``label``, or that one's probability.
    """

    feature: Feature
    sign: int
    measure: Literal["number", "class", "probability"]
    label: Value | None = None

    def ranks(self, model: Model, effects: Mapping[Key, Effect]) -> dict[Key, float]:
        """What must not fall. No prediction is not the class, and is no number at all."""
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
    """Rows that differ in ``feature`` alone get the same decision and the same probabilities."""

    feature: Feature

    def ranks(self, model: Model, effects: Mapping[Key, Effect]) -> dict[Key, float]:
        """Effects that differ get different ranks, so that in one order or the other they fall."""
        numbers = {effect: number for number, effect in enumerate(effects.values())}
        return {key: numbers[effect] for key, effect in effects.items()}


Claim: TypeAlias = Predicts | Monotone | Ignores


class Statement(NamedTuple):
    """A claim on the rows of ``region``. ``strangers`` are features that the model lacks.
    A statement that lists several features makes ``more_claims``, one for each after the first."""

    text: str
    line: int
    region: Region
    claim: Claim
    strangers: tuple[Feature, ...]
    more_claims: tuple[Claim, ...] = ()

    def features(self, model: Model) -> list[Feature]:
        """The columns of a counterexample: what the model reads and what the statement names."""
        named = [condition.feature for condition in self.region]
        return list(dict.fromkeys([*model.used_features, *named]))


class Trial(NamedTuple):
    """A row and what the model gives it. ``probabilities`` are in class order, if it has any."""

    row: Row
    prediction: Decision
    probabilities: tuple[float, ...]


class Verdict(NamedTuple):
    """``holds`` is None where there is neither proof nor counterexample, which only an ensemble
    can bring about. A counterexample is one row, or two that differ in one feature.

    A statement that ``is_vacuous`` speaks of a rise in a feature that the model lacks, as after a
    renaming. It would hold of any such model, and so counts as failed.
    """

    statement: Statement
    holds: bool | None
    counterexample: tuple[Trial, ...] = ()
    is_vacuous: bool = False
