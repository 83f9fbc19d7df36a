"""Names, values and operations in one dialect."""

import math
import re
import sys
from typing import NamedTuple

from treespec.codegen.literals import Escaper, check_no_zero
from treespec.codegen.output_stage import Arithmetic, filled
from treespec.codegen.sql.dialects import Dialect
from treespec.errors import ModelError, OptionError, brief
from treespec.model import Value

# Names have no escapes, and indenting would change one that holds a line break. So a zero byte,
# which no name or value may hold, stands in for the break until the query is whole.
_HELD_BREAK = "\0"
# One part of a table's name, in any engine's quotes or in none, and the dot after it.
_TABLE_PART = re.compile(r'("(?:[^"]|"")*"|`(?:[^`]|``)*`|\[(?:[^]]|]])*]|[^.]*)\.')


class TablePart(NamedTuple):
    name: str
    was_quoted: bool


def table_parts(table: str, dialect: Dialect) -> list[TablePart]:
    """A table's name split at its dots, each part without the quotes that the user gave it."""
    parts = []
    for text in _TABLE_PART.findall(table + "."):
        if len(text) < 2 or text[0] + text[-1] not in ('""', "``", "[]"):
            parts.append(TablePart(text, was_quoted=False))
            continue
        name = text[1:-1].replace(text[-1] * 2, text[-1])
        names = name.split(".") if dialect.quotes_whole_paths else [name]
        parts += [TablePart(name, was_quoted=True) for name in names]
    return parts


def indented(text: str) -> str:
    """All lines but the first, one level in."""
    return text.replace("\n", "\n  ")


def bracketed(text: str) -> str:
    return f"(\n  {indented(text)}\n)"


def finished(sql: str) -> str:
    """SQL that will be indented no more, with the line breaks back in its names."""
    return sql.replace(_HELD_BREAK, "\n")


class Spelling:
    def __init__(self, dialect: Dialect, keep_case: bool = False) -> None:
        self.dialect = dialect
        self.folds_names = bool(dialect.folded_names) and not keep_case
        # dbt reads {{, {% and {# even in strings, and Spark reads ${.
        escapes = {**dialect.escapes, "{": dialect.character(ord("{"))}
        self._escape = Escaper(escapes, lambda char: dialect.character(ord(char)))
        self.arithmetic = Arithmetic(
            sigmoid=dialect.sigmoid,
            exp=dialect.exp,
            log=dialect.log,
            floor=dialect.floor,
            step=self.either("$x > 0", self.constant(1), self.constant(0)),
            number=self.number,
            constant=self.constant,
        )

    def identifier(self, name: str, owner: str = "", keep_case: bool = False) -> str:
        """The name in quotes, after ``owner``. The query must pass through ``finished``."""
        check_no_zero(name, "SQL")
        if not name:
            raise OptionError(
                "SQL takes no empty name. Check --table and --name; for a feature, add "
                "--column =COLUMN."
            )
        if self.folds_names and not keep_case and re.fullmatch(self.dialect.folded_names, name):
            name = name.upper()
        opening, closing = self.dialect.quotes
        quoted = owner + opening + name.replace(closing, closing * 2) + closing
        if self.dialect.name_from_text and "${" in name:
            return filled(self.dialect.name_from_text, x=self.literal(quoted))
        return quoted.replace("\n", _HELD_BREAK)

    def column_key(self, name: str) -> str:
        """What the names that the engine takes for one have in common."""
        if self.dialect.cuts_names:
            name = name.encode()[: self.dialect.longest_name].decode(errors="ignore")
        if self.dialect.text_end:  # It pads names as it pads text.
            name = name.rstrip(" ")
        return name.lower() if self.dialect.ignores_case else name

    def number(self, value: float) -> str:
        """A float64 to the last bit, where another float64 stands beside it."""
        if math.isinf(value):
            if self.dialect.infinities is None:
                return self.number(math.copysign(sys.float_info.max, value))
            return self.dialect.infinities[value < 0]
        return self.dialect.finite(self._checked(value))

    def comparison(self, operator: str, threshold: float) -> str:
        """What follows the input in a test. With no infinity, the largest number stands for it."""
        if math.isinf(threshold) and self.dialect.infinities is None:
            is_low_side = operator.startswith("<")
            if threshold > 0:
                operator = "<=" if is_low_side else ">"
            else:
                operator = "<" if is_low_side else ">="
        return f"{operator} {self.number(threshold)}"

    def constant(self, value: float) -> str:
        """A float64 with none beside it to give it its type."""
        return self.dialect.lone(self._checked(value))

    def literal(self, value: Value) -> str:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, bool):
            return self.dialect.true if value else self.dialect.false
        return str(value) if isinstance(value, int) else self.number(value)

    def either(self, test: str, passed: str, failed: str) -> str:
        """One of two values, or NULL if the test is NULL."""
        true, false = self.dialect.true, self.dialect.false
        form = self.dialect.either
        return filled(form, test=test, passed=passed, failed=failed, true=true, false=false)

    def greatest(self, values: list[str]) -> str:
        if len(values) == 1:
            return values[0]
        each = (filled(self.dialect.greatest_item, x=value) for value in values)
        return filled(self.dialect.greatest, x=", ".join(each))

    def _checked(self, value: float) -> float:
        if not self.dialect.reads_subnormals and 0 < abs(value) < sys.float_info.min:
            raise ModelError(
                f"{self.dialect.title} would read the model's number {value!r} as 0. "
                "Make it 0 in the spec."
            )
        return float(value)

    def _text(self, text: str) -> str:
        dialect = self.dialect
        check_no_zero(text, "SQL")
        if dialect.longest_text and len(text.encode("utf-16-le")) > 2 * dialect.longest_text:
            raise ModelError(
                f"{brief(text)} is too long for {dialect.title}, which would cut it. "
                "Shorten it in the spec."
            )
        if dialect.unusual_text and (unusual := dialect.unusual_text(text)):
            return unusual
        return filled(dialect.text, x=self._escape(text))
