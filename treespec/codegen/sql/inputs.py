"""Reading a table's columns as predict would, and testing their values."""

import re
from collections.abc import Mapping, Sequence

from treespec.codegen.nodes import Input, Test
from treespec.codegen.output_stage import filled
from treespec.codegen.program import Program
from treespec.codegen.sql.layouts import INPUTS, Layout
from treespec.codegen.sql.spelling import Spelling
from treespec.model import Value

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
        owner: What stands before a column's name, in a query with stages.

    Attributes:
        operands: By an input's identifier, its value, with NULL for whatever counts as missing.
    """

    def __init__(
        self, program: Program, spelling: Spelling, columns: Mapping[str, str], owner: str
    ) -> None:
        self._program, self._spelling, self._dialect = program, spelling, spelling.dialect
        self._owner = owner
        # Text inputs whose tested values are all numerals, so that the column may hold numbers.
        self._numerals: set[str] = set()
        # Shorter forms of the operands, for tests that read their own column:
        self._casts: dict[str, str] = {}  # A number that may still be NaN.
        self._text_columns: dict[str, str] = {}  # Text as it is stored.
        self._maybe_boolean: set[str] = set()  # Text such as Yes, which may be stored as a boolean.
        self.operands = {
            found.name: self._read(found, spelling.identifier(columns[found.feature.name], owner))
            for found in program.inputs
        }

    def read_once(self, layout: Layout) -> None:
        """Add a first stage with the inputs that it can hold. Tests then use its columns."""
        names = [name for f, name in self._program.inputs if f.kind in layout.input_kinds]
        columns = layout.add_stage(INPUTS, {name: self.operands[name] for name in names}, needed=[])
        for name, column in zip(names, columns, strict=True):
            self.operands[name] = column
            self._casts.pop(name, None)
            self._text_columns.pop(name, None)
            self._maybe_boolean.discard(name)

    def test(self, test: Test) -> str:
        name = test.input.name
        x = self.operands[name]
        if test.operator:
            if test.operator[0] == "<" or not self._dialect.nan_is_highest:
                x = self._casts.get(name, x)
            return f"{x} {self._spelling.comparison(test.operator, test.threshold)}"
        is_null = f"{self._text_columns.get(name, x)} IS NULL"
        if not test.values:
            return is_null
        choices = self._matches(name, test.values) + ([is_null] if test.missing else [])
        return f"({' OR '.join(choices)})" if len(choices) > 1 else choices[0]

    @property
    def advice(self) -> list[str]:
        """Why some tests of text have a second part."""
        lines = []
        if self._maybe_boolean:
            lines.append("Text such as Yes and No is also found in a column of booleans.")
        if self._numerals and self._dialect.numeral_check:
            lines.append("Numerals are also found in a column of numbers, but not in similar text.")
        return lines

    def comment(self, test: Test) -> str:
        """The comparison as the spec has it, where the query's is much longer."""
        if test.hint:
            return f" -- {test.input.name} {test.hint}"
        if not test.operator or not self._dialect.has_long_numbers:
            return ""
        short = repr(test.threshold)
        is_long = len(self._spelling.number(test.threshold)) > len(short) + _LONG_THRESHOLD
        return f" -- {test.input.name} {test.operator} {short}" if is_long else ""

    def _matches(self, name: str, values: Sequence[Value]) -> list[str]:
        """Tests of which one passes if the input is among ``values``."""
        dialect, x = self._dialect, self._casts.get(name, self.operands[name])
        if name in self._numerals:
            check = filled(dialect.numeral_check, x=x)
            return [self._among(x, values) + (f" AND {check}" if check else "")]
        if name in self._maybe_boolean:
            column = self._text_columns[name]
            text = filled(dialect.read_text, x=column)
            booleans = sorted({_BOOLEAN_WORDS[str(value).lower()] for value in values})
            is_boolean = filled(dialect.is_boolean, x=column)
            return [self._among(text, values), f"{is_boolean} AND {self._among(text, booleans)}"]
        if dialect.text_end and isinstance(values[0], str):
            values = [f"{value}{dialect.text_end}" for value in values]
        return [self._among(x, values)]

    def _among(self, x: str, values: Sequence[Value]) -> str:
        listed = ", ".join(map(self._spelling.literal, values))
        return f"{x} IN ({listed})" if len(values) > 1 else f"{x} = {listed}"

    def _read(self, found: Input, column: str) -> str:
        feature = found.feature
        if feature.kind == "text":
            self._text_columns[found.name] = column
            return self._read_text(found, column)
        if feature.kind == "boolean":
            return filled(self._laid_out(self._dialect.read_boolean), x=column)
        cast = filled(self._laid_out(self._dialect.read_number), x=column)
        value = filled(self._dialect.without_nan, x=cast)
        if feature.missing_span is None:
            self._casts[found.name] = cast
            return value
        first, last = map(self._spelling.number, feature.missing_span)
        return f"CASE WHEN {value} NOT BETWEEN {first} AND {last} THEN {value} END"

    def _laid_out(self, form: str) -> str:
        """A form of several lines is put on one, unless it may go in a stage of its own."""
        return form if self._owner else " ".join(form.split())

    def _read_text(self, found: Input, column: str) -> str:
        """Text that compares exactly.

        A CSV reader may have made booleans of Yes and No, or numbers of 01 and 02. Casting those
        to text would not bring the category's own spelling back.
        """
        text = filled(self._dialect.read_text, x=column)
        if not self._dialect.casts_to_text or not any(
            _NUMERAL.fullmatch(value) or value.lower() in _BOOLEAN_WORDS
            for value in map(str, found.feature.values)
        ):
            return text
        tested = list(map(str, self._program.tested_values[found.name]))
        if all(map(_NUMERAL.fullmatch, tested)):
            self._numerals.add(found.name)
            return column
        if not self._dialect.is_boolean or any(v.lower() not in _BOOLEAN_WORDS for v in tested):
            return text
        self._maybe_boolean.add(found.name)
        is_boolean = filled(self._dialect.is_boolean, x=column)
        cases = (
            f"WHEN {is_boolean} AND {text} = '{_BOOLEAN_WORDS[value.lower()]}' "
            f"THEN {self._spelling.literal(value)}"
            for value in tested
        )
        return f"CASE {' '.join(cases)} ELSE {text} END"
