"""Contributions as text and as a picture: of one row, or summed up over many."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from treespec.explanations.explainer import Explainer
from treespec.explanations.paths import PathExplainer
from treespec.explanations.rows import is_from_file, outcome_text, row_title
from treespec.model import Feature, Model, ScoreLeaf
from treespec.model.arrays import Floats, Ints
from treespec.model.spelling import name_text
from treespec.prediction.leaf_values import NO_CLASS
from treespec.tables.columns import read_column
from treespec.tables.table import Table
from treespec.tables.typed_row import TypedRow
from treespec.text.environment import columns, fill
from treespec.text.escaping import markdown_text
from treespec.text.grids import markdown_grid
from treespec.text.numbers import count_text, rounded_text
from treespec.text.phrases import Phrases, label_text, row_text

_LONGEST_LABEL = 48
# The picture of many rows has a dot for at most this many, spread evenly through the table.
_MOST_DOTS = 300
_DOT_COLUMNS = 100
# Numbers within these sizes are written with a fixed number of decimals, so that they line up.
_LEAST_FIXED, _MOST_FIXED = 1e-6, 1e12


class Bar(NamedTuple):
    """A bar of the waterfall. The score goes from ``start`` to ``start + change``."""

    label: str
    start: float
    change: float


@dataclass(frozen=True)
class RowReport:
    """``bars`` lead from ``base`` to ``score``. A row with no prediction has only a ``path``."""

    title: str
    path: str
    subject: str = ""
    mean_of: str = ""
    base: float = 0.0
    score: float = 0.0
    bars: tuple[Bar, ...] = ()

    def text(self) -> str:
        return fill("explanations/row.txt.j2", report=self, number=self._number)

    def markdown(self) -> str:
        blocks = _paragraphs([self.title, self.path and f"Path: {self.path}"])
        if self.subject:
            number = self._number
            rows = [
                [f"Contributions to {self.subject}", "Amount"],
                [self.mean_of, number(self.base)],
            ]
            rows += [[bar.label, number(bar.change, "+")] for bar in self.bars]
            blocks.append(markdown_grid([*rows, ["this row", number(self.score)]], left=[0]))
        return "\n".join(blocks)

    def svg(self) -> str:
        marks = [self.base, self.score, *(bar.start for bar in self.bars)]
        return _svg("row", self, self._number, min(marks), max(marks))

    @property
    def _number(self) -> Callable[..., str]:
        sizes = [abs(bar.change) for bar in self.bars]
        return _formatter(max(sizes, default=0.0) or abs(self.base))


class Dot(NamedTuple):
    """``offset`` runs from -1 to 1 across the strip. ``rank`` runs from 0 to 1 with the row's
    number, and is None for a category or a missing value."""

    contribution: float
    offset: float
    rank: float | None


class Spread(NamedTuple):
    """One feature's contributions over many rows."""

    label: str
    mean_size: float
    lowest: float
    highest: float
    dots: Callable[[float], list[Dot]]


@dataclass(frozen=True)
class TableReport:
    title: str
    drawn: str
    subject: str
    notes: list[str]
    spreads: list[Spread]

    def text(self) -> str:
        return fill("explanations/table.txt.j2", report=self, number=self._number)

    def markdown(self) -> str:
        blocks = _paragraphs([f"Contributions to {self.subject}, in {self.title}"])
        if self.spreads:
            number, rows = self._number, [["Feature", "Mean size", "Lowest", "Highest"]]
            for label, mean_size, lowest, highest, _ in self.spreads:
                rows.append([label, number(mean_size), number(lowest, "+"), number(highest, "+")])
            blocks.append(markdown_grid(rows, left=[0]))
        return "\n".join(blocks + _paragraphs(self.notes))

    def svg(self) -> str:
        low = min([0.0, *(spread.lowest for spread in self.spreads)])
        high = max([0.0, *(spread.highest for spread in self.spreads)])
        return _svg("table", self, self._number, low, high)

    @property
    def _number(self) -> Callable[..., str]:
        return _formatter(self.spreads[0].mean_size if self.spreads else 0.0)


def report_of(
    explainer: Explainer, table: Table, code: int | None, codes: Ints, values: Floats, limit: int
) -> RowReport | TableReport:
    """``code`` is the class that all rows are explained for, if there is one. ``codes`` and
    ``values`` are as for ``Explainer.contributions``."""
    if len(table) == 1:
        return _row_report(explainer, table, int(codes[0]), values[:, 0], limit)
    return _table_report(explainer, table, code, codes, values, limit)


def _row_report(
    explainer: Explainer, table: Table, code: int, values: Floats, limit: int
) -> RowReport:
    model = explainer.model
    title = row_title(table, outcome_text(model, table))
    has_short_path = model.combine is None or code == NO_CLASS
    path = PathExplainer(model)(table)[0] if has_short_path else ""
    if code == NO_CLASS:
        return RowReport(title, path)
    row, base = TypedRow(model, table), float(explainer.bases[code])
    shown, others = _largest(np.abs(values), limit)
    names = [model.used_features[position].name for position in shown]
    labels = [row_text({name: row[name]}) for name in names]
    changes = values[shown].tolist()
    if len(others):
        labels.append(count_text(len(others), "other feature"))
        changes.append(float(values[others].sum()))
    *starts, score = np.cumsum([base, *changes]).tolist()
    bars = tuple(map(Bar, labels, starts, changes))
    return RowReport(
        title, path, subject_text(model, code), mean_text(explainer), base, score, bars
    )


def _table_report(
    explainer: Explainer, table: Table, code: int | None, codes: Ints, values: Floats, limit: int
) -> TableReport:
    model, rows = explainer.model, np.flatnonzero(codes != NO_CLASS)
    values = values[:, rows]
    sizes = np.abs(values).sum(axis=1) / max(1, len(rows))
    shown, others = _largest(sizes, limit)
    sample = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_DOTS)).astype(int)

    def spread(position: int) -> Spread:
        feature, own = model.used_features[position], values[position]

        def dots(span: float) -> list[Dot]:
            return _dots(own[sample], _ranks(table, feature, rows[sample]), span)

        return Spread(name_text(feature.name), sizes[position], own.min(), own.max(), dots)

    notes = []
    if len(others):
        notes.append(f"Not shown: {count_text(len(others), 'feature')} with smaller contributions.")
    if n_left_out := len(table) - len(rows):
        notes.append(f"Left out: {count_text(n_left_out, 'row')} with no prediction.")
    base = "" if code is None else f", {rounded_text(explainer.bases[code], 4)}"
    notes.append(f"Each row is compared with the {mean_text(explainer)}{base}.")
    title = count_text(len(rows), "row") + (f" of {table.source}" if is_from_file(table) else "")
    drawn = f", of which {len(sample)} are drawn" if len(sample) < len(rows) else ""
    return TableReport(title, drawn, subject_text(model, code), notes, [*map(spread, shown)])


def _largest(sizes: Floats, limit: int) -> tuple[list[int], list[int]]:
    """The positions to show, largest first, and those of the other sizes above 0."""
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    return (ranked[:limit], ranked[limit:]) if limit else (ranked, [])


def subject_text(model: Model, code: int | None) -> str:
    """What the contributions add up to, such as "the log-odds of yes"."""
    combine, is_score = model.combine, model.outputs.leaf_type is ScoreLeaf
    if model.classes is None:
        target = "number" if model.target is None else Phrases(model).target
        is_plain = combine is None or (combine.link, combine.scale) == ("identity", 1)
        return f"the predicted {target}" if is_plain else "the raw score"
    label = "each row's predicted class" if code is None else label_text(model.classes[code])
    if code is not None and not isinstance(model.classes[code], str):
        label = f"class {label}"
    if combine is None:
        return f"the probability of {label}"
    if is_score:
        is_log_odds = (combine.link, combine.scale, combine.calibration) == ("sigmoid", 1, None)
        return f"the {'log-odds' if is_log_odds else 'raw score'} of {label}"
    if combine.method == "vote":
        return f"the share of votes for {label}"
    return f"the probability of {label}" + (", before calibration" if combine.calibration else "")


def mean_text(explainer: Explainer) -> str:
    """What the contributions start from."""
    if explainer.counted is not None:
        return f"mean of the {explainer.counted}"
    is_weighted = any(tree.has_weights for tree in explainer.model.trees)
    return "weighted mean in training" if is_weighted else "mean in training"


def _ranks(table: Table, feature: Feature, rows: Ints) -> list[float | None]:
    if feature.is_category:
        return [None] * len(rows)
    numbers = pd.Series(read_column(table, feature)[rows], dtype=float)
    if span := feature.missing_span:
        numbers = numbers.mask(numbers.between(*span))
    ranks = numbers.rank(method="dense") - 1
    return [None if math.isnan(rank) else rank for rank in ranks / max(1, ranks.max())]


def _dots(contributions: Floats, ranks: list[float | None], span: float) -> list[Dot]:
    """Dots that would cover each other stand alternately above and below the line."""
    bins = pd.Series(np.round(contributions / span * _DOT_COLUMNS))
    before = bins.groupby(bins).cumcount().to_numpy()
    offsets = (before + 1) // 2 * np.where(before % 2, -1, 1)
    offsets = offsets / max(4, np.abs(offsets).max())
    return list(map(Dot, contributions.tolist(), offsets.tolist(), ranks))


def _formatter(size: float) -> Callable[..., str]:
    """Formats numbers with as many decimals as give three digits of ``size``."""
    form = ".4g"
    if _LEAST_FIXED < size < _MOST_FIXED:
        form = f".{max(0, 2 - math.floor(math.log10(size)))}f"
    return lambda number, sign="": f"{number:{sign}{form}}"


def _paragraphs(texts: list[str]) -> list[str]:
    return [f"{markdown_text(text)}\n" for text in texts if text]


def _svg(
    name: str, report: RowReport | TableReport, number: Callable[..., str], low: float, high: float
) -> str:
    context = {"report": report, "number": number, "low": low, "high": high, "short": _shortened}
    return fill(f"explanations/{name}.svg.j2", span=(high - low) or 1.0, **context)


def _shortened(label: str, room: int = _LONGEST_LABEL) -> str:
    if columns(label) <= room:
        return label
    label = label[:room]
    while columns(label) >= room:
        label = label[:-1]
    return f"{label}…"
