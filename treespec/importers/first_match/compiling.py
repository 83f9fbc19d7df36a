"""Growing the tree of a list of rules.

The smallest tree is NP-hard to find. Each split is the one, among the tests of the first few rules
that are still live, that leaves the fewest live rules on its two sides. Rules that came from a tree
have a split that cuts none of them, which is looked for too, so that they get one leaf each. Equal
subtrees are made once, and a split between two of them is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import reduce
from itertools import accumulate
from operator import and_
from typing import Any, NamedTuple

from treespec.errors import ModelError
from treespec.importers.first_match.rule_space import Box, Part, RuleSpace, first_of
from treespec.model import Condition, Leaf, Tree, Value

MAX_LEAVES = 100_000
# Most splits that are tried end up in the tree, so this too is a limit on its size.
_MOST_SPLITS_TRIED = 60_000
_RULES_TRIED = 3
_MOST_WIDENINGS = 30


class _Split(NamedTuple):
    """The atoms ``inside`` of a feature go to node ``first``, and the others to ``second``."""

    feature: int
    inside: int
    first: int
    second: int


class Compiler:
    """Finds the splits when it is made. A node is a number: a leaf's is that of the first rule
    with its outcome, and those of splits follow.

    Attributes:
        winners: Some of the rules that are the first to match an input.
    """

    def __init__(self, space: RuleSpace) -> None:
        self._space = space
        first_with: dict[Hashable, int] = {}
        self._leaf_of = [first_with.setdefault(o, rule) for rule, o in enumerate(space.outcomes)]
        self._alike: dict[int, int] = defaultdict(int)
        for rule, leaf in enumerate(self._leaf_of):
            self._alike[leaf] |= 1 << rule
        self._splits: dict[int, _Split] = {}
        self._nodes: dict[_Split, int] = {}
        self.winners = 0
        self._root = self._grow()

    def tree(self, leaf_for: Callable[[Any, Box], Leaf], output: Value | None = None) -> Tree:
        """``leaf_for`` makes a leaf, given its outcome and the inputs that reach it."""
        n_leaves = 0

        def expand(handle: tuple[int, Box]) -> Leaf | list[tuple[Condition, tuple[int, Box]]]:
            nonlocal n_leaves
            node, box = handle
            while node in self._splits:
                feature, groups = self._splits[node].feature, self._branches(node, box)
                if len(groups) > 1:
                    return self._written(feature, groups, box)
                (node,) = groups
            if (n_leaves := n_leaves + 1) > MAX_LEAVES:
                raise _too_large()
            return leaf_for(self._space.outcomes[node], box)

        return Tree.build((self._root, self._space.whole), expand, output)

    def _written(
        self, feature: int, groups: dict[int, int], box: Box
    ) -> list[tuple[Condition, tuple[int, Box]]]:
        axis, children = self._space.axes[feature], list(groups)
        branches = []
        for condition, group in axis.conditions(list(groups.values())):
            atoms = groups[children[group]]
            if not axis.feature.is_category:  # A group of numbers may take several branches.
                atoms &= axis.atoms_of([condition])
            narrowed = (*box[:feature], atoms, *box[feature + 1 :])
            branches.append((condition, (children[group], narrowed)))
        return branches

    def _branches(self, node: int, box: Box) -> dict[int, int]:
        """The atoms that go to each node below a chain of splits on one feature."""
        feature = self._splits[node].feature
        groups: dict[int, int] = defaultdict(int)
        pending = [(node, box[feature])]
        while pending:
            node, atoms = pending.pop()
            split = self._splits.get(node)
            if atoms and split and split.feature == feature:
                pending.append((split.second, atoms & ~split.inside))
                pending.append((split.first, atoms & split.inside))
            elif atoms:
                groups[node] |= atoms
        return groups

    def _grow(self) -> int:
        space = self._space
        known: dict[Hashable, int] = {}
        done: list[tuple[int, int]] = []  # Subtrees that await their parents, with their sizes.
        sizes: dict[int, int] = {}
        n_tried = 0
        # An entry is a part to be grown, or a split whose two sides are the last that were done.
        pending: list[Part | tuple[Hashable, int, int]] = [space.part(space.whole)]
        while pending:
            entry = pending.pop()
            if not isinstance(entry, Part):
                key, feature, inside = entry
                (second, second_size), (first, first_size) = done.pop(), done.pop()
                node = known[key] = self._node(_Split(feature, inside, first, second))
                size = first_size if first == second else first_size + second_size
                # Neighbouring branches may yet merge, so this count is too high, but not by much.
                if sizes.setdefault(node, size) > 2 * MAX_LEAVES:
                    raise _too_large()
                done.append((node, size))
                continue
            self.winners |= entry.live & -entry.live
            live = self._deciding(entry.live, reduce(and_, entry.covering, entry.live))
            if not live & (live - 1):
                done.append((self._leaf_of[first_of(live)], 1))
                continue
            part = entry._replace(live=live)
            sides = zip(part.box, part.covering, strict=True)
            key = live, *[atoms if live & ~covering else 0 for atoms, covering in sides]
            if key in known:
                done.append((known[key], sizes[known[key]]))
                continue
            if (n_tried := n_tried + 1) > _MOST_SPLITS_TRIED:
                raise _too_large()
            # A split's second side lies right above that split on the stack.
            is_second = bool(pending) and not isinstance(pending[-1], Part)
            feature, inside = self._best_split(part, pending[-1][1] if is_second else None)
            pending.append((key, feature, inside))
            pending.append(space.narrowed(part, feature, part.box[feature] & ~inside))
            pending.append(space.narrowed(part, feature, part.box[feature] & inside))
        return done[0][0]

    def _node(self, split: _Split) -> int:
        if split.first == split.second:
            return split.first
        node = self._nodes.setdefault(split, len(self._leaf_of) + len(self._nodes))
        self._splits[node] = split
        return node

    def _deciding(self, live: int, covering: int) -> int:
        """The first rule that covers the box, and those before it that make a difference."""
        last = covering & -covering
        differing = live & (last - 1) & ~self._alike[self._leaf_of[last.bit_length() - 1]]
        return live & ((1 << differing.bit_length()) - 1) | last

    def _best_split(self, part: Part, parent_feature: int | None) -> tuple[int, int]:
        """Among equals, the parent's category goes on being split, so that a long list of its
        values becomes one split and not a deep chain."""
        box, live, covering = part
        axes, counted = self._space.axes, (1 << self._space.fallback) - 1
        before = list(accumulate(covering, and_, initial=live))
        after = list(accumulate(reversed(covering), and_, initial=live))
        best, best_score = (0, 0), None
        for feature, inside in dict.fromkeys(self._candidates(part)):
            atoms = box[feature] & inside
            if not atoms or atoms == box[feature]:
                continue
            elsewhere, counts = before[feature] & after[-2 - feature], []
            for side in (atoms, box[feature] ^ atoms):
                some, every = axes[feature].rules_for(side)
                deciding = self._deciding(live & some, elsewhere & every)
                counts.append((deciding & counted).bit_count())
            goes_on = feature == parent_feature and axes[feature].feature.is_category
            score = sum(counts), not goes_on, max(counts)
            if best_score is None or score < best_score:
                best, best_score = (feature, inside), score
        return best

    def _candidates(self, part: Part) -> Iterator[tuple[int, int]]:
        space, live = self._space, part.live
        for _ in range(_RULES_TRIED):
            for feature, tests in space.open_tests(part, first_of(live)):
                for inside in tests:
                    yield feature, inside
                if live == part.live:
                    yield from ((feature, own) for own in self._clean_cuts(part, feature))
            if not (live := live & (live - 1)):
                return

    def _clean_cuts(self, part: Part, feature: int) -> list[int]:
        """Tests that part the first rule, and all that overlap it on a feature, from the rest."""
        axis, allowed = self._space.axes[feature], part.box[feature]
        rules = part.live & ((1 << self._space.fallback) - 1)
        if rules & part.covering[feature]:
            return []
        atoms = axis.of_rule[first_of(rules)] & allowed
        for _ in range(_MOST_WIDENINGS):
            straddling = rules & axis.rules_for(atoms)[0] & axis.rules_for(allowed ^ atoms)[0]
            if not straddling:
                return axis.tests_for(atoms)
            first, last = first_of(straddling), straddling.bit_length() - 1
            atoms |= (axis.of_rule[first] | axis.of_rule[last]) & allowed
        return []


def _too_large() -> ModelError:
    return ModelError(
        "the tree for these rules would be too large, with tens of thousands of leaves. It grows "
        "fastest where rules overlap and test different features, so give the rules a feature in "
        "common, or make several smaller models."
    )
