"""Rows that a clean merge decides as nobody meant. Each edit may be right, and their sum wrong."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from treespec.model import Combine, Model, Region, Tree
from treespec.model.merging import merge_regions
from treespec.model.outcomes import Decision, leaf_outcomes
from treespec.model.overlay import overlay
from treespec.prediction.cases import Row, example_row
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.trees import MOST_MERGED
from treespec.review.leaf_effects import LazyEffects
from treespec.review.merging.three_way import BASE, OURS, SIDE_PAIRS, THEIRS, Three
from treespec.review.merging.trials import trial_rows

# The search of a single tree stops after this many cells, which takes some seconds.
_MOST_CELLS, _CELLS_PER_TURN = 200_000, 1000
_MERGED = 3
_MOST_EXAMPLES = 3

_Decisions = tuple[Decision, Decision, Decision, Decision]
_Cell = tuple[Region, _Decisions]


@dataclass(frozen=True)
class Surprise:
    """Rows that get a decision that neither side gave them, or that lose one side's change.

    ``region`` holds the rows. It is None for an ensemble, where only ``example`` is known.
    """

    base: Decision
    ours: Decision
    theirs: Decision
    merged: Decision
    region: Region | None
    example: Row

    @property
    def undoes(self) -> str | None:
        """The side whose change these rows lose; None if their decision is neither side's."""
        if self.merged not in (self.ours, self.theirs):
            return None
        return "theirs" if self.merged == self.ours else "ours"

    @property
    def conditions(self) -> list[str]:
        return [str(condition) for condition in self.region or ()]


class SurpriseSearch(NamedTuple):
    """What was found. ``obstacle``, as in a diff, says why there may be more."""

    surprises: list[Surprise]
    obstacle: str | None = None


def find_surprises(sides: Three[Model], merged: Model) -> SurpriseSearch:
    if any(_decides_alike(sides.base, side) for side in sides[OURS:]):
        return SurpriseSearch([])
    models = [model.guarded for model in (*sides, merged)]
    if (alignment := _aligned(models)) is None:
        return SurpriseSearch([], "types")
    if any(model.combine for model in models):
        return SurpriseSearch(_in_ensembles(models, alignment), "ensemble")
    cells, is_complete = _search(models, alignment)
    groups: dict[_Decisions, list[Region]] = defaultdict(list)
    for region, decisions in cells:
        groups[decisions].append(region)
    if sum(map(len, groups.values())) <= MOST_MERGED:
        groups = {key: [m.region for m in merge_regions(found)] for key, found in groups.items()}
    names = dict.fromkeys([*merged.features, *alignment.features])
    features = [alignment.features[name] for name in names if name in alignment.features]
    surprises = [
        Surprise(*decisions, Region(map(region.on, features)), example_row(region, features))
        for decisions, regions in groups.items()
        for region in regions
    ]
    surprises.sort(key=lambda surprise: (bool(surprise.undoes), len(surprise.conditions)))
    return SurpriseSearch(surprises, None if is_complete else "size")


def _decides_alike(base: Model, side: Model) -> bool:
    """Whether a side changed only what decides nothing, such as counts and notes."""

    def is_alike(old: Tree, new: Tree) -> bool:
        if old == new:
            return True
        if old.stops != new.stops or leaf_outcomes(base, old) != leaf_outcomes(side, new):
            return False
        return old.with_leaves(leaf for _, leaf in new.leaves()) == new

    headers = [(m.features, m.classes, m.combine, len(m.trees)) for m in (base, side)]
    return headers[0] == headers[1] and all(map(is_alike, base.trees, side.trees))


def _is_surprising(base: Decision, ours: Decision, theirs: Decision, merged: Decision) -> bool:
    return merged not in (ours, theirs) or any(x not in (base, merged) for x in (ours, theirs))


def _aligned(models: list[Model]) -> Alignment | None:
    """One space of rows for four models, from two stand-ins that each hold a pair's trees."""
    pairs = []
    for one, other in (models[:2], models[2:]):
        if (pair := Alignment(one, other)).conflicts:
            return None
        trees = one.trees + other.trees
        pairs.append(Model(trees, pair.features, combine=Combine("mean"), check=False))
    alignment = Alignment(*pairs)
    return None if alignment.conflicts else alignment


def _search(models: list[Model], alignment: Alignment) -> tuple[list[_Cell], bool]:
    """The surprising cells, and whether they are all.

    It is enough to search where one side's edits take effect. A threshold near the root makes
    that a great many cells, so both sides are searched by turns until one is done.
    """
    branches = [alignment.branches(model.tree) for model in models]
    effects = [LazyEffects(model, model.tree) for model in models]

    def cells(side: int, other: int) -> Iterator[_Cell | None]:
        """First the cells where the merged model differs from ``other``, and then those where it
        does not, but ``side`` differs from the base. A cell that is no surprise yields None, so
        that the caller can count the work."""
        pairs = [(other, _MERGED), (BASE, side)]
        for (a, b), (c, d) in (pairs, pairs[::-1]):
            for region, leaf_a, leaf_b in overlay(branches[a], branches[b]):
                decided = {a: effects[a][leaf_a][0], b: effects[b][leaf_b][0]}
                if decided[a] == decided[b]:
                    yield None
                    continue
                for part, leaf_c, leaf_d in overlay(branches[c], branches[d], (region, 0, 0)):
                    decided |= {c: effects[c][leaf_c][0], d: effects[d][leaf_d][0]}
                    decisions = decided[BASE], decided[OURS], decided[THEIRS], decided[_MERGED]
                    is_new = a == other or decided[other] == decided[_MERGED]
                    yield (part, decisions) if is_new and _is_surprising(*decisions) else None

    searches: list[tuple[Iterator[_Cell | None], list[_Cell]]]
    searches = [(cells(side, other), []) for side, other in SIDE_PAIRS]
    for _ in range(_MOST_CELLS // _CELLS_PER_TURN):
        for search, found in searches:
            turn = [*islice(search, _CELLS_PER_TURN)]
            found += filter(None, turn)
            if len(turn) < _CELLS_PER_TURN:
                return found, True
    return max((found for _, found in searches), key=len), False


def _in_ensembles(models: list[Model], alignment: Alignment) -> list[Surprise]:
    """Try rows that meet a change of each side. Finding none proves nothing."""
    rows = trial_rows(Three(*models[:_MERGED]), alignment)
    # NaN stands for no prediction among predicted numbers.
    decided = [[x if x == x else None for x in m.scorer.predict(rows).tolist()] for m in models]
    found: dict[_Decisions, Surprise] = {}
    for row, base, ours, theirs, merged in zip(rows, *decided, strict=True):
        if _is_surprising(*(decisions := (base, ours, theirs, merged))):
            found.setdefault(decisions, Surprise(*decisions, None, row))
    return [*found.values()][:_MOST_EXAMPLES]
