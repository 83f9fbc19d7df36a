"""New subtrees, grown on a node's rows to challenge the old one."""

from typing import Protocol

import numpy as np

from treespec.learning.assembly import assemble
from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Ints
from treespec.learning.growing import grow
from treespec.learning.held_out import pruned_leaves
from treespec.learning.policies.fitting import bare_tree
from treespec.learning.policies.growing import Growth
from treespec.learning.policies.policy import Policy
from treespec.learning.policies.starting import started
from treespec.learning.policies.validation import Fold
from treespec.learning.pruning import prune_at_alpha, within_limits
from treespec.learning.settings import Settings
from treespec.learning.updating.losses import Predictions
from treespec.model import Region, Tree
from treespec.prediction.routing import Rows


class Challenger(Protocol):
    n_leaves: int

    def predict(self, rows: Rows) -> tuple[Predictions, Ints]:
        """Its leaves' predictions, and each row's position among them."""

    def tree(self) -> Tree: ...


class UnconstrainedChallenger:
    """A subtree as ``fit`` grows it with no policy."""

    def __init__(
        self, data: Dataset, settings: Settings, rows: Rows, ccp_alpha: float, threads: int
    ) -> None:
        self._grown = grown = grow(data, settings, rows, threads)
        self._splits = prune_at_alpha(grown, within_limits(grown, settings), ccp_alpha)
        self.n_leaves = 1 + int((grown.n_branches[self._splits] - 1).sum())

    def predict(self, rows: Rows) -> tuple[Predictions, Ints]:
        grown = self._grown
        nodes, leaves = np.unique(pruned_leaves(grown, self._splits, rows), return_inverse=True)
        decisions = grown.predictions[nodes]
        if grown.data.classes is None:
            centre, unit = grown.data.target_scale
            return Predictions(np.zeros_like(nodes), centre + unit * decisions[:, None]), leaves
        counts = np.concatenate([block[:, nodes] for block in grown.class_weights()])
        return Predictions(decisions.astype(np.int64), (counts / counts.sum(axis=0)).T), leaves

    def tree(self) -> Tree:
        return assemble(self._grown, self._splits)


class PolicyChallenger:
    """A subtree that keeps a policy within its own region. It may raise NoRoom."""

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        rows: Rows,
        ccp_alpha: float,
        policy: Policy,
        region: Region,
    ) -> None:
        self._growth = Growth(started(data, rows, policy.constraints, settings, region), settings)
        self._n_steps = self._growth.n_steps(ccp_alpha)
        self.n_leaves = self._growth.n_leaves_after(self._n_steps)

    def predict(self, rows: Rows) -> tuple[Predictions, Ints]:
        by_leaf, predictions = zip(*Fold(self._growth, rows).leaves(self._n_steps), strict=True)
        leaves = np.empty(len(self._growth.draft.data), np.int64)
        for position, own in enumerate(by_leaf):
            leaves[own] = position
        labels, values = map(np.array, zip(*predictions, strict=True))
        return Predictions(labels, values), leaves[rows]

    def tree(self) -> Tree:
        return bare_tree(self._growth, self._n_steps)
