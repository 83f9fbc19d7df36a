"""Growing a tree that keeps a policy after every split.

Splits are made best first. The grower's own search proposes each column's best split of a leaf.
It is made if the new leaves, with the rates or means of their own rows, agree with every leaf that
the policy compares them with. If not, the column's other splits are tried, and the best one waits
until a leaf that stood in its way has been split.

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
from operator import mul
from typing import NamedTuple

from treespec.errors import OptionError
from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Ints
from treespec.learning.policies.alternatives import Alternative, alternatives
from treespec.learning.policies.constraints import Bound, Constraint
from treespec.learning.policies.draft import (
    Draft,
    Edge,
    Node,
    entropy,
    hand_down,
    uses_barred_feature,
)
from treespec.learning.policies.limits import Limits, Prediction
from treespec.learning.policies.neighbours import Nearest, Neighbours, most_gain
from treespec.learning.policies.policy_splits import Conditions, splits_along, without_unreachable
from treespec.learning.policies.searching import Candidate, SplitSearch
from treespec.learning.policies.settling import settle
from treespec.learning.pruning import BITS_FOR_A_MISS
from treespec.learning.settings import Settings
from treespec.model import Feature, Region
from treespec.model.costs import class_costs
from treespec.model.tree import MAX_DEPTH

# Growth goes on for this many more splits, and half as many again as are worth keeping, in case
# some that gain little lead to one that gains much.
_PATIENCE = 8
# Past the first few, it ends sooner if no split would gain even this fraction of a leaf's cost.
_HOPELESS = 1 / 2
# A split that was forbidden is not tried again before the leaves have grown by this factor.
_RETRY_GROWTH = 1.25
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
    """

    gain: float
    candidate: Candidate | None
    conditions: Conditions | None = None
    others: Sequence[Alternative] = ()
    n_leaves: int = 0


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
            elif (trial := self._data_trial(node, offer)) is None:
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
                self._push(candidate.gain, node, _Offer(candidate.gain, candidate))

    def _postpone(self, node: Node, offer: _Offer, priority: float) -> bool:
        """Put a column back in the queue if the leaf's neighbours leave it too little to gain.
        That is far quicker to see than which of its splits they allow."""
        candidate, draft = offer.candidate, self.draft
        if candidate is None or offer.conditions or node.is_overridden or not node.edges:
            return False
        if node.limits[1:] != draft.no_limits[1:]:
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
        for candidate in self._search.candidates(node) if self._search else ():
            name = self.draft.data.columns[candidate.column].feature.name
            if name not in barred and self._is_enough(node, candidate.gain):
                self._push(candidate.gain, node, _Offer(candidate.gain, candidate))

    def _is_enough(self, node: Node, gain: float) -> bool:
        unit, least = self.draft.data.target_scale[1], self._settings.min_gain
        return not least or gain / node.weight * unit * unit >= least * (1 - _TIE)

    def _offer_freeing_splits(self, node: Node) -> None:
        """Offer the splits that part an overridden leaf along the statements that override it."""
        if not node.is_overridden:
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
        """Try a split that was found in the data. It may not be a cause of new overrides."""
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
        obstacles = _opposed_siblings(children) or _place(draft, node, children)
        if obstacles:
            if not offer.others:
                self._block(node, candidate, obstacles, children)
            return None
        lost = sum(draft.value_loss(child, child.prediction) for child in children)
        priority = offer.gain - lost + draft.value_loss(node, node.prediction)
        saved = candidate.credit * self._errors_saved(node, children)
        if self._goes_by_values:
            saved = priority + BITS_FOR_A_MISS * saved * self._counts_misses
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
        if _place(draft, node, children):
            if not node.is_overridden:
                return None
            _place_from_parent(draft, node, children)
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
            lost = sum(draft.value_loss(child, child.prediction) for child in children)
            saved += self._gain(node, children) - lost + draft.value_loss(node, node.prediction)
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

    def _gain(self, node: Node, children: Sequence[Node]) -> float:
        if self._uses_entropy:
            left = sum(child.weight * entropy(child.observed.values) for child in children)
            return node.weight * entropy(node.observed.values) - left
        return sum(self.draft.value_loss(child, node.observed) for child in children)

    def _errors_saved(self, node: Node, children: Sequence[Node]) -> float:
        draft = self.draft
        after = sum(draft.label_loss(child, child.prediction) for child in children)
        saved = draft.label_loss(node, node.prediction) - after
        return saved * min(draft.costs or [1.0]) if saved > _TIE * after else 0.0

    def _commit(self, node: Node, trial: _Trial) -> None:
        draft, neighbours = self.draft, [edge.other for edge in node.edges]
        hand_down(node.edges, trial.children, trial.conditions[0].feature)
        draft.split(node, trial.conditions, trial.children)
        if self._search is not None:
            self._search.split(node)
        saved, changed = trial.saved, []
        for leaf, old in draft.relax(neighbours):
            saved += draft.override_loss(leaf, old) - draft.override_loss(leaf, leaf.prediction)
            changed.append(leaf)
        beside_changed = [edge.other for leaf in changed for edge in leaf.edges]
        for leaf in (node, *neighbours, *beside_changed):
            self._neighbours.pop(leaf, None)
        predictions = {leaf: leaf.prediction for leaf in (*trial.children, *changed)}
        self.steps.append(Step(node, predictions, trial.priority, saved, len(draft.leaves)))
        for child in trial.children:
            self._offer_all(child)
        for leaf in dict.fromkeys(neighbours):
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


def _opposed_siblings(children: Sequence[Node]) -> list[Edge]:
    """The edges along which a split goes against a statement by its very nature.

    A statement on classes alone would allow a split whose rates go the wrong way, for as long as
    the labels do not. But the labels would soon have to, and the tree would be stuck.
    """
    opposed = []
    for child in children:
        for edge in child.edges:
            if edge.is_first and edge.other in children:
                ranks = edge.link.label_ranks or ()
                own, theirs = (sum(map(mul, ranks, n.observed.values)) for n in (child, edge.other))
                is_known = child.weight and edge.other.weight
                if not edge.link.direction or (is_known and own > theirs):
                    opposed.append(edge)
    return opposed


def _place(draft: Draft, parent: Node, children: Sequence[Node]) -> list[Edge]:
    """Give the children the predictions of their rows, within their own bounds, and give the
    edges that this breaks. What was overridden in the parent may be so in them."""
    unplaced = {child for child in children if not child.weight}
    for child in children:
        child.prediction = draft.nearest(child, child.limits)
    broken = [
        edge
        for child in children
        if child.weight
        for edge in child.broken_edges()
        if edge.other not in unplaced
    ]
    if broken and parent.is_overridden:
        own = [child.prediction for child in children]
        _place_from_parent(draft, parent, children)
        label_is_free = parent.prediction.label != parent.observed.label
        values_are_free = parent.prediction.values != parent.observed.values
        is_no_worse = all(
            (label_is_free or child.prediction.label == wanted.label)
            and (values_are_free or child.prediction.values == wanted.values)
            for child, wanted in zip(children, own, strict=True)
            if child.weight
        )
        return [] if is_no_worse else broken
    for child in () if broken else (child for child in children if not child.weight):
        unplaced.remove(child)
        if (limits := child.limits_among_neighbours(ignored=unplaced)).is_empty:
            return list(child.edges)
        child.prediction = draft.nearest(child, limits)
    return broken


def _place_from_parent(draft: Draft, parent: Node, children: Sequence[Node]) -> None:
    """The parent's prediction suits every child. From there, each moves as near to its own as the
    others allow, heaviest first."""
    for child in children:
        child.prediction = parent.prediction
    for child in 2 * sorted(children, key=lambda child: -child.weight):
        child.prediction = draft.nearest(child, child.limits_among_neighbours())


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
    # They may take a quarter of the leaves, and must leave two levels.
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
