"""Conflicts, and the markers that show them in a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple, TypeAlias, TypeVar

from treespec.review.merging.outline import ITEM, file_text, indented, rejoined
from treespec.review.merging.three_way import BASE, OURS, THEIRS, Three

T = TypeVar("T")

STYLES = ("merge", "diff3", "zdiff3")


@dataclass(frozen=True)
class Conflict:
    """Two edits that cannot both be kept.

    Attributes:
        subject: What both sides changed, such as "the split on income at the root".
        ours, theirs: What each side did to it, such as "makes it income <= 40000".
        base: What it was, if that is short enough to say.
        advice: Anything more that helps to mend it.
        line: Where its first marker is in the merged text.
    """

    subject: str
    ours: str
    theirs: str
    base: str | None = None
    advice: str | None = None
    line: int = 0

    @classmethod
    def over_removal(cls, subject: str, versions: Three[object]) -> "Conflict":
        """A conflict in which each side changed a thing or, if its version is None, removed it."""
        ours, theirs = ("removes it" if x is None else "changes it" for x in versions[OURS:])
        return cls(subject, ours, theirs)

    def advised(self, advice: str) -> "Conflict":
        return replace(self, advice=advice)

    def __str__(self) -> str:
        was = f" (was {self.base})" if self.base else ""
        said = f"{self.subject}{was}: ours {self.ours}; theirs {self.theirs}."
        return f"{said} {self.advice}" if self.advice else said


@dataclass
class Choice:
    """Resolves every conflict in favour of one version, and records the conflicts that it met."""

    side: int
    conflicts: list[Conflict] = field(default_factory=list)

    def settle(self, options: Three[T], conflict: Conflict) -> T:
        self.conflicts.append(conflict)
        return options[self.side]


class Hunk(NamedTuple):
    """Lines that differ according to the side for which ``conflicts`` are settled."""

    lines: Three[list[str]]
    conflicts: list[Conflict]


Piece: TypeAlias = list[str] | Hunk


def write_pieces(write: Callable[[Choice], list[str]], indent: int) -> list[Piece]:
    """Call ``write`` with conflicts resolved for ours. If it meets any, call it for the base and
    for theirs too, and make hunks of the lines that differ."""
    ours = indented(write(choice := Choice(OURS)), indent)
    if not choice.conflicts:
        return [ours]
    base, theirs = (indented(write(Choice(side)), indent) for side in (BASE, THEIRS))
    return hunks(Three(base, ours, theirs), choice.conflicts)


def hunks(lines: Three[list[str]], conflicts: list[Conflict]) -> list[Piece]:
    """Three versions of some lines, with what the two sides share left outside the hunks."""
    base, ours, theirs = lines.map(rejoined)
    if ours == theirs:
        return [ours]
    if _indents(ours) == _indents(theirs) and len(base) in (0, len(ours)):
        pieces: list[Piece] = []
        for is_same, run in groupby(range(len(ours)), key=lambda at: ours[at] == theirs[at]):
            positions = list(run)
            part = slice(positions[0], positions[-1] + 1)
            parts = Three(base[part], ours[part], theirs[part])
            pieces.append(parts.ours if is_same else Hunk(parts, conflicts))
        return pieces
    start = _n_equal(ours, theirs)
    end = _n_equal(ours[start:][::-1], theirs[start:][::-1])
    before, after = ours[:start], ours[len(ours) - end :]
    base = base[_n_equal(base, before) :]
    base = base[: len(base) - _n_equal(base[::-1], after[::-1])]
    inner = Three(base, ours[start : len(ours) - end], theirs[start : len(theirs) - end])
    return [before, Hunk(inner, conflicts), after]


def settled_text(pieces: Iterable[Piece], side: int) -> str:
    """The text as it would be if one side were kept in every conflict."""
    parts = (piece.lines[side] if isinstance(piece, Hunk) else piece for piece in pieces)
    return file_text(line for part in parts for line in part)


def marked_text(pieces: list[Piece], style: str, marker_size: int) -> tuple[str, list[Conflict]]:
    """The text with git's markers round each hunk, and the conflicts with their lines."""
    texts: list[str] = []
    lines: list[str] = []
    found: dict[Conflict, Conflict] = {}
    number = 1
    for piece in _joined(pieces):
        if not isinstance(piece, Hunk):
            lines += piece
            continue
        # Keep a list item's dash on the same side of a marker as its first key.
        dash = [lines.pop()] if lines and lines[-1].endswith(ITEM) and all(piece.lines[1:]) else []
        texts.append(file_text(lines))
        number += texts[-1].count("\n")
        for conflict in piece.conflicts:
            found.setdefault(conflict, replace(conflict, line=number))
        base, ours, theirs = (dash + side for side in piece.lines)
        lines = [f"{'<' * marker_size} ours", *ours]
        if style != "merge":
            lines += [f"{'|' * marker_size} base", *base]
        lines += ["=" * marker_size, *theirs, f"{'>' * marker_size} theirs"]
    return "".join([*texts, file_text(lines)]), list(found.values())


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Neighbouring hunks of one conflict become one."""
    joined: list[Piece] = []
    for piece in filter(None, pieces):
        last = joined[-1] if joined else None
        if isinstance(piece, Hunk) and isinstance(last, Hunk) and _share(last, piece):
            lines = Three(*(a + b for a, b in zip(last.lines, piece.lines, strict=True)))
            joined[-1] = Hunk(lines, list(dict.fromkeys(last.conflicts + piece.conflicts)))
        else:
            joined.append(piece)
    return joined


def _share(one: Hunk, other: Hunk) -> bool:
    return any(conflict in one.conflicts for conflict in other.conflicts)


def _indents(lines: list[str]) -> list[int]:
    return [len(line) - len(line.lstrip(" ")) for line in lines]


def _n_equal(one: list[str], other: list[str]) -> int:
    """How many lines the two start with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
