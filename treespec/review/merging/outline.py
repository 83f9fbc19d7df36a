"""A spec's text as nested entries, each with its comments. An entry is read on first use, so a
subtree that is only compared or copied stays a run of lines."""

import re
import sys
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import yaml

from treespec.review.merging.flow import STEP, as_block, flow_text, members_of
from treespec.spec.comments import comments_by_line, tokens
from treespec.spec.document import Mapping, Node, Sequence, read_document

# Marks of our own, which YAML forbids in a file. "- tree:" is held as two lines, the first ending
# in _JOIN, so that every line starts at most one entry. _PINNED starts a comment that stays in the
# first column, however its entry is indented.
_JOIN, _PINNED = "\0", "\1"
ITEM = "-" + _JOIN
# A line's rank is twice its indent, plus one for a list's item, which may stand level with its key.
_COMMENT, _CONTINUATION = -1, sys.maxsize

_QUOTED = r"""'(?:[^'\n]++|'')*+'|"(?:[^"\\\n]++|\\.)*+\""""
_KEY = rf"(?:{_QUOTED}|-?\w[^:#\n]*+):"
_VALUE = rf"{_QUOTED}|-?\w[^#\n]*?|[\[{{](?:[^'\"#\n]++|(?<=\w)'|{_QUOTED})*+(?<=[\]}}])"
_HEAD = rf"({_KEY})( +(?:{_VALUE}))?( +#.*| *)"
_SIMPLE_HEAD = re.compile(_HEAD)
_UNUSUAL_LINE = re.compile(rf"^(?! *+(?:#.*|(?:- +)?{_HEAD})?$)", re.MULTILINE)
_ITEM_WITH_KEY = re.compile(r"\n( *+)-( +)")
_HELD_APART = re.compile(rf"^( *[-:]){_JOIN}\n( +)(?=[^#\s])", re.MULTILINE)


class _Head(NamedTuple):
    """An entry's own text: its key and colon, or its dash; any value; any comment after that."""

    lead: str
    value: str
    comment: str


class Entry:
    """A key and its value, or an item of a list, with the comments above and inside it.

    Args:
        lines, ranks: The entry's lines as they stand in the file, and the rank of each.
        start: Which of them holds the key.
    """

    def __init__(self, lines: list[str], ranks: list[int], start: int) -> None:
        self._lines, self._ranks, self._start = lines, ranks, start
        self._indent = ranks[start] // 2
        self.is_item = ranks[start] % 2 == 1
        self._end = start + 1
        while self._end < len(ranks) and ranks[self._end] == _CONTINUATION:
            self._end += 1

    @cached_property
    def lines(self) -> list[str]:
        """All its lines. Here and in the properties below, the key's indent is taken off."""
        return _dedented(self._lines, self._indent)

    @property
    def above(self) -> list[str]:
        """The comments before the key's line."""
        return _dedented(self._lines[: self._start], self._indent)

    @property
    def lead(self) -> str:
        """The key as it is spelled, with its colon; or an item's dash."""
        return self._head.lead

    @property
    def value(self) -> str:
        """What follows the colon, unless that is a block of entries."""
        return self._head.value

    @property
    def comment(self) -> str:
        """The comment at the end of the key's line, with the spaces before it."""
        return self._head.comment

    @property
    def rest(self) -> list[str]:
        """The lines after the key's own: any block of entries, then the comments ``below``."""
        return self.lines[self._end :]

    @cached_property
    def body(self) -> str:
        """All but the key and its comments, to compare by."""
        return "\n".join([self.value, *self.rest])

    @property
    def below(self) -> list[str]:
        """The comments after its last child."""
        return _dedented(self._lines[self._bounds[-1] :], self._indent)

    @property
    def is_block(self) -> bool:
        return len(self._bounds) > 1

    @property
    def step(self) -> int:
        """How much further its children are indented."""
        return self.children[0]._indent - self._indent if self.is_block else STEP

    @cached_property
    def key(self) -> str:
        if self.lead[0].isalnum():
            return self.lead[:-1].rstrip()
        document = _parsed([self.lead])
        return next(iter(document.entries)) if isinstance(document, Mapping) else ""

    @cached_property
    def node(self) -> Node:
        """The value, as YAML reads it."""
        document = _parsed(self.lines[self._start :])
        if isinstance(document, Sequence):
            return document.items[0]
        assert isinstance(document, Mapping)
        return next(iter(document.entries.values()))[1]

    @cached_property
    def children(self) -> "list[Entry]":
        """The entries of a mapping or the items of a list, whether in a block or in brackets."""
        if not self.is_block:
            return _unfolded(self.node, self._own_text)
        return _entries(self._lines, self._ranks, self._bounds)

    @cached_property
    def by_key(self) -> "dict[str, Entry]":
        return {child.key: child for child in self.children}

    @cached_property
    def inner_comments(self) -> list[str]:
        """The comments of its body."""
        if "#" not in self.body:
            return []
        text = _unmarked("\n".join([self.lead + self.value, *self.rest]))
        return [comment for _, comment in comments_by_line(text).values()]

    @property
    def comments(self) -> set[str]:
        own = map(comment_text, [*self.above, self.comment])
        return {*own, *self.inner_comments} - {""}

    @cached_property
    def _own_text(self) -> str:
        return "\n".join(_dedented(self._lines[self._start : self._end], self._indent))

    @cached_property
    def _head(self) -> _Head:
        text = self._own_text
        if simple := _SIMPLE_HEAD.fullmatch(text):
            return _Head(simple[1], simple[2] or "", simple[3].rstrip())
        if text.endswith(_JOIN):
            return _Head(text, "", "")
        found = tokens(text)
        lead = next(t for t in found if t.kind in (yaml.ValueToken, yaml.BlockEntryToken))
        lines = text.split("\n")
        cut = sum(len(line) + 1 for line in lines[: lead.last_line]) + lead.stop
        end = found[-1].stop if len(lines) == 1 else len(text)
        return _Head(text[:cut], text[cut:end], text[end:].rstrip())

    @cached_property
    def _bounds(self) -> list[int]:
        return _child_bounds(self._lines, self._ranks, self._end)


def outline(text: str) -> tuple[list[Entry], list[str]]:
    """The entries of a YAML text whose lines end in LF, and the comments after the last."""
    if _UNUSUAL_LINE.search(text):
        lines, ranks = _scanned(text)
    else:
        apart = _ITEM_WITH_KEY.sub(rf"\n\1{ITEM}\n\1 \2", "\n" + text)
        lines = apart.removesuffix("\n").split("\n")[1:]
        ranks = [
            2 * (len(line) - len(words)) + (words == ITEM)
            if (words := line.lstrip(" ")) and words[0] != "#"
            else _COMMENT
            for line in lines
        ]
    bounds = _child_bounds(lines, ranks, 0)
    if len(bounds) == 1:  # The whole document is in braces, as JSON is.
        return _unfolded(_parsed([text]), text), []
    return _entries(lines, ranks, bounds), lines[bounds[-1] :]


def entry_of(lines: list[str]) -> Entry:
    """The one entry that these lines hold."""
    (entry,), _ = outline(file_text(lines))
    return entry


def file_text(lines: Iterable[str]) -> str:
    """The lines of entries as YAML."""
    return _unmarked(_with_items_joined("\n".join([*lines, ""])))


def rejoined(lines: list[str]) -> list[str]:
    """With each item's dash back on the line of its first key. They can be indented no more."""
    return _with_items_joined("\n".join([*lines, ""])).split("\n")[:-1]


def _with_items_joined(text: str) -> str:
    def joined(found: re.Match[str]) -> str:
        return found[1].ljust(len(found[2])) if len(found[2]) > len(found[1]) else found[0]

    return _HELD_APART.sub(joined, text) if _JOIN in text else text


def indented(lines: list[str], indent: int) -> list[str]:
    margin = " " * indent
    return [margin + line if line and line[0] != _PINNED else line for line in lines]


def comment_text(line: str) -> str:
    return line.strip(" \t" + _PINNED)


def in_brackets(lines: list[str]) -> str:
    """A block of entries as one value on one line, without its comments."""
    return flow_text(_parsed(lines))


def _parsed(lines: list[str]) -> Node:
    document = read_document(_unmarked("\n".join([*lines, ""])).encode())
    assert document is not None
    return document


def _unmarked(text: str) -> str:
    return text.replace(_JOIN, "").replace(_PINNED, "")


def _dedented(lines: list[str], indent: int) -> list[str]:
    if not indent:
        return lines
    margin = " " * indent
    return [
        line[indent:] if line.startswith(margin) else _PINNED * (line[:1] == "#") + line.lstrip(" ")
        for line in lines
    ]


def _child_bounds(lines: list[str], ranks: list[int], start: int) -> list[int]:
    """Where each entry of the block from ``start`` on begins, and where the last one ends.

    Comments belong to the entry below them, unless they are indented further than it is.
    """
    heads = [next((at for at in range(start, len(ranks)) if ranks[at] != _COMMENT), None)]
    if heads[0] is None:
        return [start]
    rank, bounds = ranks[heads[0]], [start]
    search, position = [*ranks, rank], heads[0]
    while position < len(ranks):
        position = bound = search.index(rank, position + 1)
        deeper = " " * (rank // 2 + 1)
        while ranks[bound - 1] == _COMMENT and not (
            lines[bound - 1].startswith(deeper) and lines[bound - 1].strip()
        ):
            bound -= 1
        bounds.append(bound)
    return bounds


def _entries(lines: list[str], ranks: list[int], bounds: list[int]) -> list[Entry]:
    entries = []
    for start, stop in pairwise(bounds):
        head = start
        while ranks[head] == _COMMENT:
            head += 1
        entries.append(Entry(lines[start:stop], ranks[start:stop], head - start))
    return entries


def _scanned(text: str) -> tuple[list[str], list[int]]:
    """The lines and their ranks, where only YAML's scanner can tell which lines start an entry."""
    written = text.removesuffix("\n").split("\n")
    starts: dict[int, list[tuple[int, bool]]] = {}
    continued: set[int] = set()
    brackets, last_line = 0, None
    for token in tokens(text):
        if not brackets and token.kind in (yaml.KeyToken, yaml.BlockEntryToken):
            is_item = token.kind is yaml.BlockEntryToken
            starts.setdefault(token.line, []).append((token.column, is_item))
            last_line = token.line
        elif last_line is not None and token.kind is not yaml.DocumentEndToken:
            continued.update(range(last_line + 1, token.last_line + 1))
            last_line = token.last_line
        brackets += token.kind in (yaml.FlowMappingStartToken, yaml.FlowSequenceStartToken)
        brackets -= token.kind in (yaml.FlowMappingEndToken, yaml.FlowSequenceEndToken)
    lines, ranks = [], []
    for number, line in enumerate(written):
        rank = _CONTINUATION if number in continued else _COMMENT
        for column, is_item in starts.get(number, ()):
            if line[:column].strip():
                lines.append(line[:column].rstrip() + _JOIN)
                ranks.append(rank)
                line = " " * column + line[column:]
            rank = 2 * column + is_item
        lines.append(line)
        ranks.append(rank)
    return lines, ranks


def _unfolded(node: Node, text: str) -> list[Entry]:
    """A collection in brackets as entries. ``text`` is where it stands, with its comments."""
    if "#" in text and "\n" in text and (comments := comments_by_line(_unmarked(text))):
        return outline(file_text(as_block(node, comments)))[0] if members_of(node) else []
    entries = []
    for _, lead, value in members_of(node):
        lines = f"{lead} {flow_text(value)}".split("\n")
        entries.append(Entry(lines, [int(lead == "-")] + [_CONTINUATION] * (len(lines) - 1), 0))
        vars(entries[-1])["node"] = value
    return entries
