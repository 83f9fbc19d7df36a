"""What a user should hear of the rows that a model was given."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from treespec.errors import brief, suggest
from treespec.model import Feature, Model
from treespec.tables import Table, read_column

_MOST_NAMED, _MOST_REMEMBERED = 3, 1000


class Oddities:
    """Counts unseen values and rows without a prediction over any number of tables, in bounded
    memory."""

    def __init__(self, model: Model) -> None:
        self._categories = [feature for feature in model.used_features if feature.has_unlisted]
        self._n_rows = self._n_undecided = self._first_undecided = 0
        self._n_unseen: Counter[Feature] = Counter()
        self._unseen: dict[Feature, Counter[str]] = defaultdict(Counter)

    def note(self, table: Table, is_undecided: NDArray[np.bool_]) -> None:
        if is_undecided.any() and not self._n_undecided:
            self._first_undecided = self._n_rows + int(is_undecided.argmax()) + 1
        self._n_undecided += int(is_undecided.sum())
        self._n_rows += len(table)
        for feature in self._categories:
            is_unseen = read_column(table, feature) == len(feature.values)
            if is_unseen.any():
                self._n_unseen[feature] += int(is_unseen.sum())
                seen = self._unseen[feature]
                seen.update(str(cell).strip() for cell in table.spelled(feature.name)[is_unseen])
                self._unseen[feature] = Counter(dict(seen.most_common(_MOST_REMEMBERED)))

    def remarks(self) -> list[str]:
        remarks = [self._on_unseen(feature) for feature in self._n_unseen]
        if self._n_undecided:
            remarks.append(
                f"No prediction for {self._n_undecided:,} of {self._n_rows:,} rows, first row "
                f"{self._first_undecided:,}: the model has no branch for a missing or unseen value "
                "in them. --explain shows which."
            )
        return remarks

    def _on_unseen(self, feature: Feature) -> str:
        values = [value for value, _ in self._unseen[feature].most_common()]
        named = []
        for value in values[:_MOST_NAMED]:
            hint = suggest(value, feature.values)
            named.append(brief(value) + (f" (d{hint[1:]})" if hint.endswith("?") else ""))
        return (
            f"Column {brief(feature.name)} has values that the model does not list, in "
            f"{self._n_unseen[feature]:,} of {self._n_rows:,} rows: {', '.join(named)}"
            f"{' and others' if len(values) > _MOST_NAMED else ''}."
        )
