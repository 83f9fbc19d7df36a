"""The comments beside a small tree's leaves."""

from collections.abc import Sequence

from treespec.codegen.literals import Escaper
from treespec.codegen.nodes import LeafOutcome
from treespec.model import Model, Tree
from treespec.model.statistics import leaf_statistics
from treespec.text.numbers import count_text, percent_text

# dbt reads {{, {% and {# even in comments, Spark reads ${, and sqlcmd reads $(.
escape_comment = Escaper({"{": "\\u007b", "$(": "$\\u0028"})
_MOST_LISTED = 4


def leaf_numbering(tree: Tree) -> dict[int | None, int]:
    """By a leaf's index among the nodes, its number in ``Model.apply``."""
    return {index: number for number, index in enumerate(tree.leaf_indexes(), 1)}


class LeafComments:
    """Says which of a single tree's leaves give a value, and what training saw there."""

    def __init__(self, model: Model) -> None:
        self._classes, self._numbers = model.classes, leaf_numbering(model.tree)
        self._statistics = leaf_statistics(model, model.tree)

    def __call__(self, outcomes: Sequence[LeafOutcome], comment: str) -> str:
        """The ``comment`` that the line has so far, and the comment on ``outcomes``."""
        numbers = sorted({self._numbers[o.node] for o in outcomes if o.node in self._numbers})
        if not numbers:
            text = "no prediction"
        elif len(numbers) > _MOST_LISTED:
            text = f"{len(numbers)} leaves"
        else:
            text = f"{'leaves' if numbers[1:] else 'leaf'} {', '.join(map(str, numbers))}"
        if numbers and (seen := self._seen(numbers, outcomes[0])):
            text += f": {seen}"
        for note in dict.fromkeys(outcome.note for outcome in outcomes if outcome.note):
            text += f" ({escape_comment(note)})"
        return f"{comment}; {text}" if comment else f" -- {text}"

    def _seen(self, numbers: list[int], outcome: LeafOutcome) -> str:
        seen = self._statistics.pooled([number - 1 for number in numbers])
        if seen.rows is None:
            return ""
        rows, probabilities = count_text(seen.rows, "row"), seen.probabilities
        if not self._classes or outcome.label is None or seen.is_weighted or not probabilities:
            return rows
        return f"{percent_text(probabilities[self._classes.index(outcome.label)])} of {rows}"
