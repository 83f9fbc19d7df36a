"""What ``fit`` tells its user."""

from dataclasses import dataclass

from treespec.learning.preparing import Prepared
from treespec.learning.settings import Settings
from treespec.learning.validation import Verdict
from treespec.learning.working import importances, node_workings
from treespec.model import Model
from treespec.text.environment import fill


@dataclass(frozen=True)
class FitReport:
    """Prints as how each column was typed, the task, and the tree's size and score."""

    model: Model
    prepared: Prepared
    settings: Settings
    verdict: Verdict | None

    def __str__(self) -> str:
        return fill("learning/fit.txt.j2", **vars(self)).rstrip()

    def explanation(self) -> str:
        return fill(
            "learning/working.txt.j2",
            nodes=node_workings(self.model, self.prepared.data, self.settings),
            importances=importances(self.model).items(),
            measure=self.settings.measure(self.model.classes is None),
        )
