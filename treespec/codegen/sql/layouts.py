"""How a query's results join the table's own columns, in engines that allow different things.

An ensemble is worked out in stages, so that no sum is written twice. A layout hands the stages'
values on, and keeps them out of the result.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treespec.codegen.output_stage import filled
from treespec.codegen.sql.spelling import Spelling, bracketed, indented

# The titles of the stages that come before the trees.
INPUTS, GUARDS = "tree_inputs", "tree_guards"
_MOST_JSON_ITEMS = 100  # SQLite gives a function 127 arguments.


class Added(NamedTuple):
    """The columns that a query adds: their quoted ``names``, and then their expressions."""

    names: list[str]
    prediction: str
    probabilities: list[str]
    leaves: list[str]

    def named(self) -> list[str]:
        values = [self.prediction, *self.probabilities, *self.leaves]
        return [f"{value} AS {name}" for value, name in zip(values, self.names, strict=True)]


class Layout(ABC):
    """Builds one query on the quoted ``table``, for which ``row`` is a free alias."""

    # The kinds of input that a first stage can read. Other columns are read in each test.
    input_kinds: frozenset[str] = frozenset()

    def __init__(self, spelling: Spelling, table: str, row: str) -> None:
        self._spelling, self._dialect = spelling, spelling.dialect
        self._table, self._row, self._source = table, row, f"{table} AS {row}"
        self._stages: dict[str, str] = {}

    @property
    def owner(self) -> str:
        """What stands before the name of one of the table's columns."""
        return f"{self._row}."

    @abstractmethod
    def add_stage(
        self, title: str, values: Mapping[str, str], needed: Sequence[str] | None = None
    ) -> list[str]:
        """Work out ``values``, which are by name, and give what stands for each from then on.

        If ``needed`` is given, nothing else of the earlier stages is used again.
        """

    @abstractmethod
    def select(self, added: Added) -> str:
        """The whole query."""

    def _add_table_expression(self, title: str, selected: list[str], source: str | None) -> None:
        """A stage that reads the one before it, or else ``source``."""
        select = _select(selected, next(reversed(self._stages), source))
        if self._dialect.fence:
            select += f"\n{self._dialect.fence}"
        self._stages[title] = f"{title} AS {bracketed(select)}"

    def _from_stages(self, selected: list[str], count: int | None = None) -> str:
        """A SELECT from the last of the stages, or of the first ``count``."""
        titles = list(self._stages)[:count]
        if not titles:
            return _select(selected, None)
        stages = ",\n".join(self._stages[title] for title in titles)
        return f"WITH {stages}\n{_select(selected, titles[-1])}"


class Excluding(Layout):
    """Each stage adds columns to the table, and the last SELECT leaves them out."""

    def __init__(self, spelling: Spelling, table: str, row: str) -> None:
        super().__init__(spelling, table, row)
        self._helpers: list[str] = []

    @property
    def owner(self) -> str:
        return ""

    def add_stage(
        self, title: str, values: Mapping[str, str], needed: Sequence[str] | None = None
    ) -> list[str]:
        names = [self._spelling.identifier(f"{title}_{name}") for name in values]
        self._add_table_expression(title, ["*", *_aliased(values, names)], self._table)
        self._helpers += names
        return names

    def select(self, added: Added) -> str:
        return self._from_stages([f"* EXCLUDE ({', '.join(self._helpers)})", *added.named()])


class Joining(Layout):
    """Each stage is joined to the table, and reads whatever stands before it."""

    input_kinds = frozenset({"number", "boolean"})

    def add_stage(
        self, title: str, values: Mapping[str, str], needed: Sequence[str] | None = None
    ) -> list[str]:
        names = list(map(self._spelling.identifier, values))
        self._stages[title] = f"{self._join(values, names)} AS {title}"
        return [f"{title}.{name}" for name in names]

    def select(self, added: Added) -> str:
        select = _select([f"{self._row}.*", *added.named()], self._source)
        return "\n".join([select, *self._stages.values()])

    def _join(self, values: Mapping[str, str], names: list[str]) -> str:
        return f"CROSS APPLY {bracketed(_select(_aliased(values, names), None))}"


class JoiningJson(Joining):
    """JSON_TABLE is the only join in MariaDB that can read the row beside it."""

    def _join(self, values: Mapping[str, str], names: list[str]) -> str:
        array = "JSON_ARRAY" + bracketed(",\n".join(values.values()))
        columns = ",\n".join(f"{name} DOUBLE PATH '$[{k}]'" for k, name in enumerate(names))
        return "CROSS JOIN JSON_TABLE" + bracketed(f"{array},\n'$' COLUMNS {bracketed(columns)}")


class Lateral(Layout):
    """The stages run in a subquery for each row, which leaves the table's indexes usable."""

    input_kinds = frozenset({"number", "boolean", "text"})

    def add_stage(
        self, title: str, values: Mapping[str, str], needed: Sequence[str] | None = None
    ) -> list[str]:
        names = list(map(self._spelling.identifier, values))
        self._hand_on(title, needed, _aliased(values, names))
        return names

    def select(self, added: Added) -> str:
        join = f"CROSS JOIN LATERAL {bracketed(self._from_stages(added.named()))} AS tree_results"
        return f"SELECT {self._row}.*, tree_results.*\nFROM {self._source}\n{join}"

    def _hand_on(self, title: str, needed: Sequence[str] | None, new: list[str]) -> None:
        kept = ["*"] if needed is None else needed
        self._add_table_expression(title, [*kept, *new], None)


class LateralJson(Lateral):
    """With no lateral join, a subquery gives one value, so several leave it as JSON."""

    def select(self, added: Added) -> str:
        probabilities, proba_join = self._unpacked("tree_proba", added.probabilities)
        before_trees = len(self._stages.keys() & {INPUTS, GUARDS})
        leaves, leaf_join = self._unpacked("tree_leaves", added.leaves, before_trees)
        prediction = bracketed(self._from_stages([added.prediction]))
        named = Added(added.names, prediction, probabilities, leaves).named()
        return _select([f"{self._row}.*", *named], self._source) + proba_join + leaf_join

    def _unpacked(
        self, title: str, values: list[str], n_stages: int | None = None
    ) -> tuple[list[str], str]:
        """What stands for each of ``values``, and the join that provides them."""
        if not values:
            return [], ""
        size = _MOST_JSON_ITEMS
        items, paths = values, [f"[{k}]" for k in range(len(values))]
        if len(values) > size:
            items = [_json_array(values[k : k + size]) for k in range(0, len(values), size)]
            paths = [f"[{k // size}][{k % size}]" for k in range(len(values))]
        subquery = bracketed(self._from_stages([f"json_array({_json_array(items)})"], n_stages))
        unpacked = [f"json_extract({title}.value, '${path}')" for path in paths]
        return unpacked, f"\nCROSS JOIN json_each({subquery}) AS {title}"


class Carrying(Lateral):
    """The stages hand on the table's whole row as one value."""

    def select(self, added: Added) -> str:
        return self._from_stages([f"{self._row}.*", *added.named()])

    def _hand_on(self, title: str, needed: Sequence[str] | None, new: list[str]) -> None:
        row = self._row if self._stages else filled(self._dialect.row, x=self._row)
        kept = ["*"] if needed is None else [row, *needed]
        self._add_table_expression(title, [*kept, *new], self._source)


LAYOUTS: dict[str, type[Layout]] = {
    "row": Carrying,
    "lateral": Lateral,
    "json": LateralJson,
    "apply": Joining,
    "json_table": JoiningJson,
    "exclude": Excluding,
}


def plain_select(added: Added, source: str) -> str:
    """The query of a model that needs no stages."""
    return _select(["*", *added.named()], source)


def _aliased(values: Mapping[str, str], names: list[str]) -> list[str]:
    return [f"{value} AS {name}" for value, name in zip(values.values(), names, strict=True)]


def _json_array(items: list[str]) -> str:
    return "json_array" + bracketed(",\n".join(items))


def _select(selected: list[str], source: str | None) -> str:
    select = "SELECT\n  " + indented(",\n".join(selected))
    return f"{select}\nFROM {source}" if source else select
