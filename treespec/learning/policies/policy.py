"""A policy that a tree is to keep: reading it, refusing it if no tree can, and the final proof."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from treespec.errors import ModelError, OptionError, brief
from treespec.learning.dataset import Dataset
from treespec.learning.policies.constraints import Bound, Constraint, Link, constraints_of
from treespec.learning.policies.draft import Draft
from treespec.learning.policies.settling import Contradiction, settle
from treespec.model import Feature, Model, NoPrediction, Region, Tree
from treespec.model.spelling import value_text
from treespec.prediction.cases import example_row
from treespec.review.policies.claims import Monotone, Statement
from treespec.review.policies.proving import verdict
from treespec.review.policies.reading import read_given_policy
from treespec.text.phrases import row_text

# With more statements in a contradiction, it takes too long to find which can be left out.
_MOST_TO_MINIMIZE = 30
# In the grower's units. Squared errors, and the variance of those, must not overflow.
_FARTHEST_PREDICTION = 1e60


@dataclasses.dataclass(frozen=True, eq=False)
class Policy:
    """A policy's statements, and what they demand of a growing tree.

    Attributes:
        unused: The features that no split may test, and that no other statement names.
        constraints: What else the statements demand. With none, any tree without the ``unused``
            features keeps the policy.
    """

    statements: tuple[Statement, ...]
    unused: frozenset[str]
    constraints: tuple[Constraint, ...]

    @classmethod
    def read(cls, given: Any, model: Model) -> "Policy":
        """Read a policy as ``check`` does, or with None the model's own. Its tree plays no part."""
        statements = read_given_policy(given, model)
        constraints: list[Constraint] = []
        for statement in statements:
            _check_features_are_known(statement)
            constraints += constraints_of(statement, model.classes)
        barring = [c for c in constraints if isinstance(c, Link) and c.bars_feature_in(Region())]
        others = [constraint for constraint in constraints if constraint not in barring]
        unused = {link.feature.name for link in barring} - _features_named(others).keys()
        kept = [c for c in constraints if not (c in barring and c.feature.name in unused)]
        return cls(tuple(statements), frozenset(unused), tuple(kept))

    @classmethod
    def for_data(cls, given: Any, data: Dataset, target: str | None) -> "Policy":
        """Read a policy for a tree that is yet to be grown, and check that one could keep it."""
        features = [column.feature for column in data.columns]
        model = Model(Tree([NoPrediction()]), features, data.classes, target, check=False)
        policy = cls.read(given, model)
        if len(policy.unused) == len(features):
            raise OptionError("the policy leaves no column to learn from. Let it use one.")
        policy.check_is_consistent(data)
        return policy

    @property
    def texts(self) -> list[str]:
        """What a spec records."""
        return [statement.text for statement in self.statements]

    @property
    def named_features(self) -> Mapping[str, Feature]:
        """The features whose values the constraints depend on."""
        return _features_named(self.constraints)

    def remarks_on_unknown_columns(self, names: Collection[str]) -> list[str]:
        """A "never uses" that names no column of the table is true, and protects nothing."""
        named = (
            feature.name for statement in self.statements for feature in statement.unknown_features
        )
        return [
            f"The policy names {brief(name)}, but the table has no such column. If it has one "
            "under another name, the tree may use that."
            for name in dict.fromkeys(named)
            if name not in names
        ]

    def usable(self, data: Dataset) -> Dataset:
        """The data without the features that are never to be used."""
        columns = tuple(c for c in data.columns if c.feature.name not in self.unused)
        return (
            data
            if len(columns) == len(data.columns)
            else dataclasses.replace(data, columns=columns)
        )

    def check_is_consistent(self, data: Dataset) -> None:
        """Raise OptionError if no tree could keep the policy, with a row on which it clashes."""
        _check_bounds_are_near(data, self.constraints)
        if (found := _contradiction(data, self.constraints)) is None:
            return
        texts = list(dict.fromkeys(constraint.text for constraint in found.constraints))
        for text in texts[:] if len(texts) <= _MOST_TO_MINIMIZE else ():
            others = [c for c in self.constraints if c.text != text and c.text in texts]
            if (smaller := _contradiction(data, others)) and smaller.is_proven >= found.is_proven:
                found = smaller
                texts.remove(text)
        raise refusal(found)

    def prove(self, model: Model) -> None:
        """Raise ModelError unless ``check`` proves every statement of the model."""
        for statement in self.statements:
            if not (found := verdict(model, statement)).holds:
                trials = (
                    f"the row {row_text(row)} gets "
                    + ("no prediction" if prediction is None else value_text(prediction))
                    for row, prediction, _ in found.counterexample
                )
                raise ModelError(
                    f"the tree cannot be made to keep {brief(statement.text)}: "
                    f"{', and '.join(trials)}. Change the statement, or the spec."
                )


def refusal(found: Contradiction) -> OptionError:
    named = _features_named(found.constraints).values()
    row = row_text(example_row(found.region, named))
    problem = "the policy contradicts itself: no prediction"
    if not found.is_proven:
        problem = "the policy seems to contradict itself: no prediction that was tried"
    texts = dict.fromkeys(constraint.text for constraint in found.constraints)
    return OptionError(
        f"{problem} for {f'the row {row}' if row else 'any row'} keeps all of these. "
        "Change or remove one." + "".join(f"\n  {text}" for text in texts)
    )


def _contradiction(data: Dataset, constraints: Sequence[Constraint]) -> Contradiction | None:
    try:
        settle(Draft(data, np.arange(0), constraints))
    except Contradiction as found:
        return found
    return None


def _check_bounds_are_near(data: Dataset, constraints: Iterable[Constraint]) -> None:
    centre, unit = data.target_scale
    for bound in (each for each in constraints if isinstance(each, Bound)):
        distance = max(bound.limits.least[0] - centre, centre - bound.limits.most[0])
        if distance > _FARTHEST_PREDICTION * unit:
            raise OptionError(
                f"the policy's statement {brief(bound.text)} demands a number that is too far "
                "from the target's values to compute with. Correct it."
            )


def _check_features_are_known(statement: Statement) -> None:
    """``check`` lets a feature that the model lacks take any value. Here that would make every row
    obey a statement that is meant for a few."""
    named = [condition.feature for region in statement.regions for condition in region]
    if isinstance(statement.claim, Monotone):
        named.append(statement.claim.feature)
    for feature in named:
        if feature in statement.unknown_features:
            raise OptionError(
                f"the policy's statement {brief(statement.text)} depends on {brief(feature.name)}, "
                "which is not among the columns to learn from. Add or keep that column, or remove "
                "the statement."
            )


def _features_named(constraints: Iterable[Constraint]) -> dict[str, Feature]:
    return {c.feature.name: c.feature for each in constraints for c in each.conditions}
