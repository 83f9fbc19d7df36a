"""The top of a tree that keeps a policy: the splits that come before any from the data."""

from collections.abc import Iterable, Sequence

from treespec.errors import OptionError
from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Ints
from treespec.learning.policies.constraints import Bound, Constraint
from treespec.learning.policies.draft import Draft, Node
from treespec.learning.policies.policy_splits import splits_along
from treespec.learning.policies.settling import settle
from treespec.learning.settings import Settings
from treespec.model import Region
from treespec.model.costs import class_costs
from treespec.model.tree import MAX_DEPTH


def started(
    data: Dataset,
    rows: Ints,
    constraints: Sequence[Constraint],
    settings: Settings,
    region: Region | None = None,
) -> Draft:
    """A settled draft, with the splits that the policy forces and those that belong at the top.

    The arguments are as for a Draft. Which splits it has does not depend on the rows.
    """
    check_algorithm(settings)
    draft = Draft(data, rows, constraints, class_costs(settings.cost, data.classes), region)
    # Splits at the top may take a quarter of the leaves, and must leave two levels.
    room = min(((settings.max_leaves or MAX_DEPTH) - 1) // 4, settings.depth_limit - 2)
    split_off(draft, [bound for bound in draft.root.bounds if bound.belongs_on_top][: max(room, 0)])
    settle(draft)
    check_room(draft, settings)
    return draft


def split_off(draft: Draft, bounds: Iterable[Bound]) -> Node:
    """Split each bound's one condition off a draft of one leaf, and give the leaf that is left."""
    node = draft.root
    for bound in bounds:
        splits = splits_along(bound.region, node.region)
        if len(splits) != 1 or bound not in node.bounds:
            continue
        # The rate in one small leaf would become a limit for the whole tree.
        name = splits[0][0].feature.name
        if any(k.feature.name == name and (k.positions or not k.direction) for k in node.links):
            continue
        children = draft.children(node, splits[0])
        draft.split(node, splits[0], children)
        node = next(child for child in children if bound not in child.bounds)
    return node


def check_algorithm(settings: Settings) -> None:
    if settings.algorithm == "c4.5":
        raise OptionError(
            "C4.5 can keep only statements like 'never uses gender', since its pruning would undo "
            "the others. Choose the algorithm cart or id3."
        )


def check_room(draft: Draft, settings: Settings) -> None:
    """Refuse limits on size that the splits which the policy forces have already passed."""
    n_leaves, depth = len(draft.leaves), max(leaf.depth for leaf in draft.leaves)
    for name, needed in (("max_leaves", n_leaves), ("max_depth", depth)):
        if (limit := getattr(settings, name)) is not None and needed > limit:
            raise NoRoom(
                f"{name} is {limit}, but keeping the policy's statements apart takes {needed}. "
                f"Raise {name} (--{name.replace('_', '-')}), or leave it out."
            )


class NoRoom(OptionError):
    """The limits on a tree's size leave no room for the splits that its policy forces."""
