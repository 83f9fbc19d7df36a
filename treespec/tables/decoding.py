"""Bytes -> text, a block at a time."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from treespec.errors import DataError, brief
from treespec.tables.options import ReadOptions, option

BLOCK_BYTES = 1 << 21
_BETWEEN_CELLS = re.compile(rb'[,;\t\r\n"]+')
ENCODING_REMEDY = f"Save the table as UTF-8 CSV, or name its encoding with {option('encoding')}."


def decoded(stream: IO[bytes], source: str, options: ReadOptions) -> Iterator[str]:
    """The stream's text. The encoding is chosen at the first block that is not plain ASCII."""
    encoding, decoder, line = options.encoding, None, 1
    blocks = iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES), b"")
    for block in chain(blocks, [b""]):
        if encoding is None and not block.isascii():
            encoding = _guess(block, source, options)
        if encoding is not None:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode()
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            raise DataError(
                f"{source}, line {line}: this is not {encoding} text. {ENCODING_REMEDY}"
            ) from None
        yield text if line > 1 else text.removeprefix("\ufeff")
        line += text.count("\n")


def _guess(block: bytes, source: str, options: ReadOptions) -> str:
    import chardet

    # chardet judges prose, so it gets the table's words without its numbers and repeats.
    words = [cell for cell in dict.fromkeys(_BETWEEN_CELLS.split(block)) if not cell.isascii()]
    guess = chardet.detect(b"\n".join(words), encoding_era=chardet.EncodingEra.MODERN_WEB)
    if (encoding := guess["encoding"]) is None:
        raise DataError(f"{source} is not text in any usual encoding. {ENCODING_REMEDY}")
    if not encoding.lower().startswith("utf"):
        examples = ", ".join(brief(word.decode(encoding, "replace")) for word in words[:3])
        options.tell(
            f"Read {source} as {encoding}, which gives {examples}. "
            f"If that is garbled, name the encoding with {option('encoding')}."
        )
    elif not encoding.lower().startswith("utf-8"):
        options.tell(f"Read {source} as {encoding}.")
    return encoding
