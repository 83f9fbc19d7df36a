"""The numbers in a decision table's cells, whose decimal mark may be a point or a comma."""

from collections.abc import Iterable

from treespec.importers.sources.decision_table.syntax import CellError, Word
from treespec.tables.cells import LEADING_ZERO, read_number
from treespec.tables.grid import Grid
from treespec.tables.options import option


class Numbers:
    """Reads the numbers of one table.

    1,000 and 2.500 depend on the decimal mark. That is the user's, or else the one that the
    table's other ``words`` prove. Failing both, 2.500 is 2.5 unless the separator is a semicolon,
    and 1,000 is refused.
    """

    def __init__(self, grid: Grid, words: Iterable[Word]) -> None:
        self._given = grid.options.decimal
        proofs = set()
        for text in {word.text for word in words}:
            marks = [mark for mark in ".," if read_number(text, mark) is not None]
            if len(marks) == 1:
                proofs.update(marks)
        self._proven = next(iter(proofs)) if len(proofs) == 1 else None
        self._trusts_points = "," not in proofs and grid.separator != ";"

    def is_number(self, word: Word) -> bool:
        """Whether it can only be a number. In quotes it is text, and 007 is a code."""
        if word.is_quoted or LEADING_ZERO.fullmatch(word.text) or word.text.isalpha():
            return False
        return any(read_number(word.text, mark) is not None for mark in ".,")

    def read(self, word: Word) -> int | float | None:
        if word.is_quoted and (plain := read_number(word.text)) is not None:
            return plain
        point, comma = (read_number(word.text, mark) for mark in ".,")
        if point is None or comma is None or point == comma:
            return comma if point is None else point
        mark = self._given or self._proven
        if mark is None and not (self._trusts_points and "," not in word.text):
            raise CellError(
                f"is {point} with a decimal point, and {comma} with a decimal comma. Write it "
                f"without a mark between thousands, or give the mark with {option('decimal')}."
            )
        return comma if mark == "," else point
