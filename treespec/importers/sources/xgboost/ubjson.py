"""Universal Binary JSON, as far as XGBoost writes it.

XGBoost's own loader would do, but needs the library, trusts the lengths in a damaged file, and
hides which release wrote the file.
"""

import struct
from typing import Any

from treespec.importers.errors import damaged

_NUMBERS = {b"i": ">b", b"U": ">B", b"I": ">h", b"l": ">i", b"L": ">q", b"d": ">f", b"D": ">d"}
_CONSTANTS = {b"T": True, b"F": False, b"Z": None}


def loads(content: bytes) -> Any:
    """What ``json.loads`` gives for the same model as JSON. Raises SourceError if it is damaged."""
    reader = _Reader(content)
    document = reader.value()
    if content[reader.position :].strip():
        raise damaged("more follows the end of the model")
    return document


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.position = content, 0

    def value(self) -> Any:
        marker = self._take(1)
        if marker in _NUMBERS:
            return self._numbers(marker, 1)[0]
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return self._text()
        if marker == b"[":
            return self._array()
        if marker != b"{":
            raise damaged(f"byte {self.position} starts no value")
        members = {}
        while not self._skip(b"}"):
            key = self._text()
            members[key] = self.value()
        return members

    def _array(self) -> list[Any]:
        item_type = self._take(1) if self._skip(b"$") else None
        if not self._skip(b"#"):
            raise damaged(f"the array at byte {self.position} has no length")
        length = self._length()
        if item_type is None:
            return [self.value() for _ in range(length)]
        return self._numbers(item_type, length)

    def _numbers(self, marker: bytes, count: int) -> list[Any]:
        import numpy as np

        dtype = np.dtype(_NUMBERS[marker])
        numbers = np.frombuffer(self._take(count * dtype.itemsize), dtype)
        if marker == b"d":
            # JSON holds a float32 by its shortest name, and both formats must give one spec.
            return list(map(float, numbers.astype(np.float32).astype(str).tolist()))
        return list(numbers.tolist())

    def _text(self) -> str:
        return self._take(self._length()).decode()

    def _length(self) -> int:
        layout = _NUMBERS[self._take(1)]
        return int(struct.unpack(layout, self._take(struct.calcsize(layout)))[0])

    def _skip(self, marker: bytes) -> bool:
        is_next = self.content.startswith(marker, self.position)
        self.position += is_next
        return is_next

    def _take(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        if not start <= self.position <= len(self.content):
            raise damaged("the file is cut short")
        return self.content[start : self.position]
