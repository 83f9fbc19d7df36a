"""CSV and its relatives -> a table of raw text."""

import csv
import io
import sys

import chardet
import pandas as pd

from treespec.errors import DataError
from treespec.files import PathLike, read_bytes
from treespec.tables.options import ReadOptions
from treespec.tables.table import Table

_SEPARATORS = ",;\t|"


def read_delimited(path: PathLike, options: ReadOptions) -> Table:
    content = sys.stdin.buffer.read() if str(path) == "-" else read_bytes(path)
    try:
        text = content.decode(options.encoding or chardet.detect(content)["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not text: {error.reason}. Save it as UTF-8 CSV.") from None
    header = text.lstrip().partition("\n")[0]
    if not header:
        raise DataError(f"{path} is empty. It needs a header line and at least one row.")
    try:
        separator = max(_SEPARATORS, key=lambda s: len(next(csv.reader([header], delimiter=s))))
        separator = options.separator or separator
        cells = pd.read_csv(
            io.StringIO(text), sep=separator, header=None, dtype=object, na_filter=False
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise DataError(
            f"{path} is not a table: {str(error).split('C error: ')[-1].strip()}. "
            "Give every row the header's number of cells."
        ) from None
    frame = cells.iloc[1:].set_axis([name.strip() for name in cells.iloc[0]], axis="columns")
    if options.header is False:
        frame = cells.add_prefix("x")
    return Table(frame.reset_index(drop=True), str(path), True, options.missing_words)
