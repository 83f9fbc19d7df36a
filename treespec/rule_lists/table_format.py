"""What the writer and the reader of decision tables agree on."""

import zlib
from collections.abc import Iterable

from treespec.model import Value
from treespec.model.spelling import value_text

MAX_ROWS = 20_000
NO_PREDICTION = "no prediction"

# Names of columns that are not features, unless they are in quotes or have a type.
TRAINING = "training"
NOTE_NAMES = ("note", "notes")
ROW_LABELS = ("#", "rule")
REFUSED_NAMES = ("annotation", "comment", "comments", "description", "reason", "remark", "remarks")


def class_key(label: Value) -> str:
    return label if isinstance(label, str) else value_text(label)


def conditions_id(tests: Iterable[tuple[str, str]]) -> str:
    """A checksum of a row's features and their cells, which shows that its counts still hold.
    Spreadsheets may change the case of true, and add an apostrophe."""
    cells = sorted((name, text.lstrip("'").lower()) for name, text in tests)
    return f"r{zlib.crc32(ascii(cells).encode()) >> 8:06x}"


def label_id(label: Value | None) -> str:
    """A checksum of a row's class, which follows that of its conditions."""
    return f"{zlib.crc32(ascii(label).encode()) >> 20:03x}"
