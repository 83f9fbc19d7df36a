"""Names, values and operations in one dialect."""

import math

from treespec.codegen.literals import Escaper, check_no_zero
from treespec.codegen.output_stage import Arithmetic, filled
from treespec.codegen.sql.dialects import Dialect
from treespec.errors import OptionError
from treespec.model import Value

# Names have no escapes, and indenting would change one that holds a line break. So a zero byte,
# which no name or value may hold, stands in for the break until the query is whole.
_HELD_BREAK = "\0"


def indented(text: str) -> str:
    """All lines but the first, one level in."""
    return text.replace("\n", "\n  ")


def bracketed(text: str) -> str:
    return f"(\n  {indented(text)}\n)"


def finished(sql: str) -> str:
    """SQL that will be indented no more, with the line breaks back in its names."""
    return sql.replace(_HELD_BREAK, "\n")


class Spelling:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        # dbt reads {{, {% and {# even in strings, and Spark reads ${.
        escapes = {**dialect.escapes, "{": dialect.character(ord("{"))}
        self._escape = Escaper(escapes, lambda char: dialect.character(ord(char)))
        self.arithmetic = Arithmetic(
            sigmoid=dialect.sigmoid,
            exp=dialect.exp,
            floor=dialect.floor,
            step=self.either("$x > 0", self.constant(1), self.constant(0)),
            number=self.number,
            constant=self.constant,
        )

    def identifier(self, name: str, owner: str = "") -> str:
        """The name in quotes, after ``owner``. The query must pass through ``finished``."""
        check_no_zero(name, "SQL")
        if not name:
            raise OptionError(
                "SQL takes no empty name. Check --table and --name; for a feature, add "
                "--column =COLUMN."
            )
        opening, closing = self.dialect.quotes
        quoted = owner + opening + name.replace(closing, closing * 2) + closing
        if self.dialect.name_from_text and "${" in name:
            return filled(self.dialect.name_from_text, x=self.literal(quoted))
        return quoted.replace("\n", _HELD_BREAK)

    def column_key(self, name: str) -> str:
        """What the names that the engine takes for one have in common."""
        kept = name.encode()[: self.dialect.longest_name].decode(errors="ignore")
        return kept.lower() if self.dialect.ignores_case else kept

    def number(self, value: float) -> str:
        """A float64 to the last bit, where another float64 stands beside it."""
        if math.isinf(value):
            return self.dialect.infinity if value > 0 else self.dialect.minus_infinity
        return self.dialect.finite(float(value))

    def constant(self, value: float) -> str:
        """A float64 with none beside it to give it its type."""
        return self.number(value) + self.dialect.float_suffix

    def literal(self, value: Value) -> str:
        if isinstance(value, str):
            check_no_zero(value, "SQL")
            return filled(self.dialect.text, x=self._escape(value))
        if isinstance(value, bool):
            return self.dialect.true if value else self.dialect.false
        return str(value) if isinstance(value, int) else self.number(value)

    def either(self, test: str, passed: str, failed: str) -> str:
        """One of two values, or NULL if the test is NULL."""
        true, false = self.dialect.true, self.dialect.false
        form = self.dialect.either
        return filled(form, test=test, passed=passed, failed=failed, true=true, false=false)

    def greatest(self, values: list[str]) -> str:
        return f"{self.dialect.greatest}({', '.join(values)})" if len(values) > 1 else values[0]
