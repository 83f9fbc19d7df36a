"""A tree's segments, in each format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from treespec.model import Model, Value
from treespec.model.condition_texts import condition_texts
from treespec.model.paths import Path
from treespec.rule_lists.listing import Listing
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
        rows, text_columns = self._grid()
        if format == "text":
            return [f"{line}\n" for line in self.remarks()] + ["\n", text_grid(rows, text_columns)]
        remarks = [f"{markdown_text(line)}\n" for line in self.remarks()]
        return [*remarks, "\n", markdown_grid(rows, text_columns)]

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

    def _grid(self) -> tuple[list[tuple[str, ...]], range]:
        """The header and rows that people read, and the positions of the columns of text."""
        columns = self.by_column
        figures = [[title, *cells] for _, title, cells in self.number_columns()]
        texts = [["If", *columns["if"]]]
        if self.positive is not None:
            texts.insert(0, ["Then", *spell_each(Phrases(self.model).value, columns["then"])])
        if "note" in columns:
            texts.append(["Note", *(note and label_text(note) for note in columns["note"])])
        cells = [*figures, *texts]
        return list(zip(*cells, strict=True)), range(len(figures), len(cells))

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
