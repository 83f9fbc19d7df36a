"""Flags that are repeated as NAME=NUMBER."""

from treespec.errors import OptionError, brief


def named_numbers(
    words: list[str] | None, flag: str, form: str, example: str
) -> dict[str, float] | None:
    """The numbers by name, or None if the flag was not given. ``form`` and ``example`` show a
    user what to write."""
    numbers: dict[str, float] = {}
    for word in words or ():
        name, equals, number = word.rpartition("=")
        if name in numbers:
            raise OptionError(f"{flag} names {brief(name)} twice. Give it once.")
        try:
            numbers[name] = float(number if equals else "")
        except ValueError:
            raise OptionError(
                f"{flag} {brief(word)} is not understood. Write {form} for each flag, such as "
                f"{flag} {example}."
            ) from None
    return numbers or None
