"""The kinds of leaf.

``rows`` counts training rows. ``weight`` is the leaf's training weight, such as XGBoost's cover or
a bootstrap's count, where ``rows`` or ``counts`` do not give it. ``note`` is a person's text.
"""

from typing import NamedTuple, TypeAlias

from treespec.errors import ModelError, brief
from treespec.model.features import Value


class ClassLeaf(NamedTuple):
    """Decides the class ``predict``; in a forest that averages, ``predict`` is None.

    ``counts``, in class order, give the probabilities, and have ``rows`` beside them where they
    are weighted. ``proba`` stands in where counts are unknown, or overrides them, as a policy may
    demand. With neither, or with no rows counted, the leaf is certain.
    """

    predict: Value | None = None
    counts: tuple[float, ...] | None = None
    proba: tuple[float, ...] | None = None
    rows: int | None = None
    weight: float | None = None
    note: str | None = None

    def probabilities(self, classes: tuple[Value, ...]) -> tuple[float, ...]:
        if self.proba is not None:
            return self.proba
        if self.counts is not None and (total := sum(self.counts)) > 0:
            return tuple(count / total for count in self.counts)
        return tuple(float(label == self.predict) for label in classes)

    @property
    def n_rows(self) -> float | None:
        """Training rows that ended here, if known."""
        return sum(self.counts) if self.rows is None and self.counts is not None else self.rows


class ValueLeaf(NamedTuple):
    """Predicts a number, in a regression tree or forest.

    ``mean`` is that of its training rows, where it predicts another number, as a policy may demand.
    """

    predict: float
    rows: int | None = None
    weight: float | None = None
    note: str | None = None
    mean: float | None = None

    @property
    def n_rows(self) -> float | None:
        return self.rows


class ScoreLeaf(NamedTuple):
    """Adds to a boosted ensemble's raw score: one number, or one for each class."""

    score: tuple[float, ...]
    rows: int | None = None
    weight: float | None = None
    note: str | None = None

    @property
    def n_rows(self) -> float | None:
        return self.rows


class NoPrediction(NamedTuple):
    """Gives its rows no prediction. Any model may have such leaves."""

    rows: int | None = None
    weight: float | None = None
    note: str | None = None

    @property
    def predict(self) -> None:
        return None

    @property
    def n_rows(self) -> float | None:
        return self.rows


Leaf: TypeAlias = ClassLeaf | ValueLeaf | ScoreLeaf | NoPrediction


def check_size(rows: object, weight: object) -> None:
    if rows is not None and not (isinstance(rows, int) and 0 <= rows < 1e300):
        raise ModelError(f"rows is {brief(rows)}, but must be a whole number from 0 up.")
    if weight is not None and not (isinstance(weight, int | float) and 0 <= weight < 1e300):
        raise ModelError(f"weight is {brief(weight)}, but must be a number from 0 up.")
