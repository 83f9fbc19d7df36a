"""Bytes -> text, a block at a time."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from treespec.errors import DataError, brief
from treespec.tables.options import ReadOptions, option

BLOCK_BYTES = 1 << 21
# A table has too few words to tell Windows-1252 from its Latin neighbours, or from Big5.
_GUESSED = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-32",
    "cp1252",
    "cp1251",
    "gb18030",
    "cp932",
    "cp949",
]
ENCODING_REMEDY = f"Save the table as UTF-8 CSV, or name its encoding with {option('encoding')}."


def decoded(stream: IO[bytes], source: str, options: ReadOptions) -> Iterator[str]:
    """The stream's text. The encoding is chosen at the first line that is not plain ASCII."""
    encoding, decoder, line = options.encoding, None, 1
    blocks = iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES), b"")
    for block in chain(blocks, [b""]):
        if is_guess := encoding is None and not block.isascii():
            encoding = _guess(block, source)
        if encoding is not None:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode()
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            raise DataError(
                f"{source}, line {line}: this is not {encoding} text. {ENCODING_REMEDY}"
            ) from None
        if is_guess and encoding and not encoding.lower().startswith("utf-8"):
            options.tell(_remark(source, encoding, text))
        yield text if line > 1 else text.removeprefix("\ufeff")
        line += text.count("\n")


def _guess(block: bytes, source: str) -> str:
    import chardet

    lines = block.splitlines(keepends=True)
    sample = b"".join(lines[next(at for at, line in enumerate(lines) if not line.isascii()) :])
    encoding = chardet.detect(sample, include_encodings=_GUESSED)["encoding"]
    if encoding is None:
        raise DataError(f"{source} is not text in any usual encoding. {ENCODING_REMEDY}")
    return encoding


def _remark(source: str, encoding: str, text: str) -> str:
    if encoding.lower().startswith("utf"):
        return f"Read {source} as {encoding}."
    cells = dict.fromkeys(re.split('[,;\t\r\n"]+', text))
    examples = [brief(cell) for cell in cells if not cell.isascii()][:3]
    return (
        f"Read {source} as {encoding}, which gives {', '.join(examples)}. "
        f"If that is garbled, name the encoding with {option('encoding')}."
    )
