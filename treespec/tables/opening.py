"""A path -> an open table file of the right kind, told by its first bytes."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import IO, Any

from treespec.errors import DataError, OptionError
from treespec.files import PathLike, unreadable
from treespec.tables.arff import arff_file, is_arff
from treespec.tables.arrow import ParquetFile
from treespec.tables.decoding import decoded
from treespec.tables.delimited import DelimitedFile
from treespec.tables.excel import ExcelFile
from treespec.tables.options import ReadOptions
from treespec.tables.row_file import RowFile

_PARQUET, ZIP = b"PAR1\x15", b"PK\x03\x04"
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](?:1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"%PDF-": "a PDF",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"ARROW1": "a Feather file",
    b"SQLite format": "a database",
}


@dataclass(frozen=True)
class OpenTable:
    """``is_csv`` says that the rows' text is the user's own, not made from typed cells.
    ``progress`` gives the bytes read and the bytes in all, or None for a pipe."""

    file: RowFile | ParquetFile
    source: str
    is_csv: bool
    progress: Callable[[], tuple[int, int] | None]


@contextmanager
def open_table(
    path: PathLike, options: ReadOptions, expected: Sequence[str] = ()
) -> Iterator[OpenTable]:
    """Open a file, or stdin for ``-``. ``expected`` names the columns that a model will ask for."""
    with ExitStack() as stack:
        source = "stdin" if str(path) == "-" else str(path)
        try:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise unreadable(path, error) from None
        size = os.path.getsize(path) if source != "stdin" and raw.seekable() else 0
        stream = io.BufferedReader(_Guarded(raw, source))
        is_packed = False
        for compression, (pattern, unpack) in _COMPRESSIONS.items():
            if is_packed := bool(re.match(pattern, stream.peek())):
                stream = io.BufferedReader(_Guarded(unpack(stream), source, compression))
                break
        start = stream.peek()
        check_kind(start, source, options)
        file: RowFile | ParquetFile
        if is_csv := not start.startswith((_PARQUET, ZIP)):
            blocks = decoded(stream, source, options)
            head = next(blocks)
            text_file = arff_file if is_arff(head) else DelimitedFile
            file = text_file(chain([head], blocks), source, options, expected)
            if size:
                silent = replace(options, tell=lambda _: None)
                file.reopen = partial(open_table, path, silent, expected)
        else:
            # Both formats have their table of contents at the end.
            seekable = raw if size and not is_packed else io.BytesIO(stream.read())
            typed_file = ParquetFile if start.startswith(_PARQUET) else ExcelFile
            file = typed_file(seekable, source, options, expected)
        yield OpenTable(file, source, is_csv, lambda: (raw.tell(), size) if size else None)


def check_kind(start: bytes, source: str, options: ReadOptions) -> None:
    """Refuse, by its first bytes, a file that cannot be read, or not with these options."""
    for signature, kind in _OTHER_KINDS.items():
        if start.startswith(signature):
            raise DataError(f"{source} is {kind}. Save the table as CSV, Parquet or .xlsx.")
    if start.startswith(ZIP) and b"mimetypeapplication/vnd.oasis.opendocument" in start[:100]:
        raise DataError(f"{source} is an OpenDocument file. Save it as .xlsx or CSV.")
    if options.sheet is not None and not start.startswith(ZIP):
        raise OptionError(f"{source} is not an Excel workbook, so it has no sheet to choose.")


class _Guarded(io.RawIOBase):
    """Makes a failure to read the input known as that, wherever the reading is done."""

    def __init__(self, stream: IO[bytes], source: str, compression: str | None = None) -> None:
        self._stream: Any = stream
        self._source, self._compression, self._has_started = source, compression, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # The first read is whole, to show the signature. Later ones come back with what there is,
        # or Ctrl-C could go unheard while a pipe stalls.
        read = self._stream.readinto1 if self._has_started else self._stream.readinto
        self._has_started = True
        try:
            return int(read(buffer))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and self._compression is None:
                raise unreadable(self._source, error) from None
            raise DataError(
                f"{self._source} is a damaged or incomplete {self._compression} file ({error}). "
                "Fetch it again."
            ) from None
