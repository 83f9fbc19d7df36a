"""A quick reading of trees that are laid out just as the writer does it: one branch to a line.

One regular expression cuts many lines into columns of words, and numpy turns those into a tree's
arrays and checks them. Whatever else it meets, valid or not, raises ``NotCanonical`` or
``ModelError``, and the YAML reader takes over.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, groupby, pairwise, repeat
from operator import ne
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Feature, Tree, Value
from treespec.model.arrays import BATCH_NODES, Branches, Forest, Ints, Leaves, Mask
from treespec.model.float_arrays import above, cuts_at, written_thresholds
from treespec.model.outputs import Outputs
from treespec.model.parsing import parse_condition
from treespec.model.spelling import OR_MISSING, name_text
from treespec.model.splits import branch_order
from treespec.spec.leaf_lines import LeafReader, NotCanonical
from treespec.spec.scalars import is_long_key, is_plain_name, write_condition
from treespec.spec.sections import TreeText

_NUMBER = r"-?[0-9][-+.e0-9]{0,30}+"
# A line's indent and, if it is a root's or compares a number, the parts of "low <= name < high":
# the low bound with its operator, the name with its operator, the number, and the rest of the line.
_LINE = re.compile(rf"\n( *+)(?:(?:({_NUMBER} <=?) )?+([^<>\n:]++[<>]=?) ({_NUMBER}))?+(.*+)")
_OPERATORS = ("<", "<=", ">=", ">")
_ROOT, _OTHER = -1, -2
_CHARACTERS_IN_A_BATCH = 60 * BATCH_NODES


class CanonicalReader:
    """Reads the trees of one spec."""

    def __init__(
        self, features: Mapping[str, Feature], outputs: Outputs, format_number: int
    ) -> None:
        self._features, self._outputs = features, outputs
        self._leaf_reader = LeafReader(outputs, format_number)
        self._leaf = lru_cache(1 << 14)(self._leaf_reader.leaf)
        self._conditions: dict[str, Condition] = {}
        # Each "name operator" as four times the feature's position, plus the operator's.
        self._forms: dict[str | None, int] = {
            f"{name} {operator}": 4 * position + offset
            for position, (name, feature) in enumerate(features.items())
            if not feature.is_category and name_text(name) == name and is_plain_name(name)
            for offset, operator in enumerate(_OPERATORS)
        }

    def read(self, batch: Sequence[TreeText], indent: int) -> list[Tree]:
        """Read one of ``batches``. ``indent`` is that of each ``tree:``."""
        label = self._leaf_reader.label
        outputs = [None if tree.output is None else label(tree.output) for tree in batch]
        for output in outputs:
            self._outputs.first_output(output)
        lines = "".join(f"\n{' ' * indent}:{tree.body}" for tree in batch)
        forest = self._forest(lines, indent, outputs[0])
        if len(forest.roots) != len(batch) + 1:
            raise NotCanonical
        return forest.trees(outputs)

    def _forest(self, text: str, indent: int, output: Value | None) -> Forest:
        words = _LINE.split(text)
        indents, lows, names, numbers, rests = (words[group::6] for group in range(1, 6))
        depth, odd = np.divmod(_array(map(len, indents), int, indents) - indent, 2)
        if odd.any() or depth.min() < 0 or np.diff(depth, prepend=-1).max() > 1:
            raise NotCanonical
        forms = _array(map(self._forms.get, names, repeat(_OTHER)), int, names)
        for root in np.flatnonzero(depth == 0).tolist():
            if names[root] is not None or rests[root][:1] != ":":
                raise NotCanonical
            forms[root] = _ROOT
        branches = self._comparisons(forms, lows, numbers)
        if len(others := np.flatnonzero(forms == _OTHER)):
            branches = self._with_others(branches, others, text.split("\n")[1:], rests)
        is_leaf = np.diff(depth, append=0) <= 0
        distinct, choices = _distinct(rests)
        ends = [rest.removeprefix(OR_MISSING) for rest in distinct]
        branches.takes_missing[np.array([*map(ne, distinct, ends)])[choices]] = True
        has_leaf = np.array([end != ":" for end in ends])
        if not np.array_equal(is_leaf, has_leaf[choices]):
            raise NotCanonical
        known = [self._leaf(end, output) for end in ends if end != ":"]
        choices = (np.cumsum(has_leaf) - 1)[choices[is_leaf]]
        forest = Forest.from_depths(depth, branches, Leaves.of(known).take(choices))
        _check_splits(forest, forms == _OTHER)
        return forest

    def _comparisons(self, forms: Ints, lows: list[Any], numbers: list[Any]) -> Branches:
        """The numbers taken by the lines that compare one. The other lines get no branch yet."""
        first, last = np.zeros((2, len(forms)))
        is_comparison = forms >= 0
        takes_missing = np.zeros(len(forms), bool)
        feature = np.where(is_comparison, forms // 4, -1)
        features = list(self._features.values())
        branches = Branches.on_numbers(features, feature, first, last, takes_missing)
        is_float32, is_upper = branches.is_float32, forms % 4 < 2

        def cuts(texts: Iterable[str], at: Ints, inclusive: Any) -> NDArray[np.float64]:
            try:
                written = _array(map(float, texts), float, at)
            except ValueError:
                raise NotCanonical from None
            found = cuts_at(written_thresholds(written, is_float32[at]), inclusive, is_float32[at])
            if not np.isfinite(found).all():
                raise NotCanonical
            return found

        at = np.flatnonzero(is_comparison)
        cut = cuts(compress(numbers, is_comparison.tolist()), at, forms[at] % 2 == 1)
        first[at] = np.where(is_upper[at], -np.inf, above(cut))
        last[at] = np.where(is_upper[at], cut, np.inf)
        at = np.fromiter(compress(range(len(lows)), lows), int)
        at = at[is_comparison[at]]
        if not is_upper[at].all():
            raise NotCanonical
        bounds = [lows[position].split(" ") for position in at.tolist()]
        is_open = np.array([operator == "<" for _, operator in bounds], bool)
        first[at] = above(cuts((number for number, _ in bounds), at, is_open))
        return branches

    def _with_others(
        self, branches: Branches, others: Ints, lines: list[str], rests: list[Any]
    ) -> Branches:
        """Add the branches of the lines at ``others``, and put what follows each in ``rests``."""
        keys = []
        for position in others.tolist():
            key, is_leaf, leaf = lines[position].lstrip(" ").partition(": {")
            if not is_leaf and key[-1:] != ":":
                raise NotCanonical
            keys.append(key if is_leaf else key[:-1])
            rests[position] = is_leaf + leaf or ":"
        distinct, choices = _distinct(keys)
        return branches.with_conditions(others, [*map(self._condition, distinct)], choices)

    def _condition(self, key: str) -> Condition:
        if key not in self._conditions:
            text = key[1:-1].replace("''", "'") if key[:1] == "'" else key
            if is_long_key(key) or write_condition(text) != key or not key.isprintable():
                raise NotCanonical
            self._conditions[key] = parse_condition(text, self._features)
        return self._conditions[key]


def batches(trees: Sequence[TreeText]) -> Iterator[list[TreeText]]:
    """Runs of trees that are read together. All of a run feed one class each, or none does."""
    for _, run in groupby(trees, key=lambda tree: tree.output is None):
        batch, size = [], 0
        for tree in run:
            batch.append(tree)
            if (size := size + len(tree.body)) > _CHARACTERS_IN_A_BATCH:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _check_splits(forest: Forest, is_other: Mask) -> None:
    """Each split must be valid, and in canonical order.

    One that only compares numbers is so if its intervals follow each other from -inf to inf. Any
    other goes to ``branch_order``, once for each different set of conditions.
    """
    branches, size = forest.branches, len(is_other)
    nodes = np.flatnonzero(forest.parent >= 0)
    parent = forest.parent[nodes]
    is_special = np.bincount(parent, is_other[nodes], size)[parent] > 0
    plain, parent = nodes[~is_special], parent[~is_special]
    sibling = forest.stop[plain]
    is_last = sibling == forest.stop[parent]
    before, after = plain[~is_last], sibling[~is_last]
    if not (
        (branches.first[plain] <= branches.last[plain]).all()
        and (branches.first[parent + 1] == -np.inf).all()
        and (branches.last[plain[is_last]] == np.inf).all()
        and (branches.last[before] < branches.first[after]).all()
        and (above(branches.last[before]) == branches.first[after]).all()
        and (branches.feature[before] == branches.feature[after]).all()
        and np.bincount(parent, branches.takes_missing[plain], 1).max() <= 1
    ):
        raise NotCanonical
    special = nodes[is_special]
    special = special[np.argsort(forest.parent[special], kind="stable")]
    conditions, choices = branches.take(special).distinct()
    starts = np.flatnonzero(np.diff(forest.parent[special], prepend=-1, append=-1)).tolist()
    listed = choices.tolist()
    for split in {tuple(listed[start:end]) for start, end in pairwise(starts)}:
        if (order := branch_order([conditions[choice] for choice in split])) != sorted(order):
            raise NotCanonical


def _array(values: Iterator[Any], dtype: type, as_many_as: Any) -> NDArray[Any]:
    return np.fromiter(values, dtype, len(as_many_as))


def _distinct(texts: list[str]) -> tuple[list[str], Ints]:
    """The different texts, and the position of each text among them."""
    position_of = {text: position for position, text in enumerate(dict.fromkeys(texts))}
    return list(position_of), _array(map(position_of.__getitem__, texts), int, texts)
