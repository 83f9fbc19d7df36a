"""Bytes -> text, a block at a time."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from treespec.errors import DataError, brief
from treespec.tables.options import ReadOptions, option

BLOCK_BYTES = 1 << 21
_BETWEEN_CELLS = '[,;\t\r\n"]+'


def decoded(stream: IO[bytes], source: str, options: ReadOptions) -> Iterator[str]:
    """The stream's text. The encoding is chosen at the first block that is not plain ASCII."""
    encoding, decoder, line = options.encoding, None, 1
    while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
        if is_guess := encoding is None and (not block.isascii() or b"\0" in block[:4]):
            encoding = _guess(block)
        if encoding is not None:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(block, len(block) < BLOCK_BYTES) if decoder else block.decode()
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            raise DataError(
                f"{source}, line {line}: this is not {encoding} text. Save the table as UTF-8 "
                f"CSV, or name its encoding with {option('encoding')}."
            ) from None
        if is_guess and not str(encoding).lower().startswith("utf-8"):
            options.tell(_remark(source, str(encoding), text))
        yield text if line > 1 else text.removeprefix("\ufeff")
        line += text.count("\n")


def _guess(block: bytes) -> str:
    import chardet

    if b"\0" not in block[:100]:
        # Numbers and repeats, most of a table, would drown the few words that tell.
        cells = dict.fromkeys(re.split(_BETWEEN_CELLS.encode(), block.replace(b"\0", b"")))
        block = b"\n".join(cell for cell in cells if not cell.isascii())
    return chardet.detect(block, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"] or "utf-8"


def _remark(source: str, encoding: str, text: str) -> str:
    if encoding.lower().startswith("utf"):
        return f"Read {source} as {encoding}."
    cells = dict.fromkeys(re.split(_BETWEEN_CELLS, text))
    examples = [brief(cell) for cell in cells if not cell.isascii()][:3]
    return (
        f"Read {source} as {encoding}, which gives {', '.join(examples)}. "
        f"If that is garbled, name the encoding with {option('encoding')}."
    )
