"""Growing a tree that keeps a policy after every split.

Splits are made best first. The grower's own search proposes each column's best split of a leaf.
It is made if the new leaves, with the rates or means of their own rows, agree with every leaf that
the policy compares them with. If not, the column's other splits are tried, and the best one waits
until a leaf that stood in its way has been split. So that one small leaf cannot hold up the whole
tree, the very best splits may also be made with a value held at a neighbour's, for half their gain.

A leaf that shares any input with a statement such as "when age < 18, predict no" obeys it, if need
be against its rows. Splitting it along the statement's conditions frees the rest of it, and
competes with the other splits for its turn.

Since the tree keeps the policy after every step, pruning it means stopping at an earlier step.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from treespec.learning.policies.alternatives import Alternative, alternatives
from treespec.learning.policies.constraints import Constraint
from treespec.learning.policies.draft import (
    Draft,
    Edge,
    Node,
    hand_down,
    uses_barred_feature,
)
from treespec.learning.policies.limits import Limits, Prediction
from treespec.learning.policies.neighbours import Nearest, Neighbours, most_gain
from treespec.learning.policies.placing import opposed_siblings, place, place_from_parent
from treespec.learning.policies.policy_splits import Conditions, splits_along, without_unreachable
from treespec.learning.policies.searching import Candidate, SplitSearch
from treespec.learning.pruning import BITS_FOR_A_MISS
from treespec.learning.settings import Settings
from treespec.model import Feature

# Growth goes on for this many more splits, and half as many again as are worth keeping, in case
# some that gain little lead to one that gains much.
_PATIENCE = 8
# Past the first few, it ends sooner if no split would gain even this fraction of a leaf's cost.
_HOPELESS = 1 / 2
# A split that was forbidden is not tried again before the leaves have grown by this factor.
_RETRY_GROWTH = 1.25
# So many of a leaf's best columns may be split with a value overridden, at this fraction of the
# gain that is then left.
_LEADING_COLUMNS, _OVERRIDE_CREDIT = 3, 0.5
_TIE = 1e-9


class Step(NamedTuple):
    """One split, and what came of it.

    Attributes:
        predictions: Those of its children, and of any other leaves that it let change.
        priority: What it was expected to gain, in the grower's units.
        saved: The fall in the training loss that pruning goes by.
    """

    node: Node
    predictions: dict[Node, Prediction]
    priority: float
    saved: float
    n_leaves: int


class _Offer(NamedTuple):
    """A split that waits for its turn.

    Attributes:
        gain: The fall in impurity; for a split along a policy's condition, that hoped for later.
        candidate: The column's best split, or None for a split along a policy's condition.
        conditions: The split, once it has been worked out.
        others: For a candidate that was forbidden: this split, and then the next best.
        n_leaves: How many the tree had when those were found.
        may_override: Whether the children's values may be held at their neighbours'.
    """

    gain: float
    candidate: Candidate | None
    conditions: Conditions | None = None
    others: Sequence[Alternative] = ()
    n_leaves: int = 0
    may_override: bool = False


class _Trial(NamedTuple):
    conditions: Conditions
    children: list[Node]
    priority: float
    saved: float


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
        self._uses_entropy = draft.data.classes is not None and settings.uses_entropy
        constraints: list[Constraint] = [*draft.root.bounds, *draft.root.links]
        named = (condition for each in constraints for condition in each.conditions)
        self._has_conditions = any(condition.complement() for condition in named)
        self.start = {leaf: leaf.prediction for leaf in draft.leaves}
        self.steps: list[Step] = []
        self._search = None
        if only_freeing is None:
            self._search = SplitSearch(draft.data, settings, list(draft.leaves))
        self._queue: list[tuple[float, int, Node, _Offer]] = []
        self._serials = count()
        # For each leaf, the best splits of other leaves that it forbids.
        self._blocked_by: dict[Node, list[tuple[Node, Candidate]]] = {}
        # By leaf and column, the number of leaves from which such a split may be tried again.
        self._blocked: dict[tuple[Node, int], float] = {}
        self._retries: list[tuple[float, int, Node, Candidate]] = []
        self._leading: dict[Node, list[int]] = {}
        self._neighbours: dict[Node, Neighbours] = {}
        for leaf in draft.leaves if only_freeing is None else only_freeing:
            self._offer_all(leaf)

    def n_steps(self, ccp_alpha: float | None, max_leaves: int | None = None) -> int:
        """Grow as far as needed, and say how many of the steps to keep.

        Those save the most training loss, less ``ccp_alpha`` of its mean for each leaf that they
        add. None keeps them all. ``max_leaves`` may be lower than that of the settings.
        """
        leaf_cost = (ccp_alpha or 0.0) * self.draft.root.weight
        n_kept, n_seen, surplus = 0, 0, 0.0
        while self.n_leaves_after(n_seen) < (max_leaves or math.inf):
            floor = _HOPELESS * leaf_cost if leaf_cost and n_seen >= _PATIENCE else -math.inf
            if n_seen == len(self.steps) and not self._step(floor):
                break
            if (step := self.steps[n_seen]).priority < floor:
                break
            n_seen += 1
            surplus += step.saved - leaf_cost * (len(step.node.children) - 1)
            if ccp_alpha is None or (step.saved > 0 and surplus > _TIE * step.saved):
                n_kept, surplus = n_seen, 0.0
            elif n_seen >= 1.5 * n_kept + _PATIENCE and step.priority < leaf_cost:
                break
        return n_kept

    def n_leaves_after(self, n_steps: int) -> int:
        return self.steps[n_steps - 1].n_leaves if n_steps else len(self.start)

    def _step(self, floor: float) -> bool:
        """Make the best split that the policy allows, and say whether there was one. It gives up
        once none could gain as much as ``floor``."""
        most_leaves = self._settings.max_leaves or math.inf
        while len(self.draft.leaves) < most_leaves:
            self._queue_retries()
            if not self._queue or -self._queue[0][0] < floor:
                break
            negative, _, node, offer = heapq.heappop(self._queue)
            if node.children or self._postpone(node, offer, -negative):
                continue
            if offer.candidate is None:
                trial = self._policy_trial(node, offer)
            elif (trial := self._data_trial(node, offer)) is None and not offer.may_override:
                self._offer_alternative(node, offer)
            if trial is None or len(self.draft.leaves) + len(trial.children) - 1 > most_leaves:
                continue
            if trial.priority < -negative - _TIE * abs(negative):
                self._push(trial.priority, node, offer._replace(conditions=trial.conditions))
            else:
                self._commit(node, trial)
                return True
        return False

    def _queue_retries(self) -> None:
        retries, n_leaves = self._retries, len(self.draft.leaves)
        while retries and (retries[0][0] <= n_leaves or not self._queue):
            _, _, node, candidate = heapq.heappop(retries)
            if not node.children:
                self._offer_candidate(node, candidate)

    def _postpone(self, node: Node, offer: _Offer, priority: float) -> bool:
        """Put a column back in the queue if the leaf's neighbours leave it too little to gain.
        That is far quicker to see than which of its splits they allow."""
        candidate, draft = offer.candidate, self.draft
        if candidate is None or offer.conditions or node.is_overridden or not node.edges:
            return False
        if offer.may_override or node.limits[1:] != draft.no_limits[1:]:
            return False
        lasting = self._nearest(node, draft.data.columns[candidate.column].feature).lasting
        most = most_gain(draft, node, lasting, self._uses_entropy)
        if most >= priority * (1 - _TIE) or priority <= 0:
            return False
        if not offer.others:
            self._block(node, candidate, lasting, [])
        if most > 0:
            self._push(most, node, offer)
        return True

    def _nearest(self, node: Node, feature: Feature) -> Nearest:
        if node not in self._neighbours:
            self._neighbours[node] = Neighbours(node)
        return self._neighbours[node].across(feature)

    def _push(self, priority: float, node: Node, offer: _Offer) -> None:
        heapq.heappush(self._queue, (-priority, next(self._serials), node, offer))

    def _offer_all(self, node: Node) -> None:
        self._offer_freeing_splits(node)
        barred = {link.feature.name for link in node.links if link.bars_feature_in(node.region)}
        candidates = [
            candidate
            for candidate in (self._search.candidates(node) if self._search else ())
            if self.draft.data.columns[candidate.column].feature.name not in barred
            and self._is_enough(node, candidate.gain)
        ]
        leading = heapq.nlargest(_LEADING_COLUMNS, candidates, key=attrgetter("gain"))
        self._leading[node] = [candidate.column for candidate in leading]
        # Nothing quick bounds the gain below an overridden value, so only the best are tried.
        for candidate in candidates if node.prediction.values == node.observed.values else leading:
            self._offer_candidate(node, candidate)

    def _offer_candidate(self, node: Node, candidate: Candidate) -> None:
        offer = _Offer(candidate.gain, candidate)
        self._push(offer.gain, node, offer)
        if candidate.column in self._leading[node] and any(e.link.positions for e in node.edges):
            self._push(_OVERRIDE_CREDIT * offer.gain, node, offer._replace(may_override=True))

    def _is_enough(self, node: Node, gain: float) -> bool:
        unit, least = self.draft.data.target_scale[1], self._settings.min_gain
        return not least or gain / node.weight * unit * unit >= least * (1 - _TIE)

    def _offer_freeing_splits(self, node: Node) -> None:
        """Offer the splits that part an overridden leaf along the statements that override it."""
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
        for split in splits_along(conditions, node.region):
            self._offer_policy_split(node, _Offer(0.0, None, split))

    def _offer_policy_split(self, node: Node, offer: _Offer) -> None:
        if node.depth < self._settings.depth_limit and (trial := self._policy_trial(node, offer)):
            self._push(trial.priority, node, offer)

    def _offer_alternative(self, node: Node, failed: _Offer) -> None:
        candidate, n_leaves = failed.candidate, len(self.draft.leaves)
        assert self._search is not None and candidate is not None
        others = failed.others[1:]
        if failed.n_leaves != n_leaves:
            edges = self._nearest(node, self.draft.data.columns[candidate.column].feature).edges
            others = alternatives(self.draft, node, edges, candidate, self._search.params)
        if others and self._is_enough(node, gain := others[0].gain):
            self._push(gain, node, _Offer(gain, candidate, None, others, n_leaves))

    def _data_trial(self, node: Node, offer: _Offer) -> _Trial | None:
        """Try a split that was found in the data. Give None if the policy forbids it."""
        draft, candidate = self.draft, offer.candidate
        assert self._search is not None and candidate is not None
        conditions = offer.conditions or (
            offer.others[0].conditions()
            if offer.others
            else self._search.conditions(node, candidate)
        )
        if len(conditions) > 2:
            branches = without_unreachable([(c, None) for c in conditions], node.region)
            conditions = tuple(condition for condition, _ in branches)
        children = draft.children(
            node, conditions, self._nearest(node, conditions[0].feature).edges
        )
        obstacles = opposed_siblings(children) or place(draft, node, children, offer.may_override)
        if obstacles:
            if not (offer.others or offer.may_override):
                self._block(node, candidate, obstacles, children)
            return None
        priority = offer.gain - candidate.credit * self._lost(node, children)
        saved = candidate.credit * self._errors_saved(node, children)
        if self._goes_by_values:
            saved = priority + BITS_FOR_A_MISS * saved * self._counts_misses
        if offer.may_override:
            if priority <= _TIE * offer.gain:
                return None
            priority, saved = _OVERRIDE_CREDIT * priority, _OVERRIDE_CREDIT * saved
        return _Trial(conditions, children, priority, saved)

    def _block(
        self, node: Node, candidate: Candidate, obstacles: list[Edge], children: list[Node]
    ) -> None:
        """Have the candidate wait for the leaves in its way. If its statement speaks of only part
        of the leaf, offer to split that part off."""
        for other in dict.fromkeys(edge.other for edge in obstacles):
            if other not in children:
                self._blocked_by.setdefault(other, []).append((node, candidate))
                self._blocked[node, candidate.column] = _RETRY_GROWTH * len(self.draft.leaves)
        links = dict.fromkeys(edge.link for edge in obstacles)
        for split in splits_along((c for link in links for c in link.scope.shared), node.region):
            self._offer_policy_split(node, _Offer(candidate.gain, None, split))

    def _policy_trial(self, node: Node, offer: _Offer) -> _Trial | None:
        """Try a split along a policy's condition. It is worth what it frees, now or later."""
        draft = self.draft
        assert offer.conditions is not None
        children = draft.children(node, offer.conditions)
        if uses_barred_feature(children):
            return None
        if place(draft, node, children):
            if not node.is_overridden:
                return None
            place_from_parent(draft, node, children)
        before = sum(draft.override_loss(child, node.prediction) for child in children)
        freed = before - sum(draft.override_loss(child, child.prediction) for child in children)
        hope = self._hope_of_freeing(node, children)
        if offer.gain:
            unlinked = sum(c.weight for c in children if len(c.links) < len(node.links))
            hope = max(hope, offer.gain * unlinked / node.weight / 2)
        priority = max(freed if node.is_overridden else 0.0, hope)
        if priority <= _TIE * before:
            return None
        saved = self._errors_saved(node, children)
        if self._goes_by_values:
            gain = sum(self._value_loss(child, node.observed) for child in children)
            saved += gain - self._lost(node, children)
        return _Trial(offer.conditions, children, priority, saved)

    def _hope_of_freeing(self, node: Node, children: Iterable[Node]) -> float:
        """What a child that escapes one statement would gain by escaping the others too, shared
        among the splits that this would take."""
        draft, hope = self.draft, 0.0
        for child in children:
            if child.is_overridden and len(child.bounds) < len(node.bounds):
                lasting = [b.limits for b in child.bounds if b.region.covers(child.region)]
                limits = reduce(Limits.intersect, lasting, draft.no_limits)
                best = draft.nearest(child, child.limits_among_neighbours(limits))
                gain = draft.override_loss(child, child.prediction) - draft.override_loss(
                    child, best
                )
                hope += gain / (1 + len(child.bounds) - len(lasting))
        return hope

    @property
    def _goes_by_values(self) -> bool:
        return self.draft.data.classes is None or self._settings.wants_probabilities

    @property
    def _counts_misses(self) -> bool:
        return self._settings.has_default_criterion and not self.draft.costs

    def _lost(self, node: Node, children: Sequence[Node]) -> float:
        """How much of a split's fall in impurity is lost to overrides."""
        after = sum(self._value_loss(child, child.prediction) for child in children)
        return after - self._value_loss(node, node.prediction)

    def _value_loss(self, node: Node, prediction: Prediction) -> float:
        """As ``Draft.value_loss``, but in bits if the criterion is entropy."""
        if not self._uses_entropy:
            return self.draft.value_loss(node, prediction)
        pairs = zip(node.observed.values, prediction.values, strict=True)
        # A class that a policy rules out counts as rarer than one of the rows.
        rarest = 1 / (len(self.draft.data) + 1)
        bits = sum(own * math.log2(own / (given or rarest)) for own, given in pairs if own)
        return node.weight * bits

    def _errors_saved(self, node: Node, children: Sequence[Node]) -> float:
        draft = self.draft
        after = sum(draft.label_loss(child, child.prediction) for child in children)
        saved = draft.label_loss(node, node.prediction) - after
        return saved * min(draft.costs or [1.0]) if saved > _TIE * after else 0.0

    def _commit(self, node: Node, trial: _Trial) -> None:
        draft, neighbours = self.draft, [edge.other for edge in node.edges]
        held_back = node.held_back(node.prediction)
        hand_down(node.edges, trial.children, trial.conditions[0].feature)
        draft.split(node, trial.conditions, trial.children)
        if self._search is not None:
            self._search.split(node)
        saved, changed = trial.saved, []
        for leaf, old in draft.relax(held_back):
            saved += draft.override_loss(leaf, old) - draft.override_loss(leaf, leaf.prediction)
            changed.append(leaf)
        beside_changed = [edge.other for leaf in changed for edge in leaf.edges]
        for leaf in (node, *neighbours, *beside_changed):
            self._neighbours.pop(leaf, None)
        predictions = {leaf: leaf.prediction for leaf in (*trial.children, *changed)}
        self.steps.append(Step(node, predictions, trial.priority, saved, len(draft.leaves)))
        for child in trial.children:
            self._offer_all(child)
        for leaf in dict.fromkeys(held_back):
            self._offer_freeing_splits(leaf)
        for obstacle in (node, *changed):
            for leaf, candidate in self._blocked_by.pop(obstacle, ()):
                if due := self._blocked.pop((leaf, candidate.column), None):
                    heapq.heappush(self._retries, (due, next(self._serials), leaf, candidate))


def predictions_after(growth: Growth, n_steps: int) -> dict[Node, Prediction]:
    """The leaves that there were after so many steps, with what they predicted then."""
    predictions = dict(growth.start)
    for step in growth.steps[:n_steps]:
        del predictions[step.node]
        predictions |= step.predictions
    return predictions
