"""YAML text -> plain nodes that know their lines. Built from parser events, without recursion."""

import re
from typing import Any, NamedTuple, TypeAlias

import yaml

from treespec.errors import SpecError, brief
from treespec.model.tree import MAX_DEPTH

# The splits of the deepest tree, and what surrounds them: the file, `trees`, its item, a leaf
# and its counts.
_MAX_NESTING = MAX_DEPTH + 5
_CONFLICT_MARKER = re.compile(rb"^(?:<{7,}|={7,}|>{7,})(?: |\r?$)", re.MULTILINE)
_NOTE_WITH_SYNTAX = re.compile(rb"\bnote: [^'\"\n][^,}\n]{0,1000}(?:: | #|[\[{])")
_PASTED = {
    "```": "a Markdown fence: delete it",
    "\t": "a tab: indent with spaces",
    "\xa0": "a no-break space: type a plain one",
    "：": "a full-width colon: type a plain one and a space",
}
_Loader: Any = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


class Scalar(NamedTuple):
    line: int
    text: str
    is_plain: bool


class Sequence(NamedTuple):
    line: int
    items: "list[Node]"


class Mapping(NamedTuple):
    line: int
    entries: "dict[str, tuple[Scalar, Node]]"


Node: TypeAlias = Scalar | Sequence | Mapping


def read_document(content: bytes, first_line: int = 1) -> Node | None:
    """The one document in ``content``, or None if it holds nothing.

    Args:
        first_line: The number of the content's first line, if it is only a part of a file.
    """
    try:
        return _assemble(_Loader(content), first_line)
    except yaml.MarkedYAMLError as error:
        check_no_conflict(content, first_line)
        mark = error.context_mark if "expected ':'" in str(error.problem) else error.problem_mark
        lines_above = mark.line if mark else 0
        if "nesting" in str(error.problem):  # libyaml reads ahead, and may meet its own limit.
            raise _too_deep(first_line + lines_above) from None
        raise SpecError(
            f"this is not valid YAML: {error.problem}. {_remedy(content, lines_above + 1)}",
            line=first_line + lines_above,
        ) from None
    except yaml.reader.ReaderError as error:
        raise SpecError(
            f"this is not UTF-8 text: {error.reason}. Save the spec as UTF-8.",
            line=first_line + content.count(b"\n", 0, error.position),
        ) from None


def _remedy(content: bytes, line: int) -> str:
    """Name what pasting leaves behind, which the parser notices up to a line late."""
    near = b"\n".join(content.split(b"\n", line)[max(0, line - 2) : line])
    for mark, name in _PASTED.items():
        if mark.encode() in near:
            return f"This line or the one above has {name}."
    if _NOTE_WITH_SYNTAX.search(near):
        return "Put the note on this line or the one above in quotes."
    return "Check the indentation, colons and quotes."


def check_no_conflict(content: bytes, first_line: int = 1) -> None:
    """Called once reading has failed: a conflict is then the cause, whatever the symptom."""
    if marker := _CONFLICT_MARKER.search(content):
        raise SpecError(
            "this is a merge-conflict marker. Write the lines with both sides' edits, and delete "
            "the markers. If git merged this file line by line, let treespec merge it instead: run "
            "treespec git-setup, then git checkout --merge FILE.",
            line=first_line + content.count(b"\n", 0, marker.start()),
        ) from None


def _assemble(parser: Any, first_line: int) -> Node | None:
    next_event = parser.get_event
    make = tuple.__new__  # Several times as fast as a NamedTuple's own constructor.
    children: list[Node] = []
    open_nodes: list[tuple[int, list[Node]]] = []
    while (event := next_event()) is not None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            if event.anchor or event.tag:
                raise _no_aliases(first_line + event.start_mark.line)
            line = first_line + event.start_mark.line
            children.append(make(Scalar, (line, event.value, not event.style)))
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if event.anchor or event.tag:
                raise _no_aliases(first_line + event.start_mark.line)
            open_nodes.append((first_line + event.start_mark.line, children))
            children = []
            if len(open_nodes) > _MAX_NESTING:
                raise _too_deep(open_nodes[-1][0])
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            line, siblings = open_nodes.pop()
            if kind is yaml.MappingEndEvent:
                siblings.append(make(Mapping, (line, _entries(children))))
            else:
                siblings.append(make(Sequence, (line, children)))
            children = siblings
        elif kind is yaml.AliasEvent:
            raise _no_aliases(first_line + event.start_mark.line)
        elif kind is yaml.DocumentStartEvent and children:
            raise SpecError(
                "a second YAML document starts here. Keep one spec in each file.",
                line=first_line + event.start_mark.line,
            )
    return children[0] if children else None


def _entries(children: list[Node]) -> dict[str, tuple[Scalar, Node]]:
    entries: dict[str, tuple[Scalar, Node]] = {}
    pairs = iter(children)
    for key in pairs:
        if type(key) is not Scalar:
            raise SpecError("this key is a list or a mapping. Put it in quotes.", line=key.line)
        if key.text in entries:
            raise SpecError(
                f"{brief(key.text)} appears twice, first on line {entries[key.text][0].line}. "
                "Remove one of them.",
                line=key.line,
            )
        entries[key.text] = key, next(pairs)
    return entries


def _too_deep(line: int) -> SpecError:
    problem = f"this is nested more than {MAX_DEPTH} levels deep, which is the limit."
    return SpecError(f"{problem} Use a shallower tree.", line=line)


def _no_aliases(line: int) -> SpecError:
    return SpecError(
        "a spec takes no YAML anchors, aliases or tags. Write the value out, in quotes if it "
        "starts with &, * or !.",
        line=line,
    )
