"""A tree's segments, in each format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from treespec.model import Model, Value
from treespec.model.condition_texts import condition_texts
from treespec.model.paths import Path
from treespec.rule_lists.listing import Listing
from treespec.text.environment import columns as text_width
from treespec.text.escaping import csv_text, markdown_text
from treespec.text.grids import markdown_grid, text_grid
from treespec.text.json_document import json_document
from treespec.text.numbers import amount_text, count_text, percent_text, rounded_text
from treespec.text.phrases import Phrases, is_distilled, label_text, spell_each


def _percent(fraction: float) -> str:
    return percent_text(fraction, keep_zeros=True)


def _rounded_amount(amount: float) -> str:
    return amount_text(round(amount, 2))


def _spelled(spell: Callable[[Any], str], cells: list[Any]) -> list[str]:
    return spell_each(lambda cell: "" if cell is None else spell(cell), cells)


# The columns of numbers that people read, in order: each one's title, and how it is written.
_NUMBER_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "segment": ("Segment", str),
    "rows": ("Rows", amount_text),
    "share": ("Share", _percent),
    "with_target": ("With target", amount_text),
    "weight": ("Weight", _rounded_amount),
    "positives": ("Positives", _rounded_amount),
    "rate": ("Rate", _percent),
    "interval": ("95% interval", lambda ends: " to ".join(map(_percent, ends))),
    "lift": ("Lift", "{:.2f}".format),
    "capture": ("Capture", _percent),
    "mean": ("Mean", partial(rounded_text, commas=True)),
    "training_share": ("Training share", _percent),
    "training_rate": ("Training rate", _percent),
    "training_mean": ("Training mean", partial(rounded_text, commas=True)),
    "psi": ("PSI", "{:.3f}".format),
}
# On a terminal, a table's rates leave no room for those of training, which get a grid of their own.
_TRAINING = ("training_share", "training_rate", "psi")
_BESIDE_TRAINING = ("segment", "share", "training_share", "psi", "rate", "training_rate")
_CONDITION_WIDTH = 71  # With the segment's number before it, a line has 80 columns.


def _wrapped(conditions: str) -> list[str]:
    """A segment's conditions as lines, each of which but the first starts with "and"."""
    first, *others = conditions.split(" and ")
    lines = [first]
    for condition in others:
        joined = f"{lines[-1]} and {condition}"
        if text_width(joined) <= _CONDITION_WIDTH:
            lines[-1] = joined
        else:
            lines.append(f"and {condition}")
    return lines


@dataclass(frozen=True, repr=False)
class SegmentTable(Listing):
    """What ``segments`` gives. It prints as text.

    Attributes:
        positive: The class whose rate is given; None for a regression.
        by_column: The cells, by the names of their columns. None is unknown.
        paths: For each leaf's number, the positions of its exact ``conditions``.
    """

    _sheet_name = "Segments"

    model: Model
    positive: Value | None
    by_column: dict[str, list[Any]]
    conditions: list[Any]
    paths: dict[int, Path]
    assumption: str
    is_recounted: bool
    has_weighted_training: bool

    @property
    def psi(self) -> float | None:
        """The population stability index of the given table against training, if both are known."""
        return sum(self.by_column["psi"]) if "psi" in self.by_column else None

    @property
    def columns(self) -> list[str]:
        return list(self.by_column)

    def cells(self) -> Iterable[Sequence[Any]]:
        return zip(*self.by_column.values(), strict=True)

    def _pieces(self, format: str) -> Iterable[str]:
        if format == "csv":
            return [csv_text([self.columns, *self.cells()])]
        if format == "json":
            return [self._json()]
        if format == "text":
            remarks = [f"{line}\n" for line in self.remarks()]
            return [*remarks, *(f"\n{grid}" for grid in self._text_grids())]
        remarks = [f"{markdown_text(line)}\n" for line in self.remarks()]
        return [*remarks, "\n", self._markdown_grid()]

    def remarks(self) -> list[str]:
        remarks = [self._heading()]
        if self.psi is not None:
            remarks.append(f"The population stability index (PSI) is {self.psi:.3f}.")
        figures = "means" if self.positive is None else "positives and rates"
        if self.has_weighted_training:
            remarks.append(f"In training, the {figures} are weighted.")
        if is_distilled(self.model):
            remarks.append(f"In training, the {figures} are those that the original model expects.")
        return [*remarks, self.assumption] if self.assumption else remarks

    def _heading(self) -> str:
        columns, subject = self.by_column, Phrases(self.model).target
        measure = "mean" if self.positive is None else "rate"
        if self.positive is not None:
            subject += f" = {label_text(self.positive)}"
        heading = f"{count_text(len(columns['segment']), 'segment')} for {subject}"
        if f"training_{measure}" in columns:
            heading += f", highest training {measure} first"
        elif measure in columns:
            heading += f", highest {measure} first"
        rows = count_text(sum(columns["rows"]), "row")
        heading += f". {'The given table' if self.is_recounted else 'Training'} has {rows}"
        if "positives" in columns:
            known = columns.get("with_target") or columns.get("weight") or columns["rows"]
            if total := sum(known):
                heading += f", with a rate of {percent_text(sum(columns['positives']) / total)}"
        elif self.is_recounted and measure not in columns:
            heading += ", and no target"
        return heading + "."

    def number_columns(self) -> list[tuple[str, str, list[str]]]:
        """The figures as people read them: each column's name, its title and its cells."""
        columns = dict(self.by_column)
        if "rate_low" in columns:
            pairs = zip(columns["rate_low"], columns["rate_high"], strict=True)
            columns["interval"] = [None if None in pair else pair for pair in pairs]
        return [
            (name, title, _spelled(spell, columns[name]))
            for name, (title, spell) in _NUMBER_COLUMNS.items()
            if name in columns
        ]

    def _prediction_columns(self) -> list[list[str]]:
        """The column "Then", with its title; or none in a regression, whose means say as much."""
        if self.positive is None:
            return []
        return [["Then", *spell_each(Phrases(self.model).value, self.by_column["then"])]]

    def _markdown_grid(self) -> str:
        figures = [[title, *cells] for _, title, cells in self.number_columns()]
        columns = [*figures, *self._prediction_columns(), ["If", *self.by_column["if"]]]
        if notes := self.by_column.get("note"):
            columns.append(["Note", *(note and label_text(note) for note in notes)])
        rows = list(zip(*columns, strict=True))
        return markdown_grid(rows, left=range(len(figures), len(columns)))

    def _text_grids(self) -> list[str]:
        """The figures and then the conditions, as grids that are narrow enough for a terminal."""
        figures = {name: [title, *cells] for name, title, cells in self.number_columns()}
        is_split = "rate" in figures and "psi" in figures
        own = [cells for name, cells in figures.items() if not (is_split and name in _TRAINING)]
        rows = list(zip(*own, *self._prediction_columns(), strict=True))
        grids = [text_grid(rows, left=[len(own)])]
        if is_split:
            compared = [figures[name] for name in _BESIDE_TRAINING if name in figures]
            grids.append(text_grid(list(zip(*compared, strict=True))))
        return [*grids, self._conditions_grid()]

    def _conditions_grid(self) -> str:
        columns, rows = self.by_column, [("Segment", "If")]
        notes = columns.get("note") or [""] * len(self)
        for number, conditions, note in zip(columns["segment"], columns["if"], notes, strict=True):
            first, *others = _wrapped(conditions)
            rows += [(str(number), first), *(("", line) for line in others)]
            if note:
                rows.append(("", f"Note: {label_text(note)}"))
        return text_grid(rows, left=[1])

    def _json(self) -> str:
        texts = condition_texts(self.conditions)
        records = [dict(zip(self.by_column, cells, strict=True)) for cells in self.cells()]
        for record in records:
            path = self.paths.get(record["segment"])  # The rows that reach no leaf have none.
            record["if"] = None if path is None else [texts[position] for position in path]
        return json_document(
            {
                "target": self.model.target,
                "positive": self.positive,
                "psi": self.psi,
                "weighted_training": self.has_weighted_training,
                "segments": records,
            }
        )

    def __len__(self) -> int:
        return len(self.by_column["segment"])
