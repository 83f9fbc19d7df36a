"""The SQL engines. Each declares only where it differs from the defaults of ``Dialect``."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from treespec.codegen.literals import is_exact_decimal
from treespec.model.spelling import BOOLEANS


def _with_exponent(number: float) -> str:
    """Without an exponent, most engines would read a decimal and not a float64."""
    text = repr(number)
    return text if "e" in text else text.removesuffix(".0") + "e0"


def _without_point(number: float) -> str:
    return repr(number).removesuffix(".0")


def _in_full(number: float) -> str:
    """SQLite misreads some shortest forms, and the very smallest numbers in any form."""
    text = repr(number)
    if len(text) < 16 and is_exact_decimal(number):
        return text
    if abs(number) < 1e-280:
        return f"({number * 2.0**512:.16e} * {2.0**-512:.16e})"
    return f"{number:.16e}"


def _unicode_escape(code_point: int) -> str:
    return f"\\u{code_point:04x}" if code_point < 0x10000 else f"\\U{code_point:08x}"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One engine. In a form, ``$x`` stands for the operand."""

    title: str

    # Names.
    quotes: tuple[str, str] = ('"', '"')
    ignores_case: bool = True
    longest_name: int | None = None  # In bytes. The engine cuts a longer one.
    # Takes a name from a text literal, in an engine that reads ${...} even between quotes.
    name_from_text: str | None = None

    # Literals.
    text: str = "'$x'"
    escapes: Mapping[str, str] = field(default_factory=lambda: {"'": "''"})
    character: Callable[[int], str] = "' || chr({}) || '".format  # A code point, inside a literal.
    true: str = "TRUE"
    false: str = "FALSE"
    finite: Callable[[float], str] = _with_exponent
    has_long_numbers: bool = False  # Whether ``finite`` writes more digits than a number needs.
    infinity: str
    minus_infinity: str
    float_suffix: str = ""  # Makes a float64 of a number that has none beside it.

    # Reading a column as predict would. NULL is the only missing value afterwards.
    read_number: str
    read_boolean: str = "$x"
    read_text: str  # Compares byte for byte, whatever the column's collation.
    # Whether a column is boolean. Only for an engine whose read_text is a cast, which would hide
    # the type of a column that holds the text's values as booleans, numbers or dates.
    is_boolean: str | None = None
    may_ignore_padding: bool = False  # Whether a collation can make '1 ' equal '1'.

    # Operations.
    greatest: str = "GREATEST"
    exp: str = "exp($x)"
    floor: str = "floor($x)"  # Of a number from 0 up.
    sigmoid: str = "1 / (1 + exp(-$x))"
    negation: str = "($x) IS NOT $true"  # Passes where $x is false or NULL.
    either: str = "CASE $test WHEN $true THEN $passed WHEN $false THEN $failed END"

    # The query. With the layout "row", the stages hand on the table's ``row`` as one value.
    # Otherwise they run in a subquery for each row, which leaves the table's indexes usable. Its
    # results leave by a "lateral" join or, where there is none, as "json".
    layout: Literal["row", "lateral", "json"] = "lateral"
    row: str = "$x"
    fence: str | None = None  # Keeps a stage's expressions from being copied into each use.
    long_sum: str | None = None  # Adds a list of $terms to $start, where a chain of + would fail.
    advice_when_large: str | None = None

    # Limits.
    nesting: int = 20  # Of CASEs.
    most_terms: int | None = 100  # Trees in one sum.
    most_columns: float = math.inf  # Inputs and scores together.
    most_classes: float = math.inf  # Arguments of a function.


# A CSV import leaves every cell as text. These are the words that predict reads as numbers.
_SQLITE_BOOLEANS = {f"= '{word}'": f"{value:d}" for word, value in BOOLEANS.items()}
_SQLITE_INFINITIES = {
    "IN ('inf', '+inf', 'infinity', '+infinity')": "9e999",
    "IN ('-inf', '-infinity')": "-9e999",
}


def _sqlite_read(words: Mapping[str, str]) -> str:
    """One flat CASE, as a nested one would take the parser's stack from the tree."""
    whens = (f"WHEN trim($x) COLLATE NOCASE {test} THEN {value}" for test, value in words.items())
    return f"CASE WHEN CAST($x AS NUMERIC) = $x THEN CAST($x AS REAL) {' '.join(whens)} END"


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        quotes=("`", "`"),  # Between double quotes, an absent column would be taken for text.
        character="' || char({}) || '".format,
        true="1",
        false="0",
        finite=_in_full,
        has_long_numbers=True,
        infinity="9e999",
        minus_infinity="-9e999",
        read_number=_sqlite_read(_SQLITE_BOOLEANS | _SQLITE_INFINITIES),
        read_boolean=_sqlite_read(_SQLITE_BOOLEANS),
        read_text="$x COLLATE BINARY",
        greatest="max",
        floor="CAST($x AS INTEGER)",
        layout="json",
        fence="LIMIT 1 OFFSET 0",
        nesting=10,
        most_terms=400,
        most_columns=2000,
        most_classes=127,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        infinity="'Infinity'::DOUBLE",
        minus_infinity="'-Infinity'::DOUBLE",
        read_number="NULLIF(CAST($x AS DOUBLE), 'NaN')",
        read_text='CAST($x AS VARCHAR) COLLATE "binary"',
        is_boolean="typeof($x) = 'BOOLEAN'",
        layout="row",
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        ignores_case=False,
        longest_name=63,
        # A setting of the server decides whether a backslash escapes.
        escapes={"'": "''", "\\": "' || chr(92) || '"},
        finite=_without_point,
        infinity="'Infinity'::float8",
        minus_infinity="'-Infinity'::float8",
        float_suffix="::float8",
        read_number="NULLIF($x::float8, 'NaN')",
        read_text='$x::text COLLATE "C"',  # The cast is for citext, which no collation changes.
        is_boolean="pg_typeof($x) = 'boolean'::regtype",
        # Its exp fails where others give 0 or infinity.
        exp="exp(float8larger($x, -708))",
        sigmoid="1 / (1 + exp(float8larger(float8smaller(-$x, 708), -708)))",
        fence="OFFSET 0",
        advice_when_large=(
            "Run SET jit = off first, or PostgreSQL may spend longer compiling this than "
            "running it."
        ),
        most_terms=400,
        most_columns=1600,
    ),
    "spark": Dialect(
        title="Spark",
        quotes=("`", "`"),
        name_from_text="IDENTIFIER($x)",
        escapes={"'": "\\'", "\\": "\\\\"},
        character=_unicode_escape,
        infinity="double('Infinity')",
        minus_infinity="double('-Infinity')",
        read_number="nanvl(CAST($x AS DOUBLE), NULL)",
        read_text="CAST($x AS STRING)",  # This drops a collation, and Spark 3 has no COLLATE.
        is_boolean="typeof($x) = 'boolean'",
        may_ignore_padding=True,
        layout="row",
        row="struct($x.*) AS $x",
        # Spark would merge stages into one sum too long for its stack.
        long_sum="aggregate(array(\n  $terms\n), $start, (total, term) -> total + term)",
        most_terms=None,
    ),
}
