"""A path -> an open table file of the right kind, told by its first bytes."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

from treespec.errors import DataError, OptionError
from treespec.files import PathLike, unreadable
from treespec.tables.arrow import ParquetFile
from treespec.tables.decoding import decoded
from treespec.tables.delimited import DelimitedFile
from treespec.tables.excel import sheet_as_csv
from treespec.tables.options import ReadOptions

_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04"
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"%PDF-": "a PDF",
    b"\xfd7zXZ": "packed with xz",
    b"BZh91AY": "packed with bzip2",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"ARROW1": "a Feather file",
    b"SQLite format": "a database",
}


@dataclass(frozen=True)
class OpenTable:
    """``is_csv`` says that the rows' text is the user's own, not made from typed cells.
    ``progress`` gives the bytes read and the bytes in all, or None for a pipe."""

    file: DelimitedFile | ParquetFile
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
        if is_packed := stream.peek().startswith(_GZIP):
            stream = io.BufferedReader(_Guarded(gzip.GzipFile(fileobj=stream), source))
        start = stream.peek()
        for signature, kind in _OTHER_KINDS.items():
            if start.startswith(signature):
                raise DataError(f"{source} is {kind}. Save the table as CSV, Parquet or .xlsx.")
        if options.sheet is not None and not start.startswith(_ZIP):
            raise OptionError(f"{source} is not an Excel workbook, so it has no sheet to choose.")
        file: DelimitedFile | ParquetFile
        if is_csv := not start.startswith((_PARQUET, _ZIP)):
            file = DelimitedFile(decoded(stream, source, options), source, options, expected)
        else:
            # Both formats have their table of contents at the end.
            seekable = raw if size and not is_packed else io.BytesIO(stream.read())
            if start.startswith(_PARQUET):
                file = ParquetFile(seekable, source, options, expected)
            else:
                blocks = sheet_as_csv(seekable, source, options)
                file = DelimitedFile(blocks, source, replace(options, separator=","), expected)
        yield OpenTable(file, source, is_csv, lambda: (raw.tell(), size) if size else None)


class _Guarded(io.RawIOBase):
    """Makes a failure to read the input known as that, wherever the reading is done."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, source: str) -> None:
        self._stream: Any = stream
        self._source, self._has_started = source, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # The first read is whole, to show the signature. Later ones come back with what there is,
        # or Ctrl-C could go unheard while a pipe stalls.
        read = self._stream.readinto1 if self._has_started else self._stream.readinto
        self._has_started = True
        try:
            return int(read(buffer))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(
                f"{self._source} is a damaged or incomplete gzip file ({error}). Fetch it again."
            ) from None
        except OSError as error:
            raise unreadable(self._source, error) from None
