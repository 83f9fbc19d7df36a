"""What rules and segments share: their formats, and how they are shown and saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from treespec.errors import OptionError, check_choice
from treespec.files import PathLike, check_suffix, write_file
from treespec.text.xlsx import Column, Sheet, xlsx_bytes

if TYPE_CHECKING:
    import pandas as pd

FORMAT_OF_SUFFIX = {
    ".txt": "text",
    ".md": "markdown",
    ".csv": "csv",
    ".json": "json",
    ".xlsx": "xlsx",
}
TABLE_SUFFIXES = [".csv", ".xlsx"]
_PERCENTAGES = ("right", "share", "rate", "capture", "rate_low", "rate_high")
_NUMBER_FORMATS = {
    **dict.fromkeys((*_PERCENTAGES, "training_share", "training_rate"), "0.0%"),
    "lift": "0.00",
    "psi": "0.000",
}


def check_target_has_data(target: str | None, data: Any) -> None:
    if target is not None and data is None:
        raise OptionError(
            "--target names a column of --data (in Python, target= and data=). Add the table, "
            "or leave the target out."
        )


class Listing(ABC):
    """A table with a row for each rule or segment. It prints as text."""

    _sheet_name: ClassVar[str]
    _formats: ClassVar[tuple[str, ...]] = ("text", "markdown", "csv", "json")

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The names of the columns of the frame, the CSV format and the workbook."""

    @abstractmethod
    def cells(self) -> Iterable[Sequence[Any]]:
        """The rows below those columns."""

    @abstractmethod
    def remarks(self) -> list[str]:
        """A heading, and then any lines that say how to read the table."""

    @abstractmethod
    def _pieces(self, format: str) -> Iterable[str]:
        """The text in one of the formats, in pieces."""

    def format(self, format: str = "text") -> str:
        """The list as "text", "markdown", "csv" or "json"."""
        if format == "xlsx":
            raise OptionError(
                "a workbook is not text. Write it to a file whose name ends in .xlsx."
            )
        check_choice("format", format, self._formats)
        return "".join(self._pieces(format))

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write a file, by default in the format that its suffix names. That may be "xlsx"."""
        if format is None:
            check_suffix(path, FORMAT_OF_SUFFIX)
            format = FORMAT_OF_SUFFIX.get(Path(path).suffix.lower(), "text")
        if format == "xlsx":
            check_suffix(path, [".xlsx"])
        write_file(path, xlsx_bytes([self.sheet()]) if format == "xlsx" else self.format(format))

    def to_frame(self) -> "pd.DataFrame":
        """The rows and columns of the CSV format."""
        import pandas as pd

        return pd.DataFrame(list(self.cells()), columns=self.columns)

    def sheet(self) -> Sheet:
        """The table as a sheet of a workbook."""
        looks = {
            position: Column(number_format=_NUMBER_FORMATS.get(name))
            for position, name in enumerate(self.columns)
        }
        rows = [self.columns, *self._sheet_cells()]
        return Sheet(self._sheet_name, rows, looks, notes=self.remarks())

    def _sheet_cells(self) -> Iterable[Sequence[Any]]:
        return self.cells()

    def __repr__(self) -> str:
        return self.format().removesuffix("\n")

    def _repr_markdown_(self) -> str:
        return self.format("markdown")
