"""A short, exact list of rules that may overlap, but never disagree.

The shortest list is NP-hard to find. As in logic minimisers, each region is grown until it would
touch another outcome, and then rules that the others cover are dropped.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import and_

from treespec.errors import OptionError
from treespec.model import Condition, Model, Region, Tree
from treespec.model.outcomes import Outcome
from treespec.model.traversal import leaf_regions
from treespec.rule_lists.disjoint import disjoint_rules
from treespec.rule_lists.region_index import RegionIndex, positions
from treespec.rule_lists.rule import LeafFacts, Rule, RuleList
from treespec.text.wording import Wording

MAX_LEAVES = 20_000
# Proving that a rule is covered can take exponential time. A rule without a quick proof stays.
_MOST_PIECES = 500


def compact_rules(model: Model, tree: Tree, wording: Wording, otherwise: bool = True) -> RuleList:
    """With ``otherwise``, the outcome that is longest to describe has no rules of its own."""
    if tree.n_leaves > MAX_LEAVES:
        raise OptionError(
            f"the tree has {tree.n_leaves:,} leaves, and compact rules take {MAX_LEAVES:,} at "
            "most. List its rules in full, or use a smaller tree."
        )
    leaves = _Leaves(model, tree, wording)
    seeds: dict[Outcome, list[Region]] = defaultdict(list)
    disjoint = disjoint_rules(model, tree, wording)
    for rule in disjoint.rules():
        seeds[rule.outcome].append(rule.region)
    seeds[None] = [leaves.regions[position] for position in positions(leaves.with_outcome[None])]
    covers = {outcome: leaves.cover(regions, outcome) for outcome, regions in seeds.items()}

    def length(outcome: Outcome) -> tuple[int, int, int, float]:
        regions = covers[outcome]
        shown = [region for region in regions if wording.is_expected(region)]
        phrases = sum(len(wording.phrases(region)) for region in shown)
        return phrases, len(shown), sum(map(len, regions)), leaves.rule(Region(), outcome).rows or 0

    rest = max(covers, key=length) if otherwise else None
    del covers[rest]
    rules: list[Rule] = []
    for outcome, regions in covers.items():
        counted = [leaves.rule(region, outcome) for region in regions]
        rules += sorted(counted, key=lambda rule: -(rule.rows or 0))
    return RuleList.of(rules, disjoint.otherwise if rest is None else leaves.rule(Region(), rest))


class _Leaves:
    """The regions of a tree's leaves, and of the rows that it gives no prediction.

    Sets of these regions are bit masks, as in ``RegionIndex``.
    """

    def __init__(self, model: Model, tree: Tree, wording: Wording) -> None:
        self.facts, self.wording = LeafFacts(model, tree), wording
        self.regions: list[Region] = []
        self.nodes: dict[int, int] = {}
        self.with_outcome: dict[Outcome, int] = defaultdict(int)
        self.with_rows = 0
        self.complements: dict[Condition, list[Condition]] = {}
        for position, (region, index) in enumerate(leaf_regions(tree)):
            self.regions.append(region)
            outcome = None
            if index is not None:
                self.nodes[position] = index
                self.with_rows |= (self.facts.n_rows(index) != 0) << position
                outcome = self.facts.outcome(index)
            self.with_outcome[outcome] |= 1 << position
        self.index = RegionIndex(self.regions)

    def cover(self, seeds: list[Region], outcome: Outcome) -> list[Region]:
        """Few regions with few conditions, whose union is that of ``seeds``."""
        others = self.index.everything ^ self.with_outcome[outcome]
        grown = {region: seed for seed in seeds for region in self._grown(seed, others)}

        def preference(region: Region) -> tuple[int, int]:
            return len(region), -self._within(region, self.with_outcome[outcome]).bit_count()

        return _without_covered(sorted(grown, key=preference), grown)

    def rule(self, region: Region, outcome: Outcome) -> Rule:
        met = self.index.meeting_all(region, self.with_outcome[outcome])
        within = self._within(region, met)
        rule = self.facts.rule(region, outcome, self._nodes(within))
        is_partial = bool((met ^ within) & self.with_rows)
        return rule._replace(leaves=self._nodes(met), is_partial=is_partial)

    def _nodes(self, regions: int) -> tuple[int, ...]:
        return tuple(self.nodes[at] for at in positions(regions) if at in self.nodes)

    def _within(self, region: Region, among: int) -> int:
        """Those of ``among`` whose training rows all lie in ``region``."""
        among = self.index.meeting_all(region, among)
        for condition in region:
            if condition not in self.complements:
                expected = self.wording.expected(condition.feature)
                pieces = (piece.intersect(expected) for piece in condition.complement())
                self.complements[condition] = [piece for piece in pieces if not piece.is_empty]
            for outside in self.complements[condition]:
                among ^= among & self.index.meeting(outside)
        return among

    def _grown(self, seed: Region, others: int) -> Iterator[Region]:
        """What is dropped first decides what must stay, so try from the root and from the leaf."""
        path = list(seed)
        for order in (path, path[::-1]):
            needed = self._needed(order, others)
            grown = {condition.feature.name: condition for condition in needed}
            yield Region(grown[c.feature.name] for c in path if c.feature.name in grown)

    def _needed(self, conditions: Sequence[Condition], others: int) -> list[Condition]:
        """Drop in turn each condition that the rest make needless; then widen those left."""
        for widen in (False, True):
            met = [self.index.meeting(condition) for condition in conditions]
            later = list(accumulate(reversed(met), and_, initial=others))
            kept, earlier = [], others
            for position, condition in enumerate(conditions):
                if kept_out := earlier & later[-2 - position]:
                    kept.append(self.index.widest(condition, kept_out) if widen else condition)
                    earlier &= self.index.meeting(kept[-1])
            conditions = kept
        return kept


def _without_covered(regions: list[Region], seed_of: dict[Region, Region]) -> list[Region]:
    """Drop, from the last to the first, each region that lies within the union of the rest."""
    if len(regions) == 1:
        return regions
    index = RegionIndex(regions)
    kept = index.everything
    for position, region in reversed(list(enumerate(regions))):
        rest = kept ^ (1 << position)
        # The seed is small, and the likeliest part to be uncovered.
        if all(_is_covered(part, regions, index, rest) for part in (seed_of[region], region)):
            kept = rest
    return [regions[position] for position in positions(kept)]


def _is_covered(region: Region, regions: list[Region], index: RegionIndex, among: int) -> bool:
    """Cut away from ``region`` one of ``among`` after another, and see whether anything is left."""
    near = index.meeting_all(region, among)
    pending, pieces = [(region, near)], 0
    while pending and near:
        piece, near = pending.pop()
        first = next(positions(near))
        rest = near ^ (1 << first)
        for condition in regions[first]:
            for outside in condition.complement():
                if (left := piece.restrict(outside)) is not None:
                    pending.append((left, rest & index.meeting(left.on(condition.feature))))
                    pieces += 1
                    if not pending[-1][1] or pieces > _MOST_PIECES:
                        return False
            if (inside := piece.restrict(condition)) is None:
                break
            piece, rest = inside, rest & index.meeting(inside.on(condition.feature))
    return not pending
