"""What a user may say about how a file is to be read."""

import codecs
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from treespec.errors import OptionError, brief, check_choice

MISSING_WORDS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"})
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """``read_table``'s keywords, and where remarks on the reading go."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    na: Sequence[str] | str | None = None
    header: bool | None = None
    header_line: int | None = None
    names: Sequence[str] | None = None
    sheet: str | None = None
    tell: Callable[[str], None] = logging.getLogger("treespec").warning

    def __post_init__(self) -> None:
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise OptionError(
                    f"{brief(separator)} cannot separate cells. Give one such as ; or tab."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal is not None:
            check_choice("decimal mark", self.decimal, ".,")
        if self.header_line is not None and (self.header_line < 1 or self.header is False):
            raise OptionError("the header's line counts from 1, and needs a file with a header.")

    @property
    def missing_words(self) -> frozenset[str]:
        if self.na is None:
            return MISSING_WORDS
        words = [self.na] if isinstance(self.na, str) else self.na
        return frozenset({"", *(str(word).strip() for word in words)})


def option(name: str) -> str:
    """An option for a message, as both the command line and Python spell it."""
    return f"--{name.replace('_', '-')} (in Python, read_table's {name}=)"


def _check_encoding(name: str) -> None:
    try:
        codecs.getincrementaldecoder(name)
        "a".encode(name)  # Refuses codecs such as base64, which are not for text.
    except (LookupError, ValueError):
        raise OptionError(
            f"unknown encoding {brief(name)}. Usual ones are utf-8, utf-16, cp1252 and gbk."
        ) from None
