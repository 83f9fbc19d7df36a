"""Reading a table's columns as predict would, and testing their values."""

import re
from collections.abc import Mapping

from treespec.codegen.nodes import Input, Test
from treespec.codegen.output_stage import filled
from treespec.codegen.program import Program
from treespec.codegen.sql.spelling import Spelling

# Text that a table may hold as a number, a date or a time. It has no case and no accents.
_NUMERAL = re.compile(r"[-+]?[0-9]([-+0-9.:/ ]*[0-9])?")
# Text that the engines take for a boolean, by how they write that boolean as text.
_BOOLEAN_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "on"], "true"),
    **dict.fromkeys(["false", "f", "no", "n", "off"], "false"),
}
# A threshold that takes this many characters more than its shortest form gets that in a comment.
_LONG_THRESHOLD = 6


class Inputs:
    """The features that a query reads.

    Args:
        columns: The column of each feature.
        row: The table's alias, if a first stage reads every input once, under its identifier.
            With None, each test reads its own column.
    """

    def __init__(
        self, program: Program, spelling: Spelling, columns: Mapping[str, str], row: str | None
    ) -> None:
        self._program, self._spelling, self._dialect = program, spelling, spelling.dialect
        self._uncast: set[str] = set()
        self.reads: dict[str, str] = {}
        for found in program.inputs:
            column = spelling.identifier(columns[found.feature.name], f"{row}." if row else "")
            self.reads[found.name] = self._read(found, column)
        self.operands = {
            name: spelling.identifier(name) if row else read for name, read in self.reads.items()
        }

    def test(self, test: Test) -> str:
        x = self.operands[test.input.name]
        if test.operator:
            return f"{x} {test.operator} {self._spelling.number(test.threshold)}"
        if not test.values:
            return f"{x} IS NULL"
        values = ", ".join(map(self._spelling.literal, test.values))
        among = f"{x} IN ({values})" if len(test.values) > 1 else f"{x} = {values}"
        if self._dialect.may_ignore_padding and test.input.name in self._uncast:
            among += f" AND {filled(self._dialect.read_text, x=x)} NOT LIKE '% '"
        return f"({among} OR {x} IS NULL)" if test.missing else among

    def comment(self, test: Test) -> str:
        """The comparison as the spec has it, where the query's is much longer."""
        if test.hint:
            return f" -- {test.input.name} {test.hint}"
        if not test.operator or not self._dialect.has_long_numbers:
            return ""
        short = repr(test.threshold)
        is_long = len(self._spelling.number(test.threshold)) > len(short) + _LONG_THRESHOLD
        return f" -- {test.input.name} {test.operator} {short}" if is_long else ""

    def _read(self, found: Input, column: str) -> str:
        """The column's value, with NULL for whatever counts as missing."""
        feature = found.feature
        if feature.kind == "text":
            return self._read_text(found, column)
        if feature.kind == "boolean":
            return filled(self._dialect.read_boolean, x=column)
        value = filled(self._dialect.read_number, x=column)
        if feature.missing_span is None:
            return value
        first, last = map(self._spelling.number, feature.missing_span)
        return f"CASE WHEN {value} NOT BETWEEN {first} AND {last} THEN {value} END"

    def _read_text(self, found: Input, column: str) -> str:
        """Text that compares exactly.

        A CSV reader may have made booleans of Yes and No, or numbers of 01 and 02. Casting those
        to text would not bring the category's own spelling back.
        """
        text = filled(self._dialect.read_text, x=column)
        if self._dialect.is_boolean is None or not any(
            _NUMERAL.fullmatch(value) or value.lower() in _BOOLEAN_WORDS
            for value in map(str, found.feature.values)
        ):
            return text
        tested = list(map(str, self._program.tested_values[found.name]))
        if all(map(_NUMERAL.fullmatch, tested)):
            self._uncast.add(found.name)
            return column
        if not all(value.lower() in _BOOLEAN_WORDS for value in tested):
            return text
        is_boolean = filled(self._dialect.is_boolean, x=column)
        cases = (
            f"WHEN {is_boolean} AND {text} = '{_BOOLEAN_WORDS[value.lower()]}' "
            f"THEN {self._spelling.literal(value)}"
            for value in tested
        )
        return f"CASE {' '.join(cases)} ELSE {text} END"
