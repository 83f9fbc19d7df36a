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

    A remark does not fail the check. Remarks are: a split that only refines probabilities, a label
    that goes against its counts and has a note to say why, and an ensemble's needless splits and
    unreachable branches, which training libraries leave behind and which change no prediction.
    """

    kind: Kind
    tree: int | None
    path: list[Condition]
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
    is_ensemble = model.combine is not None
    for number, (tree, suspects) in enumerate(zip(model.trees, _suspects(model), strict=True), 1):
        blank = Finding("unreachable", number if model.combine else None, [])
        folding = fold(model, tree, keep_probabilities=True, suspects=suspects)
        by_node = [
            *((node, blank._replace(is_remark=is_ensemble)) for node in folding.unreachable),
            *_missing_branches(model, tree, blank, reported, examples),
            *_needless_splits(model, tree, blank, folding.needless),
            *_odd_labels(model, tree, blank),
        ]
        by_node.sort(key=lambda entry: entry[0])
        found += [finding._replace(path=written_path(tree, node)) for node, finding in by_node]
    return sorted(found, key=lambda finding: finding.is_remark)


def _suspects(model: Model) -> Sequence[list[int] | None]:
    """Many small trees are screened together. A large one is screened as it is folded."""
    n_nodes = sum(tree.n_nodes for tree in model.trees)
    if not (model.combine and suits_arrays(n_nodes)) or n_nodes > _SMALL_TREE * len(model.trees):
        return [None] * len(model.trees)
    from treespec.review.ensemble_screening import suspects_by_tree

    return suspects_by_tree(model, admitted_rows(model))


def _missing_branches(
    model: Model, tree: Tree, blank: Finding, reported: set[str], examples: Examples
) -> Iterator[tuple[int, Finding]]:
    """Adds to ``reported`` the name of each feature that it reports."""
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
            yield node, blank._replace(kind="no-prediction", feature=name, example=example)


def _needless_splits(
    model: Model, tree: Tree, blank: Finding, needless: set[int]
) -> Iterator[tuple[int, Finding]]:
    """``needless`` splits change nothing at all. Those that change no decision get a remark,
    unless the tree was pruned for probabilities. Of such splits one below another, only the top
    one is reported."""
    deciding_nothing = needless
    wants_probabilities = is_for_probabilities(model.training)
    if model.classes is not None and model.combine is None and not wants_probabilities:
        deciding_nothing = needless | fold(model, tree, keep_probabilities=False).needless
    for node in deciding_nothing:
        parent = tree.parents[node]
        is_implied = parent in needless or (parent in deciding_nothing and node not in needless)
        if not is_implied:
            is_remark = model.combine is not None or node not in needless
            name = tree.condition(node + 1).feature.name
            yield node, blank._replace(kind="needless", is_remark=is_remark, feature=name)


def _odd_labels(model: Model, tree: Tree, blank: Finding) -> Iterator[tuple[int, Finding]]:
    if not decides_classes(model):  # The leaves of a mean have no label beside their counts.
        return
    classes, costs, odd = model.classes or (), stored_costs(model), {}
    leaves, choices = distinct_leaves(tree)
    for choice, leaf in enumerate(leaves):
        if isinstance(leaf, ClassLeaf) and leaf.predict is not None:
            own = model.outputs.class_codes[leaf.predict]
            if (best := best_class(leaf.probabilities(classes), costs, own)) != own:
                odd[choice] = blank._replace(
                    kind="label", label=leaf.predict, majority=classes[best], has_cost=bool(costs)
                )
    if odd:
        for node, choice in zip(tree.leaf_indexes(), choices, strict=True):
            if choice in odd:
                yield node, odd[choice]._replace(is_remark=bool(tree.leaf(node).note))
