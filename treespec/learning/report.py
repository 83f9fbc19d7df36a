"""What ``fit`` tells its user."""

from dataclasses import dataclass

from treespec.explanations.importances import importances
from treespec.learning.preparing import Prepared
from treespec.learning.settings import Settings
from treespec.learning.split_gains import node_gains
from treespec.learning.validation import CrossValidation
from treespec.model import Model
from treespec.text.environment import fill


@dataclass(frozen=True)
class FitReport:
    """Prints as how each column was typed, the task, and the tree's size and score."""

    model: Model
    prepared: Prepared
    settings: Settings
    validation: CrossValidation | None

    def __str__(self) -> str:
        return fill("learning/fit.txt.j2", **vars(self)).rstrip()

    def explanation(self) -> str:
        return fill(
            "learning/split_gains.txt.j2",
            nodes=node_gains(self.model, self.prepared.data, self.settings),
            importances=importances(self.model).items(),
            measure=self.settings.measure(self.model.classes is None),
        )
