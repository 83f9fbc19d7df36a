"""Merging comments, and keys with their values: a spec's header, and the fields of a leaf."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

from treespec.errors import shortened
from treespec.review.merging.conflicts import Choice, Conflict
from treespec.review.merging.flow import flow_text
from treespec.review.merging.outline import Entry, comment_text, in_brackets, indented
from treespec.review.merging.three_way import (
    OURS,
    THEIRS,
    Three,
    is_kept,
    merged_list,
    merged_order,
    preferred,
    rival_replacements,
    winner,
)
from treespec.spec.document import Mapping, Node, Scalar, Sequence
from treespec.spec.scalars import read_plain

Entries: TypeAlias = Three[Entry | None]

# These lists are merged item by item. Any other list is one value, and so is a calibration.
_SETS = ("values", "classes", "policy")
_TEXTS = ("note", "target")


class Body(NamedTuple):
    """What follows a key: the rest of its line, and the lines below."""

    value: str
    rest: list[str]


def body_of(entry: Entry) -> Body:
    return Body(entry.value, entry.rest)


def meaning(node: Node, key: str = "") -> Hashable:
    """What a value says, however it is spelled."""
    if isinstance(node, Sequence):
        return tuple([meaning(item) for item in node.items])
    if isinstance(node, Mapping):
        return frozenset((name, meaning(item, name)) for name, (_, item) in node.entries.items())
    is_padded = len(node.text) > 1 and node.text[0] == "0" and node.text.isdigit()  # As in 007.
    is_text = not node.is_plain or key in _TEXTS or is_padded
    value = node.text if is_text else read_plain(node.text)
    return value, isinstance(value, bool)


def parts(entries: Entries, part: Callable[[Entry], Any], absent: Any = None) -> Three[Any]:
    return entries.map(lambda entry: absent if entry is None else part(entry))


def merged_entry(entries: Entries, key: str, subject: str, choice: Choice) -> list[str]:
    """The lines of a key and its value; none if it is removed. ``subject`` names it to people."""
    lines = parts(entries, lambda entry: entry.lines, [])
    if (side := winner(lines)) is not None:
        return list(lines[side])
    base, ours, theirs = entries
    if ours is None or theirs is None:
        kept = ours or theirs
        assert base is not None and kept is not None
        if meaning(kept.node, key) == meaning(base.node, key) and kept.comments <= base.comments:
            return []
        return list(choice.settle(lines, value_conflict(entries, subject)))
    body = _merged_body(entries, key, subject, choice)
    if body is None:
        return []
    return entry_lines(entries, preferred(parts(entries, lambda e: e.lead)), body, subject, choice)


def with_key_disputed(
    entries: Entries, subject: str, key: str, advice: str, choice: Choice
) -> list[str]:
    """The lines of a mapping that both sides have, merged but for one key, which conflicts."""
    body = _merged_mapping(entries, subject, choice, {key: advice})
    return entry_lines(entries, preferred(parts(entries, lambda e: e.lead)), body, subject, choice)


def entry_lines(entries: Entries, lead: str, body: Body, subject: str, choice: Choice) -> list[str]:
    """An entry's lines, given its key and body, with the merged comments of its key."""
    above = merged_comments(parts(entries, lambda entry: entry.above, []), subject, choice)
    beside = parts(entries, lambda entry: [entry.comment] if entry.comment else [], [])
    comment = "".join(merged_comments(beside, subject, choice))
    if comment and "\n" in body.value:
        above, comment = [*above, comment.strip()], ""
    return [*above, *f"{lead}{body.value}{comment}".split("\n"), *body.rest]


def key_lines(entries: Entries, subject: str, choice: Choice, lead: str | None = None) -> list[str]:
    """The line of a key whose block is to follow, with its comments."""
    lead = lead or preferred(parts(entries, lambda entry: entry.lead))
    return entry_lines(entries, lead, Body("", []), subject, choice)


def merged_below(entries: Entries, subject: str, choice: Choice) -> list[str]:
    return merged_comments(parts(entries, lambda entry: entry.below, []), subject, choice)


def merged_comments(lines: Three[list[str]], subject: str, choice: Choice) -> list[str]:
    """Both sides' new comments are kept. Only different edits to one comment conflict."""
    if (side := winner(lines)) is not None:
        return lines[side]
    numbered = lines.map(_numbered)
    if rival_replacements(numbered.map(lambda keys: [key for key in keys if key[0]])):
        base, ours, theirs = lines.map(lambda some: " ".join(map(comment_text, some)).strip())
        edits = [_edit_text(f'"{text}"' if text else None) for text in (ours, theirs)]
        conflict = Conflict(f"the comment on {subject}", edits[0], edits[1], shortened(base))
        return choice.settle(lines, conflict)
    written = numbered.theirs | numbered.ours
    return [written[key] for key in merged_list(numbered.map(list)).keys]


def collection(entries: Entries, members: list[str], below: list[str], empty: str = "{}") -> Body:
    """Merged members as a block or in brackets, as the sides have it and their comments allow."""
    if not members:
        return Body(f" {empty}", below)
    is_block = preferred(parts(entries, lambda entry: entry.is_block, False))
    if is_block or (any("#" in line for line in members) and _has_comments(entries)):
        return Body("", indented(members, step_of(entries)) + below)
    return Body(f" {in_brackets(members)}", below)


def key_order(fields: Three[dict[str, Entry]]) -> list[str]:
    """Of two keys that are added in one place, a note goes last, as the writer has it."""
    return merged_order(fields.map(list), rank=lambda key: (key == "note", key)).keys


def step_of(entries: Entries) -> int:
    return int(preferred(parts(entries, lambda entry: entry.step)))


def value_conflict(entries: Entries, subject: str) -> Conflict:
    values = parts(entries, lambda entry: flow_text(entry.node))
    comments = parts(entries, lambda entry: entry.comments)

    def edit_text(side: int) -> str:
        if values[side] != values.base:
            return _edit_text(values[side])
        return "leaves it" if comments[side] == comments.base else "changes a comment on it"

    return Conflict(
        subject, edit_text(OURS), edit_text(THEIRS), values.base and shortened(values.base)
    )


def _edit_text(value: str | None) -> str:
    return "removes it" if value is None else f"makes it {shortened(value)}"


def _merged_body(entries: Entries, key: str, subject: str, choice: Choice) -> Body | None:
    bodies: Three[Body | None] = parts(entries, body_of)
    if (side := winner(bodies)) is not None:
        return bodies[side]
    kinds = {type(entry.node) for entry in entries if entry is not None}
    if kinds == {Mapping} and key != "calibration":
        return _merged_mapping(entries, subject, choice)
    if kinds == {Sequence} and key in _SETS and (body := _merged_set(entries, subject, choice)):
        return body
    side = winner(parts(entries, lambda entry: (meaning(entry.node, key), entry.inner_comments)))
    return choice.settle(bodies, value_conflict(entries, subject)) if side is None else bodies[side]


def _merged_mapping(
    entries: Entries, subject: str, choice: Choice, disputed: dict[str, str] | None = None
) -> Body:
    """``disputed`` has advice for each key that is to conflict although it might merge."""
    fields = parts(entries, lambda entry: entry.by_key, {})
    members = []
    for key in key_order(fields):
        children = Three(*(found.get(key) for found in fields))
        if disputed and key in disputed:
            conflict = value_conflict(children, f"{key} of {subject}").advised(disputed[key])
            members += choice.settle(parts(children, lambda child: child.lines, []), conflict)
        else:
            members += merged_entry(children, key, f"{key} of {subject}", choice)
    return collection(entries, members, merged_below(entries, subject, choice))


def _merged_set(entries: Entries, subject: str, choice: Choice) -> Body | None:
    """None where the order is in doubt, or both sides replaced one item."""
    items = parts(entries, lambda entry: {meaning(c.node): c for c in entry.children}, {})
    keys = items.map(list)
    order = merged_order(keys)
    if order.is_disputed or rival_replacements(keys) == 2:
        return None
    members = []
    for key in order.keys:
        children = Three(*(found.get(key) for found in items))
        if is_kept(children.map(bool)) or any(child and child.comments for child in children):
            members += merged_entry(children, "", f"an item of {subject}", choice)
    return collection(entries, members, merged_below(entries, subject, choice), "[]")


def _has_comments(entries: Entries) -> bool:
    sides = (entry for entry in entries[1:] if entry and not isinstance(entry.node, Scalar))
    return any(child.comments for entry in sides for child in entry.children)


def _numbered(lines: list[str]) -> dict[tuple[str, int], str]:
    """Each line under its text and the number of times that it has occurred."""
    seen: Counter[str] = Counter()
    found = {}
    for line in lines:
        seen[text := comment_text(line)] += 1
        found[text, seen[text]] = line
    return found
