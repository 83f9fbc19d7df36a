"""A spec's text, cut without YAML into its head and its trees.

Parsing a million nodes as YAML takes many seconds. Once an ensemble is cut, only the trees that
were edited need that, and an error in one of them is reported without reading the rest.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from treespec.model import Tree
from treespec.spec.document import Node, read_document
from treespec.spec.leaf_lines import NotCanonical

_TREES_KEY = re.compile(r"^trees?:", re.MULTILINE)
_ITEM_START = re.compile(r"\n  - (?:output: (.+)\n    )?tree:")
# A line that is neither blank, nor a comment, nor indented as the branches of a tree are.
_OUTER_LINE = re.compile(r"\n(?!     | *+(?:#|\n|\Z))")
_OTHER_LINE_ENDS = "\r\x85\u2028\u2029"  # To YAML, these too end a line.


class TreeText(NamedTuple):
    """One tree's text.

    Attributes:
        number: Its position among the trees.
        output: Its class as it is spelled, if it feeds one.
        opening: From the line break before the tree up to the colon of its ``tree:``.
        body: All that follows that colon.
    """

    number: int
    output: str | None
    opening: str
    body: str


# Trees that were read before. The first key is all else that decides what a tree's text means: the
# spec's head, and whether any tree feeds one class.
KnownTrees = dict[tuple[str, bool], dict[TreeText, Tree]]


class Sections:
    """Raises NotCanonical unless the trees start just as the writer lays them out.

    Attributes:
        head: All above the trees, followed by a stand-in for them, so that it is valid YAML.
        known: Shared by versions of one spec, so that the trees they have in common are read once.
    """

    def __init__(self, text: str, known: KnownTrees | None = None) -> None:
        self.known = known
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        if not (key := _TREES_KEY.search(text)):
            raise NotCanonical
        self.head = f"{text[: key.end()]} [tree: 0]"
        self.is_ensemble = key[0] == "trees:"
        self._last_line_end = "\n" if text.endswith("\n") else ""
        end = len(text) - len(self._last_line_end)
        if not self.is_ensemble:
            self.trees = [TreeText(0, None, "", text[key.end() : end])]
            return
        items = list(_ITEM_START.finditer(text, key.end()))
        if not items or items[0].start() != key.end():
            raise NotCanonical
        stops = [*(item.start() for item in items[1:]), end]
        self.trees = [
            TreeText(number, item[1], item[0], text[item.end() : stop])
            for number, (item, stop) in enumerate(zip(items, stops, strict=True))
        ]

    def document(self, trees: Sequence[TreeText]) -> Node | None:
        """Some neighbouring trees of an ensemble, parsed as YAML below a key ``trees``."""
        text = "".join(tree.opening + tree.body for tree in trees)
        line_end = self._last_line_end if trees[-1] is self.trees[-1] else "\n"
        first_line = self._lines_before[trees[0].number]
        return read_document(f"trees:{text}{line_end}".encode(), first_line)

    @cached_property
    def first_irregular(self) -> TreeText | None:
        """The first tree whose text may hold more than that tree, such as a key of the spec."""
        for tree in self.trees:
            text = tree.opening + tree.body
            if _OUTER_LINE.search(tree.body) or any(end in text for end in _OTHER_LINE_ENDS):
                return tree
        return None

    @cached_property
    def _lines_before(self) -> list[int]:
        lengths = (tree.opening.count("\n") + tree.body.count("\n") for tree in self.trees)
        return list(accumulate(lengths, initial=self.head.count("\n") + 1))
