"""What the reports share: three formats, and how values are put into them."""

import math
from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, ClassVar

from treespec.errors import OptionError, brief, check_choice
from treespec.model import Value
from treespec.prediction.cases import Row
from treespec.review.examples import Source
from treespec.text.environment import fill
from treespec.text.escaping import markdown_text
from treespec.text.json_document import json_document
from treespec.text.phrases import row_text

LIMIT = 10
_SUFFIXES = {"text": "txt", "markdown": "md"}


class Report(ABC):
    _template: ClassVar[str]

    def format(self, format: str = "text", limit: int = LIMIT) -> str:
        """The report as ``text``, ``markdown`` or ``json``.

        A list shows ``limit`` entries and counts the rest. A limit of 0 shows all, as JSON does.
        """
        check_choice("format", format, [*_SUFFIXES, "json"])
        if limit < 0:
            raise OptionError(f"limit is {limit}, but must be 0, for all, or more.")
        if format == "json":
            return json_document(self.to_dict())
        return fill(
            f"review/{self._template}.{_SUFFIXES[format]}.j2",
            report=self,
            limit=limit or None,
            markdown=markdown_text,
            row_text=row_text,
            **self._context(limit or None),
        )

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the JSON format holds."""

    @abstractmethod
    def _context(self, limit: int | None) -> dict[str, Any]:
        """What the templates need beside the report, to show ``limit`` entries or else all."""

    def __repr__(self) -> str:
        return self.format().rstrip("\n")

    def _repr_markdown_(self) -> str:
        return self.format("markdown")


def json_value(value: Value | None) -> Value | None:
    """JSON has no infinity, and a table reads the text "inf" as one."""
    return str(value) if value in (math.inf, -math.inf) else value


def json_source(source: Source | None) -> dict[str, Any] | None:
    return source and {"row": source.row, "replaced": json_row(source.replaced)}


def checked_effort(effort: object) -> float:
    if not isinstance(effort, Real) or not 0 < float(effort) < math.inf:
        raise OptionError(f"effort is {brief(effort)}, but must be a number above 0.")
    return float(effort)


def json_row(row: Row) -> Row:
    return {name: json_value(value) for name, value in row.items()}
