"""The tree that is grown on all the rows, and keeps a policy."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.policies.constraints import Constraint, Link
from treespec.learning.policies.draft import Draft, Node
from treespec.learning.policies.growing import Growth, predictions_after
from treespec.learning.policies.limits import Prediction
from treespec.learning.policies.policy import Policy
from treespec.learning.policies.settling import settle
from treespec.learning.policies.starting import started
from treespec.learning.policies.writing import (
    bare_leaf,
    counted_tree,
    is_same_mean,
    load_tree,
    own_note,
    prediction_of,
    tree_of,
)
from treespec.learning.settings import Settings
from treespec.model import Leaf, NoPrediction, Tree
from treespec.model.costs import class_costs
from treespec.review.folding import Folding
from treespec.text.numbers import count_text


def tree_keeping(
    policy: Policy, data: Dataset, settings: Settings, ccp_alpha: float | None
) -> tuple[Tree, bool]:
    """The tree, and whether pruning took any of its splits away."""
    growth = Growth(started(data, np.arange(len(data)), policy.constraints, settings), settings)
    n_steps = growth.n_steps(ccp_alpha)
    tree = bare_tree(growth, n_steps)
    drops_refinements = ccp_alpha is not None and not settings.wants_probabilities
    kept = with_counts(tree, policy.constraints, data, settings, drops_refinements)
    return kept, n_steps < len(growth.steps)


def without_needless(tree: Tree, data: Dataset, settings: Settings) -> Tree:
    """For a tree from the ordinary grower. Unpruned, it may have splits that change nothing, which
    ``check`` takes for faults."""
    is_sound = Folding(tree, lambda leaf: prediction_of(leaf, data.classes)).tree() is tree
    return tree if is_sound else with_counts(tree, (), data, settings)


def bare_tree(growth: Growth, n_steps: int) -> Tree:
    """The tree after so many steps. Its leaves hold only their predictions."""
    classes, predictions = growth.draft.data.classes, predictions_after(growth, n_steps)
    leaves = {node: bare_leaf(prediction, classes) for node, prediction in predictions.items()}
    return tree_of(growth.draft.root, leaves)


def with_counts(
    tree: Tree,
    constraints: Sequence[Constraint],
    data: Dataset,
    settings: Settings,
    drops_refinements: bool = False,
) -> Tree:
    """A tree that keeps the constraints, with its rows' counts, and without needless splits.

    Args:
        drops_refinements: Also drop the splits that change no label, unless the policy speaks of
            probabilities.
    """
    costs = class_costs(settings.cost, data.classes)

    def recount(bare: Tree) -> Tree:
        draft = Draft(data, np.arange(len(data)), constraints, costs, exact_means=True)
        sources = load_tree(draft, bare)
        settle(draft, _stated(sources, data))
        return counted_tree(draft, sources)

    by_label = drops_refinements and not any(map(limits_values, constraints))
    return without_idle_splits(recount(tree), recount, data, by_label)


def without_idle_splits(
    tree: Tree, recount: Callable[[Tree], Tree], data: Dataset, by_label: bool = False
) -> Tree:
    """Take out the splits that change no prediction or, ``by_label``, no class."""

    def effect(leaf: Leaf) -> object:
        if isinstance(leaf, NoPrediction):
            return None, own_note(leaf)
        prediction = prediction_of(leaf, data.classes)
        return prediction.label if data.classes and by_label else prediction, own_note(leaf)

    while (folded := Folding(tree, effect).tree()) is not tree:
        # Recounting puts back any split that keeps two statements apart.
        if (smaller := recount(folded)).n_leaves >= tree.n_leaves:
            break
        tree = smaller
    return tree


def _stated(sources: Mapping[Node, Leaf], data: Dataset) -> dict[Node, Prediction]:
    """What the leaves predict. Growth rounds means, so a leaf's own is given in full."""
    stated = {}
    for node, leaf in sources.items():
        if isinstance(leaf, NoPrediction):
            continue
        stated[node] = prediction_of(leaf, data.classes)
        if data.classes is None and is_same_mean(stated[node].values[0], node.observed.values[0]):
            stated[node] = node.observed
    return stated


def limits_values(constraint: Constraint) -> bool:
    if isinstance(constraint, Link):
        return bool(constraint.positions)
    return any(constraint.limits.least) or any(most < 1 for most in constraint.limits.most)


def remarks_on(tree: Tree) -> list[str]:
    """What a user should know of the leaves that go against their rows."""
    sizes = [
        leaf.n_rows for _, leaf in tree.leaves() if leaf.n_rows and leaf.note != own_note(leaf)
    ]
    if not sizes:
        return []
    return [
        f"The policy overrides what the rows say in {count_text(len(sizes), 'leaf', 'leaves')}, "
        f"with {count_text(round(sum(sizes)), 'row')}. A note on each says which statement."
    ]
