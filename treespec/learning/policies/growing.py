"""Growing a tree that keeps a policy after every split.

Splits are made best first. A split keeps the policy if its new leaves agree with their neighbours:
the leaves that a statement compares them with. A new leaf whose own rate or mean would not is
clipped to its neighbour's value, and such a split counts for only part of what it still gains.
Neighbours change as the tree grows, so a leaf is searched again when its turn comes, and from time
to time while they keep it from its best split.

A leaf that shares any input with a statement such as "when age < 18, predict no" obeys it, if need
be against its rows. Splitting it along the statement's conditions frees the rest of it, and
competes with the other splits for its turn.

Since the tree keeps the policy after every step, pruning it means stopping at an earlier step.
"""

import heapq
import math
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from treespec.learning.policies.constraints import Constraint
from treespec.learning.policies.draft import Draft, Node
from treespec.learning.policies.limits import Prediction
from treespec.learning.policies.policy_splits import Conditions, splits_along, without_unreachable
from treespec.learning.policies.proposals import Proposal, Proposer
from treespec.learning.policies.scan.structures import TIE
from treespec.learning.policies.searching import Candidate, SplitSearch
from treespec.learning.settings import Settings
from treespec.model import Condition

# Weak splits may lead to a strong one. So with n steps worth keeping, growth goes on to 1.5 n plus
# this many.
_PATIENCE = 8
# Past the first few, it ends sooner if no split would gain even this fraction of a leaf's cost.
_LEAST_USEFUL_GAIN = 0.8
# A leaf that is kept from its best split is searched again once the tree has grown by this factor.
_RETRY_GROWTH = 1.25


class Step(NamedTuple):
    """One split, and what came of it.

    Attributes:
        predictions: Those of its children, and of any other leaves that it let change.
        priority, saved: As in its Proposal. ``saved`` includes what those other leaves gained.
    """

    node: Node
    predictions: dict[Node, Prediction]
    priority: float
    saved: float
    n_leaves: int


class _PolicySplit(NamedTuple):
    """The arguments of ``Proposer.policy_split``."""

    conditions: Conditions
    blocked_gain: float = 0.0


class Growth:
    """Grows a settled draft, one step at a time.

    Args:
        only_freeing: Look for no splits in the data. Just free these leaves from overrides.

    Attributes:
        start: The leaves before the first step, with their predictions.
    """

    def __init__(
        self, draft: Draft, settings: Settings, only_freeing: Iterable[Node] | None = None
    ) -> None:
        self.draft, self._settings = draft, settings
        self._proposer = Proposer(draft, settings)
        constraints: list[Constraint] = [*draft.root.bounds, *draft.root.links]
        named = (condition for each in constraints for condition in each.conditions)
        self._has_conditions = any(condition.complement() for condition in named)
        self.start = {leaf: leaf.prediction for leaf in draft.leaves}
        self.steps: list[Step] = []
        self._search = None
        if only_freeing is None:
            self._search = SplitSearch(draft, settings, self._proposer.uses_entropy)
        # A heap by priority. An entry with no policy split stands for the leaf's best in the data,
        # and counts only if its serial number is the leaf's latest.
        self._queue: list[tuple[float, int, Node, _PolicySplit | None]] = []
        self._serials = count()
        self._latest: dict[Node, int] = {}
        # Each leaf's best split, if it has been searched since the last step.
        self._found: dict[Node, Candidate | None] = {}
        # The leaves that neighbours keep from their best split, with the tree's size at the time.
        self._blocked: dict[Node, int] = {}
        for leaf in draft.leaves if only_freeing is None else only_freeing:
            self._queue_freeing_splits(leaf)
            self._queue_search(leaf)

    def n_steps(self, ccp_alpha: float | None, max_leaves: int | None = None) -> int:
        """Grow as far as needed, and say how many of the steps to keep.

        It keeps the first steps up to where the mean training loss, plus ``ccp_alpha`` for each
        leaf, is least. None keeps them all. ``max_leaves`` may be lower than that of the settings.
        """
        leaf_cost = (ccp_alpha or 0.0) * self.draft.root.weight
        n_kept, n_seen, surplus = 0, 0, 0.0
        while self.n_leaves_after(n_seen) < (max_leaves or math.inf):
            floor = -math.inf
            if leaf_cost and n_seen >= _PATIENCE:
                floor = _LEAST_USEFUL_GAIN * leaf_cost
            if n_seen == len(self.steps) and not self._step(floor):
                break
            if (step := self.steps[n_seen]).priority < floor:
                break
            n_seen += 1
            surplus += step.saved - leaf_cost * (len(step.node.children) - 1)
            if ccp_alpha is None or (step.saved > 0 and surplus > TIE * step.saved):
                n_kept, surplus = n_seen, 0.0
            elif n_seen >= 1.5 * n_kept + _PATIENCE and step.priority < leaf_cost:
                break
        return n_kept

    def n_leaves_after(self, n_steps: int) -> int:
        return self.steps[n_steps - 1].n_leaves if n_steps else len(self.start)

    def _step(self, floor: float) -> bool:
        """Make the best split that the policy allows, and say whether there was one. It gives up
        once none could gain as much as ``floor``."""
        room = (self._settings.max_leaves or math.inf) - len(self.draft.leaves)
        self._retry_blocked(_RETRY_GROWTH)
        while room > 0:
            if not self._queue:
                self._retry_blocked(1)
            if not self._queue or self._top_priority < floor:
                break
            _, serial, node, split = heapq.heappop(self._queue)
            if node.children or not (split or serial == self._latest[node]):
                continue
            if split:
                proposal = self._proposer.policy_split(node, *split)
            else:
                proposal = self._best_data_split(node, room)
            if proposal is None or len(proposal.children) - 1 > room:
                continue
            if self._is_best(proposal.priority):
                self._commit(node, proposal)
                return True
            self._push(proposal.priority, node, split)
        return False

    @property
    def _top_priority(self) -> float:
        return -self._queue[0][0] if self._queue else -math.inf

    def _is_best(self, priority: float) -> bool:
        return priority + TIE * abs(priority) >= self._top_priority

    def _push(self, priority: float, node: Node, split: _PolicySplit | None = None) -> None:
        serial = next(self._serials)
        if split is None:
            self._latest[node] = serial
        heapq.heappush(self._queue, (-priority, serial, node, split))

    def _retry_blocked(self, growth: float) -> None:
        """Queue the blocked leaves since whose last search the tree has grown by this factor."""
        while self._blocked:
            node, n_leaves = next(iter(self._blocked.items()))
            if n_leaves * growth >= len(self.draft.leaves):
                break
            del self._blocked[node]
            if not node.children:
                self._queue_search(node)

    def _queue_search(self, node: Node) -> None:
        """Queue a leaf by the most that it could gain. It is searched when its turn comes."""
        gain = self._search.most_gain(node) if self._search else -math.inf
        if gain > -math.inf and self._reaches_min_gain(node, gain):
            self._push(gain + self._proposer.value_loss(node, node.prediction), node)

    def _reaches_min_gain(self, node: Node, gain: float) -> bool:
        unit, least = self.draft.data.target_scale[1], self._settings.min_gain
        return not least or gain / node.weight * unit * unit >= least * (1 - TIE)

    def _queue_freeing_splits(self, node: Node) -> None:
        """Queue the splits that part an overridden leaf along the statements that override it."""
        if not (self._has_conditions and node.is_overridden):
            return
        conditions = [
            condition
            for bound in node.bounds
            if not bound.limits.allows(node.observed)
            for condition in bound.conditions
        ]
        for edge in node.edges:
            if not edge.allows(node.observed):
                conditions += edge.link.conditions
                conditions += (c for bound in edge.other.bounds for c in bound.conditions)
        self._queue_policy_splits(node, conditions)

    def _queue_policy_splits(
        self, node: Node, conditions: Iterable[Condition], blocked_gain: float = 0.0
    ) -> None:
        if node.depth < self._settings.depth_limit:
            for branches in splits_along(conditions, node.region):
                split = _PolicySplit(branches, blocked_gain)
                if proposal := self._proposer.policy_split(node, *split):
                    self._push(proposal.priority, node, split)

    def _best_data_split(self, node: Node, room: float) -> Proposal | None:
        """The leaf's best split in the data that adds at most ``room`` leaves. It is None if there
        is no such split, or if the leaf has gone back in the queue behind a better one."""
        refused: list[int] = []
        while (candidate := self._best_candidate(node, refused)) is not None:
            # Once a column has been refused, the queue would only give the leaf back.
            if not refused and not self._is_best(candidate.score):
                self._push(candidate.score, node)
                return None
            proposal = self._try_candidate(node, candidate)
            if proposal is not None and len(proposal.children) - 1 <= room:
                return proposal
            refused.append(candidate.column)
        return None

    def _best_candidate(self, node: Node, refused: list[int]) -> Candidate | None:
        """Search a leaf, and note whether the policy keeps it from its best split."""
        assert self._search is not None
        if node in self._found and not refused:
            return self._found[node]
        own_loss = self._proposer.value_loss(node, node.prediction)
        found = self._search.best(node, own_loss, refused)
        if found and not self._reaches_min_gain(node, found.gain):
            found = None
        if not refused:
            self._found[node] = found
        most = self._search.most_gain(node)
        blocked_gain = most - (found.score if found else 0.0)
        if node.links and (own_loss or blocked_gain > TIE * most):
            self._blocked.pop(node, None)
            self._blocked[node] = len(self.draft.leaves)
            # If a statement speaks of only part of the leaf, that part may be split off.
            if self._has_conditions and blocked_gain > 0:
                scopes = (condition for link in node.links for condition in link.scope.shared)
                self._queue_policy_splits(node, scopes, blocked_gain)
        return found

    def _try_candidate(self, node: Node, candidate: Candidate) -> Proposal | None:
        """Test a split from the search against the policy itself. None means that it failed."""
        assert self._search is not None
        conditions = self._search.conditions(node, candidate)
        if len(conditions) > 2:
            branches = without_unreachable([(c, None) for c in conditions], node.region)
            conditions = tuple(condition for condition, _ in branches)
        return self._proposer.data_split(node, conditions, candidate.gain, candidate.credit)

    def _commit(self, node: Node, proposal: Proposal) -> None:
        draft, held_back = self.draft, node.held_back(node.prediction)
        draft.split(node, proposal.conditions, proposal.children)
        changed, relaxed = draft.relax(held_back)
        saved = proposal.saved + relaxed
        if self._search is not None:
            self._search.split(node)
            for leaf in changed:
                self._search.note_prediction(leaf)
        self._found.clear()
        predictions = {leaf: leaf.prediction for leaf in (*proposal.children, *changed)}
        self.steps.append(Step(node, predictions, proposal.priority, saved, len(draft.leaves)))
        for leaf in dict.fromkeys([*proposal.children, *held_back]):
            self._queue_freeing_splits(leaf)
        for child in proposal.children:
            self._queue_search(child)


def predictions_after(growth: Growth, n_steps: int) -> dict[Node, Prediction]:
    """The leaves that there were after so many steps, with what they predicted then."""
    predictions = dict(growth.start)
    for step in growth.steps[:n_steps]:
        del predictions[step.node]
        predictions |= step.predictions
    return predictions
