"""The cost of missing a class, which picks a leaf's label and changes none of its counts.

A leaf predicts the class that it would cost most to miss: the highest count times cost.
"""

import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from treespec.errors import ModelError, OptionError, brief
from treespec.model.features import Value
from treespec.model.parsing import class_named

if TYPE_CHECKING:
    from treespec.model.model import Model

# Each class's cost, in class order; or None where all cost the same.
Costs: TypeAlias = tuple[float, ...] | None

_LEAST_COST, _MOST_COST = 1e-100, 1e100
# Products this close are tied, as 3 * 0.1 and 1 * 0.3 are meant to be.
_TIE = 1e-12


def read_cost(given: Any, classes: Sequence[Value] | None) -> dict[Value, float]:
    """Check a user's ``cost``, and give it as a spec records it: by class, in class order.

    Args:
        given: Maps classes, or their text, to costs. A class that it leaves out costs 1.
    """
    if classes is None:
        raise OptionError("cost needs classes, but this is regression. Leave cost out.")
    if not isinstance(given, Mapping):
        raise OptionError(
            f"cost is {brief(given)}, but must give the cost of missing a class, such as "
            f"{{{classes[-1]!r}: 10}}."
        )
    by_class: dict[Value, float] = {}
    for word, cost in given.items():
        try:
            label = class_named(classes, word)
        except ModelError as error:
            raise OptionError(f"cost: {error}") from None
        if label in by_class:
            raise OptionError(f"cost names the class {brief(label)} twice. Give it once.")
        cost = cost.item() if isinstance(cost, numbers.Real) and hasattr(cost, "item") else cost
        if not isinstance(cost, numbers.Real) or cost < _LEAST_COST or not cost <= _MOST_COST:
            raise OptionError(
                f"the cost of missing {brief(label)} is {brief(cost)}, but must be a finite "
                "number above 0."
            )
        by_class[label] = float(cost)
    return {label: by_class[label] for label in classes if label in by_class}


def class_costs(given: Any, classes: Sequence[Value] | None) -> Costs:
    """As ``read_cost``, with a cost for every class. ``given`` may be None."""
    if given is None:
        return None
    by_class = read_cost(given, classes)
    return tuple(by_class.get(label, 1.0) for label in classes or ())


def stored_costs(model: "Model") -> Costs:
    """The costs that the model's ``training`` records."""
    try:
        return class_costs(model.training.get("cost"), model.classes)
    except OptionError as error:
        raise ModelError(f"in the spec's training, {error}") from None


def best_class(counts: Sequence[float], costs: Costs, preferred: int | None = None) -> int:
    """The position of the class that these counts, or probabilities, should predict.

    A tie goes to the position ``preferred`` if that is part of it, and else to the first class.
    """
    at_stake, enough = counts, max(counts)
    if costs is not None:
        at_stake = [count * cost for count, cost in zip(counts, costs, strict=True)]
        enough = max(at_stake) * (1 - _TIE)
    if preferred is not None and at_stake[preferred] >= enough:
        return preferred
    return next(position for position, stake in enumerate(at_stake) if stake >= enough)
