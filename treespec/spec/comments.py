"""Where a YAML text's tokens and comments are. The parser reports neither."""

import re
from typing import Any, NamedTuple

import yaml

_Loader: Any = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
# The scanner counts these as line ends, and no editor does.
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


class Token(NamedTuple):
    """Starts at ``column`` of ``line``, and ends before column ``stop`` of ``last_line``."""

    kind: type
    line: int
    column: int
    last_line: int
    stop: int


def tokens(text: str) -> list[Token]:
    """The start of each key, and each token that has any text. Lines end in LF and count from 0."""
    lines, found = text.split("\n"), []
    for token in yaml.scan(_OTHER_LINE_ENDS.sub("_", text), _Loader):
        start: Any = token.start_mark
        end: Any = token.end_mark
        if start.index < end.index or isinstance(token, yaml.KeyToken):
            line, stop = end.line, end.column
            if not stop and line > start.line:  # A block of text ends where the next line starts.
                line, stop = line - 1, len(lines[line - 1])
            found.append(Token(type(token), start.line, start.column, line, stop))
    return found


def comments_by_line(text: str) -> dict[int, tuple[str, str]]:
    """For each line that has a comment: what stands before it, and the comment from its # on."""
    lines = text.split("\n")
    ends: dict[int, int] = {}
    for token in tokens(text):
        ends.update((line, len(lines[line])) for line in range(token.line, token.last_line))
        ends[token.last_line] = token.stop
    parts = ((line[: ends.get(at, 0)], line[ends.get(at, 0) :]) for at, line in enumerate(lines))
    return {at: (code, rest.strip()) for at, (code, rest) in enumerate(parts) if rest.strip()}
