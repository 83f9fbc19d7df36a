"""Reading the values of flags: lists, and NAME=VALUE pairs."""

import csv
from collections.abc import Callable
from typing import TypeVar

from treespec.errors import OptionError, brief

Kind = TypeVar("Kind")


def comma_list(text: str) -> list[str]:
    """The items of A,B,... One that holds a comma stands in double quotes, as in a CSV file."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row]


def named_values(
    words: list[str] | None, kind: Callable[[str], Kind], flag: str, form: str, example: str
) -> dict[str, Kind] | None:
    """The values by name, or None if the flag was not given. ``form`` and ``example`` show a
    user what to write."""
    values: dict[str, Kind] = {}
    for word in words or ():
        name, equals, text = word.rpartition("=")
        not_understood = OptionError(
            f"{flag} {brief(word)} is not understood. Write {form} for each flag, such as "
            f"{flag} {example}."
        )
        if not equals:
            raise not_understood
        if name in values:
            raise OptionError(f"{flag} names {brief(name)} twice. Give it once.")
        try:
            values[name] = kind(text)
        except ValueError:
            raise not_understood from None
    return values or None
