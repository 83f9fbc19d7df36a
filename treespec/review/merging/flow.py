"""Writing parsed YAML again: in brackets on one line, or as a block that keeps its comments."""

import re
import sys

from treespec.spec.document import Mapping, Node, Scalar, Sequence
from treespec.spec.scalars import is_long_key, write_condition, write_text

STEP = 2
_UNSAFE_IN_FLOW = re.compile(r"[,\[\]{}:?\n]")


def lead_for(key: str) -> str:
    """A key as it is spelled, with its colon."""
    return f"? {key}\n:" if is_long_key(key) else f"{key}:"


def flow_text(node: Node) -> str:
    """A value on one line, with each word spelled as it was where that is safe."""
    pieces: list[str] = []
    pending: list[Node | str] = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            pieces.append(part)
        elif isinstance(part, Scalar):
            pieces.append(_scalar_text(part))
        else:
            inner: list[Node | str] = []
            if isinstance(part, Sequence):
                for item in part.items:
                    inner += [", ", item]
            else:
                for key, value in part.entries.values():
                    inner += [", ", lead_for(_scalar_text(key)).replace("\n", " ") + " ", value]
            opening, closing = "[]" if isinstance(part, Sequence) else "{}"
            pending += [closing, *reversed(inner[1:]), opening]
    return "".join(pieces)


def members_of(node: Node) -> list[tuple[int, str, Node]]:
    """For each entry or item: its line, counted from 0, its key or dash, and its value."""
    if isinstance(node, Mapping):
        return [(key.line - 1, _key_lead(key), value) for key, value in node.entries.values()]
    return [] if isinstance(node, Scalar) else [(item.line - 1, "-", item) for item in node.items]


def as_block(node: Node, comments: dict[int, tuple[str, str]]) -> list[str]:
    """The members on a line each, and likewise those of any member that holds a comment."""
    lines: list[str] = []
    left = sorted(comments, reverse=True)
    pending = [(member, "") for member in reversed(members_of(node))]
    while pending:
        (line, lead, value), margin = pending.pop()
        while left and left[-1] < line:
            lines.append(margin + comments[left.pop()][1])
        next_line = pending[-1][0][0] if pending else sys.maxsize
        is_opened = (
            bool(left) and left[-1] < next_line and _last_line(value) > max(line, left[-1] - 1)
        )
        if is_opened:
            pending += [(member, margin + " " * STEP) for member in reversed(members_of(value))]
            next_line = pending[-1][0][0]
        own = lead if is_opened else f"{lead} {flow_text(value)}"
        if left and left[-1] == line < next_line:
            own += f"  {comments[left.pop()][1]}"
        lines += [margin + part for part in own.split("\n")]
    # Comments after the last member are indented, which makes them that member's.
    return lines + [" " * STEP + comments[line][1] for line in reversed(left)]


def _last_line(node: Node) -> int:
    """Where the last member of a collection starts; -1 for anything else."""
    line = -1
    while members := members_of(node):
        line, _, node = members[-1]
    return line


def _scalar_text(scalar: Scalar) -> str:
    if scalar.is_plain and not _UNSAFE_IN_FLOW.search(scalar.text):
        return scalar.text or "null"
    return write_text(scalar.text)


def _key_lead(key: Scalar) -> str:
    if key.is_plain:
        return lead_for(key.text)
    is_condition = " " in key.text and key.text.isprintable()
    return lead_for(write_condition(key.text) if is_condition else write_text(key.text))
