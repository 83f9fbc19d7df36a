"""Questions about two rows that differ in one feature. A twin of it holds the second's value."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from treespec.model import Condition, Feature, Model, Region
from treespec.model.outcomes import Effect
from treespec.model.twin import Twin
from treespec.prediction.cases import Row
from treespec.search.boxes import Boxes, TreeBoxes, read_by_twin, read_one_cell_up
from treespec.search.comparisons import Comparison
from treespec.search.kernel.state import HIGH, LOW
from treespec.search.layout import lay_out
from treespec.search.questions import Goal, Question
from treespec.search.scores import Scores
from treespec.search.sums import Sum


class RowPairs:
    """The pairs in which the second row has a higher value or, unless ``is_rising``, any other.

    Args:
        scopes: Each is a region that leaves the feature free, the condition that the first row
            meets on it, and that which the second meets.
    """

    def __init__(
        self,
        model: Model,
        features: Sequence[Feature],
        feature: Feature,
        scopes: Sequence[tuple[Region, Condition, Condition]],
        is_rising: bool,
    ) -> None:
        self.twin = Twin.of(feature, features)
        self._model, twin = model, self.twin.feature
        regions = [[*shared, condition] for shared, *both in scopes for condition in both]
        self._space, _, first = lay_out(model, [*features, feature], regions, (feature.name, twin))
        space = self._space
        self._variable, self._twin_variable = space[feature.name], space[twin.name]
        self._boxes = [
            space.box_of([*shared, one, other._replace(feature=twin)])
            for shared, one, other in scopes
        ]
        # A fall over any distance is a fall between two neighbouring cells, if all the cells
        # between them count too. One variable then serves both rows, which makes far better bounds.
        by_one_cell = is_rising and self._variable.is_ordered and not self._has_holes(first)
        by_one_cell = by_one_cell and all(one == other for _, one, other in scopes)
        trees = [first.boxes.tree(number) for number in range(first.boxes.n_trees)]
        if by_one_cell:
            trees = [read_one_cell_up(tree, self._variable) for tree in trees]
        else:
            trees = [read_by_twin(tree, self._variable, self._twin_variable) for tree in trees]
        self._links = [self._link(by_one_cell)] if is_rising else []
        pairing = [(number, number) for number in range(len(trees))]
        self.comparison = Comparison(space, first, first.on(Boxes.of(trees)), pairing)

    def question(
        self, goals: Iterable[Goal], is_wanted: Callable[[Effect, Effect], bool]
    ) -> Question:
        """``is_wanted`` takes what the first and the second row get."""

        def accepts(both: Row) -> bool:
            return is_wanted(*map(self._model.scorer.effect, self.twin.rows(both)))

        trees = [self.comparison.first.boxes, self.comparison.second.boxes, *self._links]
        question = Question(self._space, self._boxes, [*goals], trees, accepts)
        for link in self._links:
            question = question.requiring(Sum(link, np.zeros(len(link.limits)), is_partial=True))
        return question

    def _has_holes(self, scores: Scores) -> bool:
        """Whether some rows get no prediction between two numbers that do get one."""
        boxes, variable = scores.boxes, self._variable
        refusing = np.flatnonzero(scores.refuses)
        is_tested = boxes.columns[boxes.tree_of_box[refusing]] == variable.column
        runs = boxes.limits[refusing][is_tested]
        return bool(((runs[:, LOW] > 0) & (runs[:, HIGH] < variable.missing_cell - 1)).any())

    def _link(self, by_one_cell: bool) -> Boxes:
        """A tree whose boxes hold just the pairs in which the twin's value is the higher one."""
        variable, twin = self._variable, self._twin_variable
        n_values = len(variable.feature.values) or variable.missing_cell
        lower = np.arange(n_values - 1)
        if variable.is_ordered:
            higher = twin.limits_of_cells(lower + 1)
            if not by_one_cell:
                higher[:, 0, HIGH] = n_values - 1
        else:
            cells = np.arange(variable.n_cells)
            higher = twin.limits_of_sets((cells > lower[:, None]) & (cells < n_values))
        columns = np.r_[variable.columns, twin.columns]
        limits = np.concatenate([variable.limits_of_cells(lower), higher], axis=1)
        return Boxes.of([TreeBoxes(columns, limits)])
