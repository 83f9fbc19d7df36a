"""The decimal mark of a file, as the numbers anywhere in it prove."""

from collections.abc import Iterable

from treespec.errors import DataError, brief
from treespec.tables.cells import read_number
from treespec.tables.options import ReadOptions, option


class DecimalMark:
    """Is shown each block of a file before its numbers are read, until it ``is_settled``.

    A cell such as 2.5 or 1.234,5 proves a mark. One such as 50.000 is a number under either.
    ``mark`` is None while there is no proof, which admits only plain numbers.
    """

    def __init__(self, separator: str, source: str, options: ReadOptions) -> None:
        self._separator, self._source, self._tell = separator, source, options.tell
        self.mark = options.decimal
        self.is_settled = self.mark is not None
        self._doubtful: tuple[int, str] | None = None
        self.has_read_points = False  # Whether a doubtful cell has been read as a plain number.

    def learn(self, rows: Iterable[tuple[int, list[str]]]) -> None:
        """Look at some rows, each given as its line and its cells."""
        if self.is_settled:
            return
        lines: dict[str, int] = {}
        for line, cells in rows:
            for cell in cells:
                lines.setdefault(cell, line)
        proofs: dict[str, str] = {}
        for cell, line in lines.items():
            if "," in cell or ("." in cell and "." not in proofs):
                cell = cell.strip()
                point, comma = read_number(cell, "."), read_number(cell, ",")
                if (point is None) != (comma is None):
                    proofs.setdefault("." if comma is None else ",", cell)
                elif point is not None and "." in cell:
                    self._doubtful = self._doubtful or (line, cell)
        self.is_settled = bool(proofs)
        if list(proofs) == ["."]:
            self.mark = "."
        elif list(proofs) == [","] and self._separator != ",":
            if self.has_read_points:
                raise self._ambiguous()
            self._tell(f"Read {self._source} with decimal commas, as in {proofs[',']}.")
            self.mark = ","

    def end_block(self) -> None:
        """Semicolons come with decimal commas as often as not, so there a doubt is refused."""
        if self._doubtful and not self.is_settled:
            if self._separator == ";":
                raise self._ambiguous()
            self.has_read_points = True

    def _ambiguous(self) -> DataError:
        assert self._doubtful is not None
        line, cell = self._doubtful
        return DataError(
            f"{self._source}, line {line}: the point in {brief(cell)} may mark decimals or "
            f"thousands. Give the decimal mark, . or , with {option('decimal')}."
        )
