"""The SQL engines. Each declares only where it differs from the defaults of ``Dialect``."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from treespec.codegen.literals import is_exact_decimal
from treespec.model.spelling import BOOLEANS


def _with_exponent(number: float) -> str:
    """Without an exponent, most engines would read a decimal and not a float64."""
    text = repr(number)
    return text if "e" in text else text.removesuffix(".0") + "e0"


def _whole(number: float) -> str | None:
    """The number as an integer, if every engine has that integer."""
    return f"{number:.0f}" if number.is_integer() and abs(number) < 2**31 else None


def _whole_or_exponent(number: float) -> str:
    return _whole(number) or _with_exponent(number)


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


def _nchar(code_point: int) -> str:
    """SQL Server's text is UTF-16, in which a rare character is two."""
    units = memoryview(chr(code_point).encode("utf-16", "surrogatepass")).cast("H")[1:]
    return "' + " + "".join(f"NCHAR({unit}) + " for unit in units) + "N'"


def _mysql_text(text: str) -> str | None:
    """sql_mode decides what a backslash, || and '' mean, and the connection which characters the
    bytes are. Text that either could change says its encoding, and if need be gives its bytes."""
    if not text or not text.isprintable() or "\\" in text or "{" in text:
        return f"_utf8mb4 X'{text.encode().hex().upper()}'"
    return None if text.isascii() else "_utf8mb4'" + text.replace("'", "''") + "'"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One engine. In a form, ``$x`` stands for the operand."""

    title: str

    # Names.
    quotes: tuple[str, str] = ('"', '"')
    quotes_whole_paths: bool = False  # Whether a dot between quotes still parts schema and table.
    ignores_case: bool = True
    folded_names: str = ""  # A pattern for the names that the engine stores in upper case.
    longest_name: int | None = None  # In bytes, for the names that we make up.
    cuts_names: bool = False  # Whether the engine takes a longer one, and cuts it.
    bad_name: str = ""  # A pattern that no name may hold, and the same in words.
    name_rule: str = ""
    # Takes a name from a text literal, in an engine that reads ${...} even between quotes.
    name_from_text: str | None = None

    # Literals.
    text: str = "'$x'"
    escapes: Mapping[str, str] = field(default_factory=lambda: {"'": "''"})
    character: Callable[[int], str] = "' || chr({}) || '".format  # A code point, inside a literal.
    unusual_text: Callable[[str], str | None] | None = None  # A whole literal, where those fail.
    unusual_label: str = "$x"  # The same as a class.
    true: str = "TRUE"
    false: str = "FALSE"
    finite: Callable[[float], str] = _whole_or_exponent  # A float64 that has another beside it.
    lone: Callable[[float], str] = _with_exponent  # One that has none to give it its type.
    has_long_numbers: bool = False  # Whether ``finite`` writes more digits than a number needs.
    reads_subnormals: bool = True
    infinities: tuple[str, str] | None = None  # Plus and minus, if the engine has them.
    null_number: str = "NULL"

    # Reading a column as predict would.
    read_number: str = "$x"
    without_nan: str = "$x"  # Makes NULL of it.
    nan_is_highest: bool = True  # Otherwise it fails every comparison.
    read_boolean: str = "$x"
    has_long_reads: bool = False  # Whether those are too long to repeat in each test.
    read_text: str  # Compares byte for byte, whatever the column's collation.
    text_end: str = ""  # What read_text adds, in an engine that ignores spaces at the end.
    # Whether read_text hides the type of a column that holds the text's values as booleans,
    # numbers or dates. Numerals are then compared with the column as it is, and ``numeral_check``
    # fails for other text that a collation takes for them.
    casts_to_text: bool = True
    numeral_check: str = ""
    is_boolean: str = ""  # Tests a column's type.

    # Operations.
    greatest: str = "GREATEST($x)"
    greatest_item: str = "$x"
    exp: str = "exp($x)"
    log: str = "ln($x)"
    floor: str = "floor($x)"  # Of a number from 0 up.
    sigmoid: str = "1 / (1 + exp(-$x))"
    negation: str = "($x) IS NOT $true"  # Passes where $x is false or NULL.
    either: str = "CASE $test WHEN $true THEN $passed WHEN $false THEN $failed END"

    # The query.
    layout: Literal["row", "lateral", "json", "apply", "json_table", "exclude"] = "row"
    row: str = "$x"  # The table's row as one value.
    fence: str | None = None  # Keeps a stage's expressions from being copied into each use.
    long_sum: str | None = None  # Adds a list of $terms to $start, where a chain of + would fail.

    # Lines for the opening comment.
    advice_on_numbers: str = ""
    advice_on_text: str = ""
    advice_on_names: str = ""
    advice_when_large: str = ""

    # Limits.
    nesting: int = 20  # Of a tree's CASEs.
    bare_nesting: int | None = None  # The same where the output stage is written round them.
    most_terms: int | None = 100  # Trees in one sum.
    most_batches: float = math.inf  # Such sums, one after the other.
    most_columns: float = math.inf  # Inputs and scores together.
    most_classes: float = math.inf  # Arguments of a function.
    most_bytes: int | None = None
    most_operands: int | None = None  # Names and constants.
    longest_text: int | None = None  # In UTF-16's units.


def _loose_read(number: str, word: str, infinity: str | None = None) -> str:
    """Reads a column that may be text as predict would, where the engine would read any word as 0.

    It is one flat CASE, as a nested one would take SQLite's parser stack from the tree.

    Args:
        number: The WHEN clause for a number, or for text that spells one.
        word: The column as text that can be compared with words in lower case.
        infinity: What the words for infinity are read as. Without it they are missing.
    """
    whens = [f"WHEN {word} = '{text}' THEN {value:d}" for text, value in BOOLEANS.items()]
    if infinity:
        whens.append(f"WHEN {word} IN ('inf', '+inf', 'infinity', '+infinity') THEN {infinity}")
        whens.append(f"WHEN {word} IN ('-inf', '-infinity') THEN -{infinity}")
    return "\n  ".join(["CASE", number, *whens]) + "\nEND"


_sqlite_read = partial(
    _loose_read, "WHEN CAST($x AS NUMERIC) = $x THEN CAST($x AS REAL)", "trim($x) COLLATE NOCASE"
)
# A numeric column has the character set "binary", so only text meets the pattern.
_mysql_read = partial(
    _loose_read,
    "WHEN CHARSET($x) = 'binary' OR CONVERT($x USING utf8mb4)\n"
    "    REGEXP '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[[:space:]]*$$'\n"
    "    THEN CAST($x AS DOUBLE)",
    "lower(trim($x))",
)

# Where exp fails instead of giving infinity.
_CAPPED_SIGMOID = "1 / (1 + exp(LEAST(-$x, 708)))"
_BACKSLASHES = {"'": "\\'", "\\": "\\\\"}

_SPARK = Dialect(
    title="Spark",
    quotes=("`", "`"),
    name_from_text="IDENTIFIER($x)",
    escapes=_BACKSLASHES,
    character=_unicode_escape,
    infinities=("double('Infinity')", "double('-Infinity')"),
    read_number="CAST($x AS DOUBLE)",
    without_nan="nanvl($x, NULL)",
    read_text="CAST($x AS STRING)",  # This drops a collation, and Spark 3 has no COLLATE.
    numeral_check="CAST($x AS STRING) NOT LIKE '% '",
    is_boolean="typeof($x) = 'boolean'",
    row="struct($x.*) AS $x",
    # Spark would merge stages into one sum too long for its stack.
    long_sum="aggregate(array(\n  $terms\n), $start, (total, term) -> total + term)",
    most_terms=None,
)

DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        quotes=("`", "`"),  # Between double quotes, an absent column would be taken for text.
        character="' || char({}) || '".format,
        true="1",
        false="0",
        finite=_in_full,
        lone=_in_full,
        has_long_numbers=True,
        infinities=("9e999", "-9e999"),
        read_number=_sqlite_read(infinity="9e999"),
        read_boolean=_sqlite_read(),
        has_long_reads=True,
        read_text="$x COLLATE BINARY",
        casts_to_text=False,
        greatest="max($x)",
        floor="CAST($x AS INTEGER)",
        layout="json",
        fence="LIMIT 1 OFFSET 0",
        advice_on_numbers="Numbers that a CSV import left as text are read as numbers.",
        nesting=10,
        most_terms=400,
        most_columns=2000,
        most_classes=127,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        infinities=("'Infinity'::DOUBLE", "'-Infinity'::DOUBLE"),
        read_number="CAST($x AS DOUBLE)",
        without_nan="NULLIF($x, 'NaN')",
        read_text='CAST($x AS VARCHAR) COLLATE "binary"',
        is_boolean="typeof($x) = 'BOOLEAN'",
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        ignores_case=False,
        longest_name=63,
        cuts_names=True,
        # A setting of the server decides whether a backslash escapes.
        escapes={"'": "''", "\\": "' || chr(92) || '"},
        finite=_without_point,
        lone=lambda number: f"{_without_point(number)}::float8",
        infinities=("'Infinity'::float8", "'-Infinity'::float8"),
        read_number="$x::float8",
        without_nan="NULLIF($x, 'NaN')",
        read_text='$x::text COLLATE "C"',  # The cast is for citext, which no collation changes.
        is_boolean="pg_typeof($x) = 'boolean'::regtype",
        # Its exp fails where others give 0 or infinity.
        exp="exp(float8larger($x, -708))",
        sigmoid="1 / (1 + exp(float8larger(float8smaller(-$x, 708), -708)))",
        layout="lateral",
        fence="OFFSET 0",
        advice_when_large=(
            "Run SET jit = off first, or PostgreSQL may spend longer compiling this than "
            "running it."
        ),
        most_terms=400,
        most_columns=1600,
    ),
    "mysql": Dialect(
        title="MySQL or MariaDB",
        quotes=("`", "`"),
        longest_name=64,
        bad_name=r".{65}|[ \t-\r]\Z|[\U00010000-\U0010ffff]",
        name_rule="at most 64 characters, no emoji and no space at its end",
        unusual_text=_mysql_text,
        # Or its collation would clash with that of the other labels, which is the connection's.
        unusual_label="$x COLLATE utf8mb4_bin",
        read_number=_mysql_read(infinity=_with_exponent(sys.float_info.max)),
        read_boolean=_mysql_read(),
        has_long_reads=True,
        read_text="CAST(CONVERT($x USING utf8mb4) AS BINARY)",
        numeral_check="CONVERT($x USING utf8mb4) NOT REGEXP '[^ -~]| $$'",
        floor="CAST(floor($x) AS DOUBLE)",  # Or a quotient of it would have four decimals.
        sigmoid=_CAPPED_SIGMOID,
        layout="json_table",
        advice_on_numbers="Numbers held as text are read as numbers, and other text as missing.",
        advice_on_text="Text is compared as bytes, so that case, accents and spaces count.",
        most_terms=200,
        most_batches=56,  # A query joins 61 tables: the user's, these, and four more stages.
        most_columns=4096,
        most_bytes=2**30,
    ),
    "sqlserver": Dialect(
        title="SQL Server",
        quotes=("[", "]"),
        longest_name=128,
        bad_name=r".{129}|\\\r?\n",  # A backslash would join the two lines.
        name_rule="at most 128 characters, and no backslash before a line break",
        text="N'$x'",
        escapes={"'": "''", "$(": "$" + _nchar(ord("("))},  # sqlcmd reads $( even in strings.
        character=_nchar,
        true="1",
        false="0",
        finite=_with_exponent,
        reads_subnormals=False,
        # It would read empty text as 0. Other text that is no number is an error.
        read_number="IIF(LEN($x) > 0, CAST($x AS DOUBLE PRECISION), NULL)",
        read_boolean="IIF(LEN($x) > 0, $x, NULL)",
        has_long_reads=True,
        # Adding Unicode text first keeps COLLATE from converting a varchar to another code page.
        read_text="($x + N'|') COLLATE Latin1_General_BIN2",
        text_end="|",
        casts_to_text=False,
        greatest="(SELECT MAX(score) FROM (VALUES $x) AS scores (score))",  # GREATEST is from 2022.
        greatest_item="($x)",
        log="LOG($x)",
        sigmoid="1 / (1 + exp(IIF($x < -708, 708, -$x)))",
        negation="IIF($x, 1, 0) = 0",
        either="CASE WHEN $test THEN $passed WHEN NOT ($test) THEN $failed END",
        layout="apply",
        advice_on_numbers="Numbers held as text are read as numbers, and empty text as missing.",
        advice_on_text="Text is compared exactly. The | after it makes spaces at its end count.",
        # Of its 10 levels, a negation and a tied vote may each take one. A bare expression also
        # reads each column where it is tested, which takes up to two. In an ensemble's, the output
        # stage takes two more.
        nesting=7,
        bare_nesting=4,
        most_terms=200,
        most_columns=4096,
        most_operands=65_535,
        longest_text=4000,
    ),
    "snowflake": Dialect(
        title="Snowflake",
        folded_names=r"[A-Za-z_][A-Za-z0-9_$]*",
        longest_name=255,
        bad_name=r".{256}",
        name_rule="at most 255 characters",
        escapes={"'": "''", "\\": "\\\\"},
        # Even with an exponent, a number is a decimal, of at most 37 places.
        finite=lambda number: _whole(number) or f"'{number!r}'::FLOAT",
        lone=lambda number: f"{_whole(number) or repr(repr(number))}::FLOAT",
        infinities=("'inf'::FLOAT", "'-inf'::FLOAT"),
        read_number="$x::FLOAT",
        without_nan="NULLIF($x, 'NaN'::FLOAT)",
        read_text="COLLATE($x::VARCHAR, 'utf8')",
        is_boolean="IS_BOOLEAN($x::VARIANT)",
        sigmoid=_CAPPED_SIGMOID,
        negation="NOT COALESCE($x, FALSE)",
        layout="exclude",
        advice_on_names="Plain names are in upper case, as Snowflake stores them unless quoted.",
    ),
    "bigquery": Dialect(
        title="BigQuery",
        quotes=("`", "`"),
        quotes_whole_paths=True,
        longest_name=300,
        bad_name=r'.{301}|[!"$()*,./;?@[\\\]^`{}~\x00-\x1f]',
        name_rule='at most 300 characters, no line break and none of !"$()*,./;?@[\\]^`{}~',
        escapes=_BACKSLASHES,
        character=_unicode_escape,
        finite=lambda number: _whole(number) or repr(number),
        lone=repr,
        infinities=("CAST('inf' AS FLOAT64)", "CAST('-inf' AS FLOAT64)"),
        null_number="CAST(NULL AS FLOAT64)",  # An operator takes no bare NULL.
        read_number="CAST($x AS FLOAT64)",  # Beside a NUMERIC, the threshold would be rounded.
        without_nan="IF(IS_NAN($x), NULL, $x)",
        nan_is_highest=False,
        read_text="COLLATE($x, '')",
        casts_to_text=False,
        sigmoid=_CAPPED_SIGMOID,
        most_columns=10_000,
        most_bytes=1_000_000,  # This leaves 48 KB of its megabyte for the opening comment.
    ),
    "spark": _SPARK,
    "databricks": replace(_SPARK, title="Databricks"),
}
