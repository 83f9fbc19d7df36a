"""Faults in a tree's shape and leaves."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from treespec.model import ClassLeaf, Condition, Model, Tree, Value
from treespec.model.bulk import suits_arrays
from treespec.model.costs import best_class, stored_costs
from treespec.model.criteria import is_for_probabilities
from treespec.model.outcomes import decides_classes
from treespec.model.traversal import (
    LazyBranches,
    reachable,
    splits_without_missing,
    with_ancestors,
    written_path,
)
from treespec.prediction.cases import Row
from treespec.review.admitted import admitted_rows
from treespec.review.examples import Examples
from treespec.review.folding import fold
from treespec.review.leaf_effects import distinct_leaves

Kind: TypeAlias = Literal["unreachable", "needless", "label", "no-prediction"]
_SMALL_TREE = 1000


class Finding(NamedTuple):
    """A fault or remark at the node that ``path`` leads to, in tree number ``tree`` of an ensemble.

    A remark does not fail the check. It is a split that only refines probabilities, a label that
    goes against its counts and has a note to say why, or a flaw in the shape of an ensemble's
    trees, which is the training library's doing.
    """

    kind: Kind
    tree: int | None = None
    path: Sequence[Condition] = ()
    is_remark: bool = False
    feature: str | None = None
    label: Value | None = None
    majority: Value | None = None
    example: Row | None = None
    has_cost: bool = False  # Whether the spec's cost had a say in ``majority``.


def findings(model: Model, examples: Examples | None = None) -> list[Finding]:
    """Faults first, then remarks. Rows that the features themselves turn away do not count, and
    rows that lack a branch are reported once for each feature that stops them."""
    found: list[Finding] = []
    reported: set[str] = set()
    examples = examples or Examples([model])
    for number, (tree, suspects) in enumerate(zip(model.trees, _suspects(model), strict=True), 1):
        folding = fold(model, tree, keep_probabilities=True, suspects=suspects)
        by_node = [
            *((node, Finding("unreachable")) for node in folding.unreachable),
            *_missing_branches(model, tree, reported, examples),
            *_needless_splits(model, tree, folding.needless),
            *_labels_against_counts(model, tree),
        ]
        for node, finding in sorted(by_node, key=lambda entry: entry[0]):
            finding = finding._replace(path=written_path(tree, node))
            if model.combine is not None:
                is_remark = finding.is_remark or finding.kind != "label"
                finding = finding._replace(tree=number, is_remark=is_remark)
            found.append(finding)
    return sorted(found, key=lambda finding: finding.is_remark)


def _suspects(model: Model) -> Sequence[list[int] | None]:
    """For each tree, the only splits that may be needless or have an unreachable branch; or None
    to let ``fold`` find them. Many small trees are far quicker to screen together."""
    n_nodes = sum(tree.n_nodes for tree in model.trees)
    if not (model.combine and suits_arrays(n_nodes)) or n_nodes > _SMALL_TREE * len(model.trees):
        return [None] * len(model.trees)
    from treespec.review.ensemble_screening import suspects_by_tree

    return suspects_by_tree(model, admitted_rows(model))


def _missing_branches(
    model: Model, tree: Tree, reported: set[str], examples: Examples
) -> Iterator[tuple[int, Finding]]:
    """Splits that some row reaches and that have no branch for it. Features in ``reported`` are
    skipped, and those that are found here are added to it."""
    lacking = set()
    for split in splits_without_missing(tree):
        feature = tree.condition(split + 1).feature
        if not feature.required and feature.name not in reported:
            lacking.add(split)
    branches = LazyBranches(tree)
    visits = reachable(branches, admitted_rows(model), within=with_ancestors(tree, lacking))
    for node, region in visits:
        if node is None or node not in lacking:
            continue
        stopped, _ = branches[node][-1]
        name = stopped.feature.name
        if name not in reported and (rows := region.restrict(stopped)) is not None:
            reported.add(name)
            example = examples.of_region(rows, model.used_features).row
            yield node, Finding("no-prediction", feature=name, example=example)


def _needless_splits(model: Model, tree: Tree, needless: set[int]) -> Iterator[tuple[int, Finding]]:
    """``needless`` splits change nothing at all. Those that change no decision get a remark,
    unless the tree was pruned for probabilities. Of such splits one below another, only the top
    one is reported."""
    deciding_nothing = needless
    wants_probabilities = is_for_probabilities(model.training)
    if model.classes is not None and model.combine is None and not wants_probabilities:
        deciding_nothing = needless | fold(model, tree, keep_probabilities=False).needless
    if tree.has_notes:  # Two rows of a decision table may give one class for different reasons.
        giving_reasons = {node for node in needless if _separates_notes(tree, node)}
        needless, deciding_nothing = needless - giving_reasons, deciding_nothing - giving_reasons
    for node in deciding_nothing:
        parent = tree.parents[node]
        is_implied = parent in needless or (parent in deciding_nothing and node not in needless)
        if not is_implied:
            name = tree.condition(node + 1).feature.name
            yield node, Finding("needless", is_remark=node not in needless, feature=name)


def _separates_notes(tree: Tree, split: int) -> bool:
    leaves = filter(tree.is_leaf, range(split, tree.stops[split]))
    return len({tree.leaf(leaf).note for leaf in leaves}) > 1


def _labels_against_counts(model: Model, tree: Tree) -> Iterator[tuple[int, Finding]]:
    if not decides_classes(model):  # The leaves of a mean have no label beside their counts.
        return
    classes, costs, odd = model.classes or (), stored_costs(model), {}
    leaves, choices = distinct_leaves(tree)
    for choice, leaf in enumerate(leaves):
        if isinstance(leaf, ClassLeaf) and leaf.predict is not None:
            own = model.outputs.class_codes[leaf.predict]
            if (best := best_class(leaf.probabilities(classes), costs, own)) != own:
                odd[choice] = Finding(
                    "label", label=leaf.predict, majority=classes[best], has_cost=bool(costs)
                )
    if odd:
        for node, choice in zip(tree.leaf_indexes(), choices, strict=True):
            if choice in odd:
                yield node, odd[choice]._replace(is_remark=bool(tree.leaf(node).note))
