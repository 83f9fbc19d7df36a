"""Which values of each raw column the steps accept, and in what types to write them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from treespec.importers.sources.scikit_learn.probing import probes
from treespec.importers.sources.scikit_learn.probing.prober import Prober, is_same
from treespec.importers.sources.scikit_learn.probing.rows import RawColumn, forms_of
from treespec.importers.sources.scikit_learn.steps import StepFailure

_MOST_OTHER_TEXTS = 1000


@dataclass
class Domain:
    """The probes of a raw column that the steps accept: ``known`` values, ``unseen`` ones of a
    category, and perhaps a missing one. ``refused`` are the numbers that they raise on."""

    column: RawColumn
    is_category: bool
    known: Any = None
    unseen: Sequence[Any] = ()
    refused: Any = field(default_factory=lambda: np.empty(0))
    takes_missing: bool = False

    @property
    def cells(self) -> Any:
        further = self.column.as_cells([*self.unseen, None] if self.takes_missing else self.unseen)
        return np.concatenate([self.known, further])


def general_forms(prober: Prober, sample: Any, given: Any) -> dict[str, RawColumn]:
    """For each raw column, the most general form in which the steps answer as for the user's own.

    Args:
        sample: Positions of some of the user's rows.
        given: The tested columns' cells for those, shape (tested, sample).
    """
    forms = {name: forms_of(prober.rows.column(name)) for name in prober.rows.names}

    def agrees(chosen: Mapping[str, RawColumn]) -> bool:
        written = [column.written(column.cells[sample]) for column in chosen.values()]
        try:
            return bool(is_same(prober.cells_for(prober.rows.with_columns(written)), given).all())
        except StepFailure:
            return False

    if agrees(chosen := {name: own[0] for name, own in forms.items()}):
        return chosen
    chosen = {name: own[-1] for name, own in forms.items()}
    for name, own in forms.items():
        chosen[name] = next((form for form in own[:-1] if agrees(chosen | {name: form})), own[-1])
    return chosen


def whole_number_forms(prober: Prober) -> dict[str, RawColumn]:
    """The number columns whose steps raise on a fraction, as ``astype("Int64")`` does, but that are
    no categories: the whole numbers below and above the user's own get different answers."""
    forms = {}
    for name in _refusing_fractions(prober):
        column = prober.columns[name]
        beyond = {name: column.distinct[[0, -1]] + [-1, 1]}
        if prober.accepts(beyond):
            low, high = prober.ask(beyond).T
            if not is_same(low, high).all():
                forms[name] = replace(column, is_whole=True)
    return forms


def _refusing_fractions(prober: Prober) -> list[str]:
    columns = prober.columns.items()
    return prober.refusing({n: probes.fractions_among(c) for n, c in columns if c.is_number})


def find_domains(
    prober: Prober, constants: probes.Constants, contrasting_rows: Any
) -> dict[str, Domain]:
    """``contrasting_rows`` are positions of some of the user's rows for which the steps differ."""
    numbers = {name: column for name, column in prober.columns.items() if column.is_number}
    encoded = _refusing_fractions(prober)
    domains = {
        name: Domain(column, is_category=name in encoded or name not in numbers)
        for name, column in prober.columns.items()
    }
    with_missing = {
        name: column.as_cells([None, column.cells[prober.writer.ordinary_row]])
        for name, column in prober.columns.items()
        if column.can_be_missing
    }
    for name in with_missing.keys() - prober.refusing(with_missing):
        domains[name].takes_missing = True
    categories = {name: domain for name, domain in domains.items() if domain.is_category}
    _probe_categories(prober, categories, constants, contrasting_rows)
    grids = {n: probes.number_probes(c, constants) for n, c in numbers.items() if n not in encoded}
    add_numbers(prober, domains, grids)
    return domains


def add_numbers(prober: Prober, domains: Mapping[str, Domain], numbers: Mapping[str, Any]) -> None:
    """Add each column's rising ``numbers`` to its domain, as known or as refused."""
    refusing = prober.refusing(numbers)
    for name, own in numbers.items():
        domain = domains[name]
        if name in refusing:
            is_accepted = prober.accepted_numbers(name, own)
            own, domain.refused = own[is_accepted], np.union1d(domain.refused, own[~is_accepted])
        domain.known = own if domain.known is None else np.union1d(domain.known, own)


def _probe_categories(
    prober: Prober,
    domains: Mapping[str, Domain],
    constants: probes.Constants,
    contrasting_rows: Any,
) -> None:
    further: dict[str, list[Any]] = {}
    for name, domain in domains.items():
        column = domain.column
        further[name] = constants.beside(column.distinct) if column.is_listable else []
        if further[name] and not column.is_number:
            # Whole numbers that a step spells as text must stay whole.
            kind = type(column.distinct[0])
            further[name] = [kind(value) for value in further[name] if kind(value) == value]
        domain.unseen = probes.unseen_values(column, further[name], constants, contrasting_rows)
    # A step that takes only some unseen values, as a conversion to numbers does, counts as strict.
    for name in prober.refusing({n: d.column.as_cells(d.unseen) for n, d in domains.items()}):
        domains[name].unseen = ()
    for name, domain in domains.items():
        if domain.unseen and isinstance(domain.unseen[0], str):
            # A step may compare the column with a text that stands beside none of its values.
            taken = {*domain.column.distinct, *further[name]}
            further[name] += [t for t in constants.texts[:_MOST_OTHER_TEXTS] if t not in taken]
    cells = {name: domain.column.as_cells(further[name]) for name, domain in domains.items()}
    for name in prober.refusing(cells):
        cells[name] = cells[name][prober.accepted(name, cells[name])]
    for name, domain in domains.items():
        domain.known = np.concatenate([domain.column.distinct, cells[name]])
