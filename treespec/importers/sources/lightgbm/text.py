"""LightGBM's text format: a header, a section for each tree, and the parameters."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from treespec.importers.errors import SourceError, damaged

Section: TypeAlias = dict[str, str]
_CUT_SHORT = "the LightGBM model is cut short. Save or copy it again."
_SPLIT_LISTS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")


@dataclass(frozen=True)
class SavedModel:
    """``tail`` is the text after the trees. Python ends it with a line of ``level_lists``, the
    levels of each pandas category; they are None where that line is absent."""

    header: Section
    trees: list[Section]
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
        """The common codes of a category column; nothing for any other."""
        info = self.infos[index]
        if info == "none" or info.startswith("["):
            return set()
        return set(map(int, info.split(":"))) - {-1}


def parse(text: str) -> SavedModel:
    """Split a model into its parts, and refuse it if they disagree with each other."""
    # Version 2 has no "end of trees".
    end = re.search(r"^end of trees$|^feature importances:$", text, re.MULTILINE)
    if end is None:
        raise SourceError(_CUT_SHORT)
    body, tail = text[: end.start()], text[end.start() :]
    if "\nparameters:\n" in tail and "\nend of parameters" not in tail:
        raise SourceError(_CUT_SHORT)
    header, *trees = map(_section, re.split(r"\n(?=Tree=)", body))
    saved = SavedModel(header, trees, tail, _level_lists(tail))
    n_features = int(header["max_feature_idx"]) + 1
    if not len(saved.names) == len(saved.infos) == n_features:
        raise damaged(f"it should describe {n_features} columns")
    if "\n[boosting: rf]\n" in tail and "average_output" not in header:
        raise damaged("a random forest lacks its line average_output")
    n_trees = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(trees)
    if [int(tree["Tree"]) for tree in trees] != list(range(n_trees)):
        raise damaged(f"it should have {n_trees} trees, in order")
    for tree in trees:
        _check_tree(tree, n_features)
    if "tree_sizes" in header:
        _check_sizes(body, integers(header, "tree_sizes")[0])
    return saved


def integers(section: Section, *keys: str) -> list[list[int]]:
    return [list(map(int, section.get(key, "").split())) for key in keys]


def _section(text: str) -> Section:
    return dict(line.partition("=")[::2] for line in text.split("\n"))


def _level_lists(tail: str) -> list[list[Any]] | None:
    _, found, listing = tail.rpartition("\npandas_categorical:")
    try:
        return (json.loads(listing) or []) if found else None
    except ValueError:
        raise SourceError(_CUT_SHORT) from None


def _check_tree(tree: Section, n_features: int) -> None:
    name, n_leaves = f"tree {tree['Tree']}", int(tree["num_leaves"])
    columns, lefts, rights, bounds, words = integers(
        tree, "split_feature", "left_child", "right_child", "cat_boundaries", "cat_threshold"
    )
    n_splits = {len(tree.get(key, "").split()) for key in _SPLIT_LISTS}
    if n_splits != {n_leaves - 1} or len(tree["leaf_value"].split()) != n_leaves:
        raise damaged(f"{name} lacks some of its nodes")
    # Leaves count down from -1 and splits up from the root, 0. Each has one parent.
    if columns and sorted([0, *lefts, *rights]) != list(range(-n_leaves, n_leaves - 1)):
        raise damaged(f"the branches of {name} go astray or lead in a circle")
    if not all(0 <= column < n_features for column in columns):
        raise damaged(f"{name} tests a column that the model does not have")
    if len(words) != max(bounds, default=0):
        raise damaged(f"{name} lacks some of its categories")


def _check_sizes(body: str, sizes: list[int]) -> None:
    """The header gives each tree's length, which shows a lost digit."""
    for position, text in enumerate(re.split(r"(?m)^(?=Tree=)", body)[1:]):
        # Version 2 has a blank line after the last tree.
        spare = len(text) - sizes[position]
        if spare and not (spare == 1 and text.endswith("\n" * 4)):
            raise damaged(f"tree {position} does not have the length that tree_sizes gives")
