"""LightGBM's text format: a header, a section for each tree, and the parameters."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from treespec.importers.errors import SourceError, damaged, unsupported
from treespec.importers.source_trees import bit_positions

_CUT_SHORT = "the LightGBM model is cut short. Save or copy it again."
# A split's decision_type holds these flags, and above them its missing type.
_IS_CATEGORY, _DEFAULT_LEFT, _FLAG_BITS = 1, 2, 2
MISSING_NONE, MISSING_ZERO = 0, 1


class SavedTree(NamedTuple):
    """The lists up to ``rights`` have an entry for each split, and the others for each leaf.

    A child is the position of a split, or ``~position`` of a leaf. ``categories`` has, for each
    split on a category, the codes that go left. ``leaf_counts`` is empty if none are recorded.
    """

    columns: list[int]
    thresholds: list[float]
    default_left: list[bool]
    missing_types: list[int]
    lefts: list[int]
    rights: list[int]
    leaf_values: list[float]
    leaf_counts: list[int]
    categories: dict[int, set[int]]


@dataclass(frozen=True)
class SavedModel:
    """``tail`` is the text after the trees. Python ends it with a line of ``level_lists``, the
    levels of each pandas category; they are None where that line is absent."""

    header: dict[str, str]
    trees: list[SavedTree]
    tail: str
    level_lists: list[list[Any]] | None

    @cached_property
    def names(self) -> list[str]:
        return self.header["feature_names"].split(" ")

    @property
    def has_names(self) -> bool:
        return any(name != f"Column_{index}" for index, name in enumerate(self.names))

    @cached_property
    def infos(self) -> list[str]:
        """What each column held in the last data set that the model was trained on."""
        return self.header["feature_infos"].split(" ")

    def number_range(self, index: int) -> list[float]:
        """The lowest and highest value of a number column; nothing for any other."""
        info = self.infos[index]
        return list(map(float, info.strip("[]").split(":"))) if info.startswith("[") else []

    def codes(self, index: int) -> set[int]:
        """The codes of a category column, but for its rarest; nothing for any other column."""
        info = self.infos[index]
        if info == "none" or info.startswith("["):
            return set()
        return set(map(int, info.split(":"))) - {-1}


def is_model_file(content: bytes) -> bool:
    start = content[:400].decode(json.detect_encoding(content), errors="ignore")
    return re.match(r"\s*tree\s+version=", start) is not None


def file_text(content: bytes) -> str:
    """A file's text, whichever form of Unicode and of line ends it was given on its way here."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise damaged("it is no longer the UTF-8 text that LightGBM wrote") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> SavedModel:
    """Split a model into its parts, and refuse it if they disagree with each other."""
    # Version 2 has no "end of trees".
    end = re.search(r"\n(?:end of trees|feature importances:)", text)
    if end is None:
        raise SourceError(_CUT_SHORT)
    body, tail = text[: end.start()], text[end.start() :]
    if "\nparameters:" in tail and "\nend of parameters" not in tail:
        raise SourceError(_CUT_SHORT)
    header_lines, *tree_lines = map(_lines, re.split(r"\n(?=Tree=)", body))
    header = _settings(header_lines)
    n_features = int(header["max_feature_idx"]) + 1
    trees = [_tree(_settings(lines), at, n_features) for at, lines in enumerate(tree_lines)]
    if "tree_sizes" in header:
        _check_sizes(tree_lines, list(map(int, header["tree_sizes"].split())))
    saved = SavedModel(header, trees, tail, _level_lists(tail))
    if not len(saved.names) == len(saved.infos) == n_features:
        raise damaged(f"it should describe {n_features} columns")
    if "\n[boosting: rf]" in tail and "average_output" not in header:
        raise damaged("a random forest lacks its line average_output")
    return saved


def _lines(text: str) -> list[str]:
    return [kept for line in text.split("\n") if (kept := line.rstrip(" \t"))]


def _settings(lines: list[str]) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def _level_lists(tail: str) -> list[list[Any]] | None:
    _, found, listing = tail.rpartition("\npandas_categorical:")
    try:
        return (json.loads(listing) or []) if found else None
    except ValueError:
        raise damaged("its last line, pandas_categorical, is cut short or changed") from None


def _tree(settings: dict[str, str], position: int, n_features: int) -> SavedTree:
    def numbers(key: str, kind: type = int) -> list[Any]:
        try:
            return list(map(kind, settings.get(key, "").split()))
        except ValueError:
            raise damaged(f"the {key} of tree {position} is not a list of numbers") from None

    if settings.get("is_linear") == "1":
        raise unsupported("linear leaves", "Train with linear_tree=False.")
    if numbers("Tree") != [position]:
        raise damaged(f"tree {position} is lost or out of place")
    columns, decision_types = numbers("split_feature"), numbers("decision_type")
    lefts, rights = numbers("left_child"), numbers("right_child")
    thresholds, leaf_values = numbers("threshold", float), numbers("leaf_value", float)
    n_leaves = len(leaf_values)
    n_splits = {len(listed) for listed in (columns, decision_types, lefts, rights, thresholds)}
    if numbers("num_leaves") != [n_leaves] or n_splits != {n_leaves - 1}:
        raise damaged(f"tree {position} lacks some of its nodes")
    # Every split but the root, 0, and every leaf has one parent.
    if columns and sorted([0, *lefts, *rights]) != list(range(-n_leaves, n_leaves - 1)):
        raise damaged(f"the branches of tree {position} go astray or lead in a circle")
    if columns and not 0 <= min(columns) <= max(columns) < n_features:
        raise damaged(f"tree {position} tests a column that the model does not have")

    # The threshold of a split on a category is the position of its bitset.
    bounds, words = numbers("cat_boundaries"), numbers("cat_threshold")
    bitsets = dict(enumerate(words[start:stop] for start, stop in pairwise(bounds)))
    on_categories = [split for split, flags in enumerate(decision_types) if flags & _IS_CATEGORY]
    is_listed = all(thresholds[split] in bitsets for split in on_categories)
    if len(words) != max(bounds, default=0) or not is_listed:
        raise damaged(f"tree {position} lacks some of its categories")
    # Some releases give a tree that is one leaf a count of 0, or none.
    counts = numbers("leaf_count")
    if any(counts) and len(counts) != n_leaves:
        raise damaged(f"tree {position} lacks some of its counts")
    return SavedTree(
        columns=columns,
        thresholds=thresholds,
        default_left=[flags & _DEFAULT_LEFT > 0 for flags in decision_types],
        missing_types=[flags >> _FLAG_BITS for flags in decision_types],
        lefts=lefts,
        rights=rights,
        leaf_values=leaf_values,
        leaf_counts=counts if any(counts) else [],
        categories={split: bit_positions(bitsets[thresholds[split]]) for split in on_categories},
    )


def _check_sizes(tree_lines: list[list[str]], sizes: list[int]) -> None:
    """The header gives the length of each tree's text, which shows a lost digit."""
    if len(tree_lines) != len(sizes):
        raise damaged(f"it should have {len(sizes)} trees, but has {len(tree_lines)}")
    for position, (lines, size) in enumerate(zip(tree_lines, sizes, strict=True)):
        # LightGBM counts a byte for each line end, and writes two blank lines after a tree.
        if sum(map(len, lines)) + len(lines) + 2 != size:
            raise damaged(f"tree {position} does not have the length that tree_sizes gives")
