"""Making an existing tree keep a policy on some rows, with few changes."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from treespec.errors import ModelError, brief
from treespec.learning.dataset import Dataset
from treespec.learning.policies.constraints import Bound
from treespec.learning.policies.draft import Draft, Node
from treespec.learning.policies.fitting import without_idle_splits
from treespec.learning.policies.growing import Growth
from treespec.learning.policies.policy import Policy, refusal
from treespec.learning.policies.settling import Contradiction, settle
from treespec.learning.policies.starting import check_algorithm, check_room, split_off
from treespec.learning.policies.writing import counted_tree, load_tree, own_note, prediction_of
from treespec.learning.settings import Settings
from treespec.model import ClassLeaf, Leaf, Tree, Value
from treespec.model.costs import best_class, class_costs


class Conformer:
    """Recounts trees on the data, and then overrides or splits the leaves that break the policy.

    Args:
        pins: The notes and labels of the leaves whose label a person has set.
    """

    def __init__(
        self,
        policy: Policy,
        data: Dataset,
        settings: Settings,
        pins: Collection[tuple[str | None, Value | None]],
    ) -> None:
        check_algorithm(settings)
        self.policy, self._data, self._settings, self._pins = policy, data, settings, pins

    def conformed(self, tree: Tree) -> Tree:
        """A split on a feature that may not be used there becomes a leaf. May raise NoRoom."""
        draft, sources = self._loaded(tree)
        # One split at the top is easier to review than the same one above several leaves.
        on_top = [bound for bound in draft.root.bounds if _is_widely_broken(bound, sources)]
        n_leaves, depth = tree.n_leaves + len(on_top), tree.depth + len(on_top)
        has_room = depth <= self._settings.depth_limit
        has_room &= n_leaves <= (self._settings.max_leaves or n_leaves)
        if on_top and has_room and not self._pins:
            draft, sources = self._loaded(tree, on_top)
        before = len(draft.leaves)
        self._settle(draft, sources)
        if len(draft.leaves) > before:
            check_room(draft, self._settings)
        # A leaf that was overridden before has been weighed against its splits already.
        new = [n for n in draft.leaves if n not in sources or not _was_overridden(sources[n])]
        Growth(draft, self._settings, only_freeing=new).n_steps(None)
        return without_idle_splits(counted_tree(draft, sources), self._recounted, self._data)

    def recounted(self, tree: Tree) -> Tree:
        """With every label and split as it is, and probabilities that keep the policy."""
        return self._recounted(tree, pins_all=True)

    def _recounted(self, tree: Tree, pins_all: bool = False) -> Tree:
        draft = self._draft()
        sources = load_tree(draft, tree)
        self._settle(draft, sources, pins_all)
        return counted_tree(draft, sources)

    def _draft(self) -> Draft:
        data, costs = self._data, class_costs(self._settings.cost, self._data.classes)
        return Draft(data, np.arange(len(data)), self.policy.constraints, costs, exact_means=True)

    def _loaded(self, tree: Tree, on_top: Sequence[Bound] = ()) -> tuple[Draft, dict[Node, Leaf]]:
        draft = self._draft()
        start = split_off(draft, on_top)
        return draft, load_tree(draft, tree, start, cuts_off_barred=True)

    def _settle(self, draft: Draft, sources: Mapping[Node, Leaf], pins_all: bool = False) -> None:
        wanted, pinned = {}, {}
        for node, leaf in sources.items():
            if node not in draft.leaves:
                continue
            stated = prediction_of(leaf, self._data.classes)
            if _was_overridden(leaf) or not node.weight:
                wanted[node] = stated
            if not isinstance(leaf, ClassLeaf):
                continue
            label = best_class(node.observed.values, draft.costs, stated.label)  # A tie keeps it.
            if pins_all or (own_note(leaf), leaf.predict) in self._pins:
                pin = Bound("", node.region, draft.no_limits._replace(labels=1 << stated.label))
                node.bounds, node.limits = [*node.bounds, pin], node.limits.intersect(pin.limits)
                label, pinned[pin] = label if _was_overridden(leaf) else stated.label, leaf
            node.observed = node.observed._replace(label=label)
        try:
            settle(draft, wanted)
        except Contradiction as found:
            pins = [pinned[bound] for bound in found.constraints if bound in pinned]
            if not pins:
                raise refusal(found) from None
            texts = dict.fromkeys(filter(None, (each.text for each in found.constraints)))
            why = "only counts may change" if pins_all else "its note keeps it as it is"
            raise ModelError(
                f"a leaf that predicts {brief(pins[0].predict)} breaks the policy where "
                f"{found.region}, and {why}. Change the leaf, or one of these."
                + "".join(f"\n  {text}" for text in texts)
            ) from None


def _was_overridden(leaf: Leaf) -> bool:
    return leaf.note != own_note(leaf)


def _is_widely_broken(bound: Bound, sources: Mapping[Node, Leaf]) -> bool:
    breaking = [
        node
        for node, leaf in sources.items()
        if bound in node.bounds and node.weight and not bound.limits.allows(node.observed)
        if not _was_overridden(leaf)
    ]
    return bound.belongs_on_top and len(breaking) > 1
