"""The example to show for a region, or for a question that the search has answered."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from treespec.model import Condition, Feature, Model, Region
from treespec.model.twin import Twin
from treespec.review.examples.made_up import MadeUp
from treespec.review.examples.records import Example

if TYPE_CHECKING:
    from treespec.review.examples.real_rows import RealRows
    from treespec.search import Budget, Found
    from treespec.tables.table import Table

# Each search for a better example gets this part of the work that a proof may take.
_FRACTION_OF_WORK = 1 / 100
_N_STARTS, _MOST_MOVES, _MOST_ROWS_TRIED = 3, 3, 20_000


class Examples:
    """Chooses example rows for some models. ``table`` is bound to them all.

    A ``twin`` stands for the second value of a feature, in a statement that compares two rows.
    """

    def __init__(self, models: Sequence[Model], table: "Table | None" = None) -> None:
        self.made_up, self._table = MadeUp(models), table

    @cached_property
    def real(self) -> "RealRows | None":
        if self._table is None or not len(self._table):
            return None
        from treespec.review.examples.real_rows import RealRows

        return RealRows(self._table, self.made_up)

    def of_region(
        self, region: Region, features: Iterable[Feature], twin: Twin | None = None
    ) -> Example:
        """A row of the region: with data, the one that is nearest to any real row."""
        conditions = [*map(region.on, features)]
        second = [twin.as_original(region.on(twin.feature))] if twin else []
        if self.real is None:
            example = Example({c.feature.name: self.made_up.value(c) for c in conditions})
            other = Example({c.feature.name: self.made_up.value(c) for c in second})
        else:
            row = int(self.real.nearest(conditions)[0][0])
            example, other = self.real.moved(row, conditions), self.real.moved(row, second)
        if twin:
            example.row[twin.feature.name] = other.row[twin.original.name]
        return example

    def oddness(self, conditions: Iterable[Condition], twin: Twin | None = None) -> float:
        """0 if the conditions take a row that is easy to believe."""
        return sum(
            map(self.made_up.oddness, map(twin.as_original, conditions) if twin else conditions)
        )

    def of_answer(
        self,
        found: "Found",
        features: Sequence[Feature],
        budget: "Budget",
        twin: Twin | None = None,
    ) -> Example:
        """The example for a row that the search has found. It searches a little further, for an
        answer that is near a real row or, without data, has no odd values."""
        work = budget.left * _FRACTION_OF_WORK
        if self.real is None:
            region = self._least_odd(found, lambda: budget.part(work), twin)
        else:
            region = self._near_real_row(found, self.real, lambda: budget.part(work), twin)
        return self.of_region(region, features, twin)

    def _least_odd(
        self, found: "Found", next_budget: Callable[[], "Budget"], twin: Twin | None
    ) -> Region:
        from treespec.search import cheapest

        regions = [found.region]
        if self.oddness(regions[0], twin):
            better, _ = cheapest(
                found.question, lambda cell: self.oddness([cell], twin), next_budget()
            )
            regions += [better.region] if better else []
        return min(regions, key=lambda region: self.oddness(region, twin))

    def _near_real_row(
        self,
        found: "Found",
        real: "RealRows",
        next_budget: Callable[[], "Budget"],
        twin: Twin | None,
    ) -> Region:
        """The region of a real row that is an answer, if there is one.

        Otherwise this alternates two steps while they bring the two closer: from an answer to its
        nearest real row, and from that row to its nearest answer.
        """
        from treespec.search import cheapest, find

        question, step = found.question, len(real) // _MOST_ROWS_TRIED + 1
        columns = {v.feature.name: real.column(v.feature) for v in question.space.variables}
        cells = {name: column.cells[::step] for name, column in columns.items() if column}
        if cells and (itself := find(question.among(cells), next_budget()).found):
            return itself.region
        best = found.region
        starts, least = real.nearest(best, _N_STARTS)
        tried: set[int] = set()
        for row in starts.tolist():
            for _ in range(_MOST_MOVES):
                if row in tried or least == 0:
                    break
                tried.add(row)

                def cost(cell: Condition, row: int = row) -> float:
                    own = twin.as_original(cell) if twin else cell
                    if (column := real.column(own.feature)) is None:
                        return self.made_up.oddness(own)
                    return column.distance(own, row) if own is cell else column.oddness(own)

                if (nearer := cheapest(question, cost, next_budget()).found) is None:
                    break
                region = nearer.region
                rows, distance = real.nearest(region)
                row = int(rows[0])
                if distance < least:
                    best, least = region, distance
        return best
