"""The rows that a statement speaks of: conditions joined by ``and`` and ``or``, with brackets."""

import re
from collections.abc import Callable, Collection

from treespec.errors import ModelError, brief
from treespec.model import Condition, Region

MOST_REGIONS, _MOST_BRACKETS = 256, 20
# A final "or missing" is part of the condition before it, as in a spec.
_JOINT = r" +(and|or(?! +missing *(?:$|\)| (?:and|or) ))) +"
_JOINT_PATTERN = re.compile(_JOINT, re.I)
_END = re.compile(rf"(?={_JOINT})|$", re.I)
_END_IN_BRACKETS = re.compile(rf"(?={_JOINT}|\))|$", re.I)


class ScopeReader:
    """Reads the text between ``when`` and the comma.

    Args:
        blanked: ``text`` at the same length, with what stands in quotes or lists hidden.
        names: The model's features, one of which may itself start with a bracket.
        condition: Reads one condition, or raises ModelError.
    """

    def __init__(
        self, text: str, blanked: str, names: Collection[str], condition: Callable[[str], Condition]
    ) -> None:
        self._text, self._blanked, self._condition = text, blanked, condition
        self._bracketed_names = tuple(name for name in names if name.startswith("("))
        self._position = 0

    def regions(self) -> list[Region]:
        """A row meets the conditions if it is in any of these. They may overlap."""
        regions = self._expression(depth=0)
        if self._position < len(self._text):
            raise self._misplaced()
        return regions

    def _expression(self, depth: int) -> list[Region]:
        regions, first_word = self._operand(depth), None
        while joint := _JOINT_PATTERN.match(self._blanked, self._position):
            word = joint[1].lower()
            if first_word not in (None, word):
                raise ModelError(
                    "these conditions mix 'and' with 'or', which can be read in two ways. "
                    "Add brackets, as in: (a or b) and c, or as in: a or (b and c)."
                )
            first_word, self._position = word, joint.end()
            others = self._operand(depth)
            if word == "or":
                regions = [*regions, *others]
            else:
                shared = (one.intersect(other) for one in regions for other in others)
                regions = [region for region in shared if region is not None]
            regions = list(dict.fromkeys(regions))
            if not regions:
                raise _no_row()
            if len(regions) > MOST_REGIONS:
                raise ModelError(
                    f"these conditions have over {MOST_REGIONS} alternatives, which is the limit. "
                    "List a category's values, as in x in [a, b], or split the statement."
                )
        return regions

    def _operand(self, depth: int) -> list[Region]:
        self._skip_spaces()
        rest = self._text[self._position :]
        if not rest.startswith("(") or rest.startswith(self._bracketed_names):
            if (region := Region().restrict(self._next_condition(depth))) is None:
                raise _no_row()
            return [region]
        if depth == _MOST_BRACKETS:
            raise ModelError(f"brackets go at most {_MOST_BRACKETS} deep. Split the statement.")
        self._position += 1
        regions = self._expression(depth + 1)
        self._skip_spaces()
        if not self._text.startswith(")", self._position):
            raise self._misplaced()
        self._position += 1
        return regions

    def _next_condition(self, depth: int) -> Condition:
        """The shortest stretch that reads as a condition, since a name or value may itself hold
        "and", "or" or a bracket."""
        failures = []
        for end in (_END_IN_BRACKETS if depth else _END).finditer(self._blanked, self._position):
            try:
                condition = self._condition(self._text[self._position : end.start()])
            except ModelError as error:
                failures.append(error)
            else:
                self._position = end.start()
                return condition
        raise failures[0]

    def _skip_spaces(self) -> None:
        while self._text.startswith(" ", self._position):
            self._position += 1

    def _misplaced(self) -> ModelError:
        if rest := self._text[self._position :].strip():
            return ModelError(
                f"{brief(rest)} cannot follow a closing bracket. Go on with 'and' or 'or' and a "
                "whole condition; 'or missing' belongs inside the bracket."
            )
        return ModelError("a bracket in these conditions is never closed. Add the ')'.")


def _no_row() -> ModelError:
    return ModelError("no row meets all these conditions. Correct one of them.")
