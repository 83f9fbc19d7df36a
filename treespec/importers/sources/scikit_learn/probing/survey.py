"""Learning, by running the steps, how each tested column follows from one raw column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.errors import DATA_OPTION, SourceError, unsupported
from treespec.importers.sources.scikit_learn.probing import probes, refusals
from treespec.importers.sources.scikit_learn.probing.bisection import EdgeSearch, run_searches
from treespec.importers.sources.scikit_learn.probing.domains import (
    Domain,
    add_numbers,
    find_domains,
    general_forms,
    whole_number_forms,
)
from treespec.importers.sources.scikit_learn.probing.functions import (
    Lookup,
    Pieces,
    RawFunction,
    first_mismatch,
)
from treespec.importers.sources.scikit_learn.probing.prober import REFUSED_BUCKET, Prober, is_same
from treespec.importers.sources.scikit_learn.probing.rows import RowWriter
from treespec.importers.sources.scikit_learn.steps import StepFailure

_SAMPLE_ROWS, _N_PAIRS = 1000, 4
_MISSING_RATE = 0.1
_FEW_VALUES = 20


class Survey:
    """``folded`` has an entry for each of the prober's tested columns. Raises SourceError if one
    mixes raw columns, depends on other rows, or is not monotone.

    Args:
        given: The tested columns' cells for the user's own rows, shape (tested, rows).
    """

    def __init__(self, prober: Prober, given: Any) -> None:
        self._prober, self._given = prober, given
        self._rng = np.random.default_rng(0)
        listed = [list(tested.feature.values) for tested in prober.tested]
        self._constants = probes.Constants([*listed, *(s.transformer for s in prober.steps)])
        # The sample shows two values of each tested column, however rare the second is.
        contrasting_rows = np.append((~is_same(given, given[:, :1])).argmax(axis=1), 0)
        some = self._rng.permutation(given.shape[1])[:_SAMPLE_ROWS]
        self._sample = self._rng.permutation(np.union1d(some, contrasting_rows))

        sample = prober.rows.frame.iloc[self._sample]
        pairs = self._rng.integers(len(sample), size=(_N_PAIRS, 2))
        batches = [np.arange(len(sample)), *pairs]
        refusals.check_batches(prober, sample, given[:, self._sample], batches)
        forms = general_forms(prober, self._sample, given[:, self._sample])
        prober.writer = RowWriter(prober.rows, forms)
        if whole := whole_number_forms(prober):
            prober.writer = RowWriter(prober.rows, forms | whole)
        self._domains = find_domains(prober, self._constants, contrasting_rows)
        try:
            self.folded = self._fold(self._find_sources())
            self._check_fresh_numbers()
        except StepFailure as failure:
            raise unsupported(
                f"the pipeline's steps, which accept some values in one row and not in another "
                f"({failure})",
                "Check the rows before the pipeline, and not within it.",
            ) from failure

    def is_category(self, name: str) -> bool:
        return self._domains[name].is_category

    def _find_sources(self) -> list[str]:
        """The raw column of each tested column.

        Two tables hold every probe, in different orders. Run b takes a raw column from the second
        table if bit b of its position is set, and else from the first. A tested column that follows
        one raw column then comes out as it does for one of the tables, which gives that bit. If it
        matches neither, it mixes columns.
        """
        prober, rng, names = self._prober, self._rng, self._prober.rows.names
        n_probes = max(len(domain.cells) for domain in self._domains.values())
        first, second = {}, {}
        for name, domain in self._domains.items():
            column = domain.column
            filling = rng.choice(column.cells, n_probes + _SAMPLE_ROWS - len(domain.cells))
            last = column.as_cells([None]) if domain.takes_missing else filling[:1]
            filling[rng.random(len(filling)) < _MISSING_RATE] = last[0]
            mixed = rng.permutation(np.concatenate([domain.cells, filling]))
            first[name] = np.concatenate([column.cells[self._sample], mixed, last])
            second[name] = np.roll(first[name], rng.integers(1, len(first[name])))
        frame = prober.writer.frame_of(first)
        cells, others = prober.cells_for(frame), prober.ask(second)
        # The last row lacks every value, which a step may fill from the rest of its batch.
        pairs = [np.array([-1, row]) for row in rng.integers(len(frame), size=_N_PAIRS)]
        refusals.check_batches(prober, frame, cells, [np.arange(len(frame))[::-2], *pairs])

        positions = np.zeros(len(cells), int)
        for bit in range((len(names) - 1).bit_length()):
            halves = {n: (second if at >> bit & 1 else first)[n] for at, n in enumerate(names)}
            found = prober.ask(halves)
            follows_first, follows_second = (is_same(found, c).all(axis=1) for c in (cells, others))
            if not (follows_first | follows_second).all():
                index = int(np.argmin(follows_first | follows_second))
                raise refusals.mixing_refusal(prober, frame, index)
            positions[~follows_first] += 1 << bit
        is_constant = is_same(cells, cells[:, :1]).all(axis=1)
        if is_constant.any():
            constant = prober.tested[is_constant.argmax()]
            raise SourceError(
                f"the model tests {brief(constant.feature.name)}, but the pipeline's "
                "steps give that column one value for every row tried. Pass all the training rows "
                f"with {DATA_OPTION}."
            )
        if positions.max(initial=0) >= len(names):
            raise refusals.mixing_refusal(prober, frame, int(positions.argmax()))
        return [names[position] for position in positions]

    def _fold(self, sources: Sequence[str]) -> list[RawFunction]:
        prober = self._prober
        fed: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(sources):
            fed[name].append(index)
            if not self._domains[name].column.is_listable:
                raise refusals.date_refusal(prober, name)
        self._add_further_numbers(fed)
        answers = prober.ask({name: self._domains[name].cells for name in fed})
        functions: dict[int, Pieces | Lookup] = {}
        searches: dict[int, EdgeSearch] = {}
        for name, indexes in fed.items():
            domain = self._domains[name]
            cells = answers[indexes, : len(domain.cells)]
            self._check_given_rows(name, indexes, cells)
            if (unseen := _unseen_positions(domain, cells)) is not None:
                lookups = self._lookups(name, indexes, cells, unseen)
                functions.update(zip(indexes, lookups, strict=True))
                continue
            for index, own in zip(indexes, cells, strict=True):
                if refusals.rises_and_falls(own[: len(domain.known)]):
                    raise refusals.monotonicity_refusal(prober, name, domain.known)
                searches[index] = EdgeSearch(name, domain, prober.tested[index], own)
        run_searches(prober, searches)
        functions |= {index: search.pieces() for index, search in searches.items()}
        return [RawFunction(name, functions[index]) for index, name in enumerate(sources)]

    def _add_further_numbers(self, fed: Mapping[str, Sequence[int]]) -> None:
        """Add every number of the user's, and infinity where no step raises on it. A column that
        passes through unchanged has its edges at the cuts themselves, so those are tried too."""
        prober, infinite = self._prober, np.array([-np.inf, np.inf])
        names = [name for name in fed if not self._domains[name].is_category]
        finite_only = prober.refusing(dict.fromkeys(names, infinite))
        further = {}
        for name in names:
            domain = self._domains[name]
            parts = [domain.column.distinct]
            if name not in finite_only:
                parts.append(infinite)
            if not len(domain.refused) and domain.column.dtype != "float32":
                cuts = np.concatenate([prober.tested[index].cuts for index in fed[name]])
                parts += [cuts, np.nextafter(cuts, np.inf)]
            further[name] = np.unique(np.concatenate(parts))
        add_numbers(prober, self._domains, further)

    def _check_given_rows(self, name: str, indexes: Sequence[int], cells: Any) -> None:
        """Each of the user's values must get, among the probes, what it got in its own row."""
        domain = self._domains[name]
        known = pd.Index(domain.known, dtype=domain.known.dtype)
        # A missing value is not found, and so picks the last answer, which is its own.
        found = known.get_indexer(pd.Index(domain.column.cells, dtype=domain.known.dtype))
        agrees = np.isclose(
            cells[:, found], self._given[indexes], refusals.ROUNDING, 0, equal_nan=True
        )
        if not agrees.all():
            output, row = np.argwhere(~agrees)[0]
            rows = self._prober.rows.frame.iloc[[row, self._prober.writer.ordinary_row]]
            frame = pd.concat([rows, self._prober.rows.frame.iloc[self._sample]])
            raise refusals.mixing_refusal(self._prober, frame, indexes[output])

    def _lookups(self, name: str, indexes: Sequence[int], cells: Any, unseen: Any) -> list[Lookup]:
        """A lookup for each of the tested columns, at ``indexes``, that a raw category feeds.

        Args:
            cells: Shape (those columns, the domain's cells).
            unseen: The positions among those cells of values that no step knows.
        """
        domain, tested = self._domains[name], [self._prober.tested[index] for index in indexes]
        pairs = zip(tested, cells, strict=True)
        buckets = np.array([one.with_special_buckets(one.buckets(own)) for one, own in pairs])
        column, refused = domain.column, np.full((len(buckets), 1), REFUSED_BUCKET)
        missing = buckets[:, -1:] if domain.takes_missing else refused
        unlisted = buckets[:, unseen[:1]] if len(unseen) else refused
        is_listed = pd.Index(domain.known, dtype=object).isin(column.distinct)
        is_special = (buckets[:, : len(domain.known)] != unlisted).any(axis=0)
        if (differs := (buckets[:, unseen] != unlisted).any(axis=0)).any():
            if not column.has_levels:
                pair = domain.cells[unseen[[0, differs.argmax()]]]
                raise refusals.unseen_refusal(self._prober, name, pair)
            unlisted = refused
        elif column.is_free_text and not is_special.any():
            # Only its presence counts, as in email.notna(), so the users' values stay out of the
            # spec. A category must list one value.
            table = np.concatenate([unlisted, unlisted, missing], axis=1)
            return [Lookup(["any text"], own) for own in table.tolist()]
        else:
            is_listed |= is_special
        listed = np.flatnonzero(is_listed)
        if not column.has_levels:
            listed = listed[np.argsort(domain.known[listed], kind="stable")]
        table = np.concatenate([buckets[:, listed], unlisted, missing], axis=1)
        values = domain.known[listed].tolist()
        return [Lookup(values, own) for own in table.tolist()]

    def _check_fresh_numbers(self) -> None:
        """Try numbers that took no part in the search, which exposes a step that repeats itself, as
        one that singles out even numbers does."""
        prober, questions = self._prober, {}
        for name, function in dict(self.folded).items():
            if prober.columns[name].is_number:
                numbers = probes.fresh_numbers(prober.columns[name], self._rng)
                if self.is_category(name):  # Its steps raise on a fraction.
                    numbers = numbers.round()
                questions[name] = numbers[function.at(numbers) != REFUSED_BUCKET]
        if (wrong := first_mismatch(prober, self.folded, questions)) is not None:
            raise refusals.monotonicity_refusal(prober, wrong, questions[wrong])


def _unseen_positions(domain: Domain, cells: Any) -> Any:
    """The positions, among a category's probes, of values that no step knows. None for a number.

    A number column is a category if all but a list of its numbers get one answer, as from an
    encoder. One number with that answer then stands for the unseen values.

    Args:
        cells: Shape (the tested columns that it feeds, the domain's cells).
    """
    known, own = domain.known, domain.column.distinct
    if domain.is_category:
        return len(known) + np.arange(len(domain.unseen))
    cells = cells[:, : len(known)]
    is_own = np.isin(known, own)
    others = np.flatnonzero(~is_own & ((known != np.round(known)) | (np.abs(known) > 1e30)))
    if len(domain.refused) or not len(others):
        return None
    is_usual = is_same(cells, cells[:, others[:1]]).all(axis=0)
    # One number that is singled out among many, as by x == 0, does not make a category.
    fewest = 1 if len(own) <= _FEW_VALUES else 2
    is_encoded = is_usual[others].all() and np.count_nonzero(~is_usual & is_own) >= fewest
    return others[:1] if is_encoded else None
