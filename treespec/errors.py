"""The errors that input can cause, and the wording that they share."""

import difflib
from collections.abc import Hashable, Iterable

_LONGEST_QUOTE = 80
_MOST_CHOICES = 12


class TreespecError(Exception):
    """Base of every error that input can cause. The message says where, why and what to do."""


class ModelError(TreespecError):
    """A feature, condition, tree or model breaks a rule of the model."""


class BranchError(ModelError):
    """A split is invalid because of its branch at ``position``."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class SpecError(TreespecError):
    """A spec cannot be read; ``source`` and ``line`` say where."""

    def __init__(self, problem: str, source: str = "<spec>", line: int = 1) -> None:
        super().__init__(problem, source, line)
        self.problem, self.source, self.line = problem, source, line

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.problem}"


class DataError(TreespecError, ValueError):
    """A table cannot be read, or does not suit the job."""


class OptionError(TreespecError, ValueError):
    """An argument or flag has a value that cannot be used."""


def shortened(text: str) -> str:
    """A user's text for a message, cut short where it is long."""
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def brief(value: object) -> str:
    """Quote a user's value for a message, cut short where it is long."""
    is_huge = isinstance(value, int) and value.bit_length() > 1000  # Too long for str().
    text = "a number of over 300 digits" if is_huge else shortened(str(value))
    return repr(text) if isinstance(value, str) else text


def suggest(unknown: object, choices: Iterable[object]) -> str:
    """A sentence that names the choice nearest to ``unknown``, or else lists the choices."""
    known = list(choices)
    by_spelling = {str(choice)[:_LONGEST_QUOTE].strip().casefold(): choice for choice in known}
    wanted = str(unknown)[:_LONGEST_QUOTE].strip().casefold()
    nearest = difflib.get_close_matches(wanted, by_spelling, n=1)
    if nearest:
        return f"Did you mean {brief(by_spelling[nearest[0]])}?"
    if not known:
        return "There are none to choose from."
    listed = ", ".join(brief(choice) for choice in known[:_MOST_CHOICES])
    rest = len(known) - _MOST_CHOICES
    return f"Choose from {listed}" + (f" and {rest} more." if rest > 0 else ".")


def check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    """Raise OptionError unless ``value`` is one of ``choices``."""
    known = list(choices)
    if not isinstance(value, Hashable) or value not in known:
        raise OptionError(f"unknown {what} {brief(value)}. {suggest(value, known)}")
