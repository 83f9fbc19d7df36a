"""Faults in a tree's shape and leaves."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from treespec.model import ClassLeaf, Condition, Model, Tree, Value
from treespec.model.traversal import branches_of, reachable, written_path
from treespec.prediction.cases import Row, example_row
from treespec.review.folding import Folding

Kind: TypeAlias = Literal["unreachable", "needless", "label", "no-prediction"]


class Finding(NamedTuple):
    """Something amiss at the node that ``path`` leads to, in tree number ``tree`` of an ensemble.

    A remark does not fail the check: a split that only refines probabilities, or a label that
    goes against its counts and has a note to say why.
    """

    kind: Kind
    tree: int | None
    path: list[Condition]
    is_remark: bool = False
    feature: str | None = None
    label: Value | None = None
    majority: Value | None = None
    example: Row | None = None


def findings(model: Model) -> list[Finding]:
    """Rows that get no prediction are reported once for each feature that stops them."""
    found: list[Finding] = []
    stoppers: set[str] = set()
    for number, tree in enumerate(model.trees, 1):
        blank = Finding("unreachable", number if model.combine else None, [])
        placed = [
            *_dead_ways(model, tree, blank, stoppers),
            *_needless_splits(model, tree, blank),
            *_odd_labels(model, tree, blank),
        ]
        placed.sort(key=lambda entry: entry[0])
        found += [finding._replace(path=written_path(tree, index)) for index, finding in placed]
    return sorted(found, key=lambda finding: finding.is_remark)


def _dead_ways(
    model: Model, tree: Tree, blank: Finding, stoppers: set[str]
) -> Iterator[tuple[int, Finding]]:
    ways = branches_of(tree)
    for place, region in reachable(ways):
        for way, child in ways.get(place, ()):
            rows, name = region.restrict(way), way.feature.name
            if rows is None and child is not None:
                yield child, blank
            elif rows is not None and child is None and name not in stoppers:
                stoppers.add(name)
                example = example_row(rows, model.used_features)
                yield (
                    place or 0,
                    blank._replace(kind="no-prediction", feature=name, example=example),
                )


def _needless_splits(model: Model, tree: Tree, blank: Finding) -> Iterator[tuple[int, Finding]]:
    needless = pointless = Folding(model, tree, keep_probabilities=True).needless
    if model.classes is not None and model.combine is None:
        pointless = needless | Folding(model, tree, keep_probabilities=False).needless
    implied: set[int] = set()
    for index, split in tree.splits():
        if index in pointless:
            if index not in implied:
                is_remark, name = index not in needless, split.feature.name
                yield index, blank._replace(kind="needless", is_remark=is_remark, feature=name)
            implied.update(c for c in split.children if index in needless or c not in needless)


def _odd_labels(model: Model, tree: Tree, blank: Finding) -> Iterator[tuple[int, Finding]]:
    classes = model.classes or ()
    for index, leaf in enumerate(tree.nodes):
        if isinstance(leaf, ClassLeaf) and leaf.predict is not None:
            shares = leaf.probabilities(classes)
            if shares[model.outputs.class_codes[leaf.predict]] < max(shares):
                majority = classes[shares.index(max(shares))]
                odd = blank._replace(kind="label", label=leaf.predict, majority=majority)
                yield index, odd._replace(is_remark=bool(leaf.note))
