"""What a user should hear of categories that are not spelled as the model lists them."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import brief, suggest
from treespec.model import Feature
from treespec.tables.cells import MISSING, tidy

logger = logging.getLogger("treespec")

_MOST_NAMED, _MOST_REMEMBERED = 3, 1000


class _ValueCounts:
    """How many rows had some values, and the commonest of those, in bounded memory."""

    def __init__(self) -> None:
        self.n_rows = 0
        self.counts: Counter[Any] = Counter()

    def add(self, counts: Counter[Any]) -> None:
        self.n_rows += counts.total()
        self.counts = Counter(dict((self.counts + counts).most_common(_MOST_REMEMBERED)))

    def commonest(self) -> list[Any]:
        return [value for value, _ in self.counts.most_common(_MOST_NAMED)]

    def summary(self, examples: list[str], n_all_rows: int) -> str:
        rest = " and others" if len(self.counts) > len(examples) else ""
        return f"in {self.n_rows:,} of {n_all_rows:,} rows: {', '.join(examples)}{rest}."


class DataWarnings:
    """Counts unlisted and respelled values while columns are read, by any number of threads."""

    def __init__(self) -> None:
        self._unlisted: dict[Feature, _ValueCounts] = defaultdict(_ValueCounts)
        self._respelled: dict[Feature, _ValueCounts] = defaultdict(_ValueCounts)
        self._lock = threading.Lock()

    def note(
        self, feature: Feature, cells: Sequence[Any], codes: Sequence[Any], indexes: NDArray[Any]
    ) -> None:
        """Take note of some rows of a category.

        Args:
            cells: The distinct cells of those rows.
            codes: For each of ``cells``, its position in the feature's values.
            indexes: For each row, its position in ``cells``, or -1.
        """
        suspect = [
            position
            for position, (cell, code) in enumerate(zip(cells, codes, strict=True))
            if code == len(feature.values) or _is_respelled(cell, code, feature)
        ]
        if not suspect:
            return
        n_rows = np.bincount(indexes.astype(np.intp) + 1, minlength=len(cells) + 1)[1:].tolist()
        unlisted: Counter[Any] = Counter()
        respelled: Counter[Any] = Counter()
        for position in suspect:
            text, code = str(cells[position]).strip(), codes[position]
            if code == len(feature.values):
                unlisted[text] += n_rows[position]
            else:
                respelled[text, feature.values[code]] += n_rows[position]
        with self._lock:
            for found, counts in ((self._unlisted, unlisted), (self._respelled, respelled)):
                if counts.total():
                    found[feature].add(counts)

    def messages(self, n_rows: int) -> list[str]:
        """One for each column and kind of warning, by the columns' names. ``n_rows`` were read."""
        found = []
        for feature, seen in self._unlisted.items():
            examples = [_with_hint(value, feature) for value in seen.commonest()]
            found.append(
                f"Column {brief(feature.name)} has values that the model does not list, "
                + seen.summary(examples, n_rows)
            )
        for feature, seen in self._respelled.items():
            examples = [f"{brief(text)} for {brief(value)}" for text, value in seen.commonest()]
            found.append(
                f"Column {brief(feature.name)} has values that differ from the model's in case or "
                f"spelling, {seen.summary(examples, n_rows)} They count as the model's here, but "
                "exported code will take them for unlisted values."
            )
        return sorted(found)

    def log(self, n_rows: int) -> None:
        for message in self.messages(n_rows):
            logger.warning(message)


def _is_respelled(cell: Any, code: int | None, feature: Feature) -> bool:
    if code is None or code == MISSING or not isinstance(cell, str) or feature.kind != "text":
        return False
    return cell != feature.values[code] and tidy(cell) != feature.values[code]


def _with_hint(value: str, feature: Feature) -> str:
    hint = suggest(value, feature.values)
    return brief(value) + (f" (d{hint[1:]})" if hint.endswith("?") else "")
