"""What each row of a decision table gives: its class or number, its note and its counts."""

from typing import Any, NamedTuple

from treespec.errors import (
    DataError,
    ModelError,
    OptionError,
    SpecError,
    brief,
    check_choice,
    suggest,
)
from treespec.importers.sources.decision_table.layout import Layout, keys_in
from treespec.importers.sources.decision_table.numbers import Numbers
from treespec.importers.sources.decision_table.syntax import (
    ANYTHING,
    CellError,
    Word,
    cell_text,
    whole_word,
)
from treespec.importers.sources.decision_table.values import (
    Values,
    declared_feature,
    implied_values,
)
from treespec.model import ClassLeaf, Leaf, NoPrediction, Value, ValueLeaf
from treespec.model.outputs import Outputs
from treespec.rule_lists.table_format import NO_PREDICTION, class_key, conditions_id, label_id
from treespec.tables.grid import GridRow

_TASKS = ("classification", "regression")
_TARGET_KEYS = ("type", "values", "training", "note", "named")
_TRAINING_KEYS = frozenset({"counts", "proba", "rows", "weight", "mean", "id"})
_NOT_AS_WRITTEN = "is not as treespec wrote it. Clear the cell."


class Outcome(NamedTuple):
    """What one row gives.

    Attributes:
        leaf: For any part of the row's inputs. It has no counts, since a part's are not known.
        counted: For just all of those inputs, if the row has counts that still hold.
        number: The row's, if it has such counts. It keeps two such rows from sharing a leaf.
    """

    leaf: Leaf
    counted: Leaf | None = None
    number: int | None = None


class Target:
    """The target column's ``classes``, which are None in a regression, and its ``keys``."""

    def __init__(
        self, layout: Layout, words: list[Word], numbers: Numbers, task: str | None
    ) -> None:
        self._layout, self._numbers, self._position = layout, numbers, layout.target.position
        self.keys = keys = layout.target.declared
        named = [(row, w) for row, w in zip(layout.rows, words, strict=True) if _predicts(w)]
        for row, word in named:
            if not word.is_quoted and word.text in ANYTHING:
                raise DataError(
                    f"{layout.place(row, self._position)}: this row decides nothing. Fill it in, "
                    f"write '{NO_PREDICTION}', or delete the row."
                )
        with layout.at(layout.types or layout.header, self._position):
            _check_keys(keys)
        self.classes: tuple[Value, ...] | None = None
        if self._task(task, named) == "classification":
            values, spelling = keys.get("values"), dict[str, str]()
            if values is None:
                values, spelling = implied_values(layout, layout.target, named, numbers)
            with layout.at(layout.types or layout.header, self._position):
                feature = declared_feature(
                    layout.target.name, {"type": "category", "values": values}
                )
            self.classes, self._values = feature.values, Values(feature, numbers, spelling)
        self._outputs = Outputs(self.classes, None, False)

    def outcome(self, row: GridRow, word: Word) -> Outcome:
        layout = self._layout
        note = (whole_word(row.cells[layout.note.position]).text or None) if layout.note else None
        with layout.at(row, self._position):
            leaf = self._outputs.checked(self._leaf(word)._replace(note=note))
        if layout.training is None or not (text := cell_text(row.cells[layout.training.position])):
            return Outcome(leaf)
        with layout.at(row, layout.training.position):
            try:
                return self._with_statistics(leaf, keys_in(text), row)
            except (TypeError, AttributeError, SpecError, ModelError):
                raise CellError(_NOT_AS_WRITTEN) from None

    def _leaf(self, word: Word) -> Leaf:
        if not _predicts(word):
            return NoPrediction()
        if self.classes is not None:
            return ClassLeaf(self.classes[self._values.code(word)])
        if (number := self._numbers.read(word)) is None:
            raise CellError("is not a number, which a regression needs. Correct it.")
        return ValueLeaf(float(number))

    def _with_statistics(self, leaf: Leaf, keys: dict[str, Any], row: GridRow) -> Outcome:
        """Counts hold as long as the row's conditions stand. A row with other conditions keeps
        its probabilities, unless its class has changed too."""
        if "id" not in keys or not _TRAINING_KEYS.issuperset(keys):
            raise CellError(_NOT_AS_WRITTEN)
        tests = ((c.name, cell_text(row.cells[c.position])) for c in self._layout.features)
        stated = str(keys["id"])
        is_same = stated.startswith(conditions_id(t for t in tests if t[1] not in ANYTHING))
        counted = leaf._replace(rows=keys.get("rows"), weight=keys.get("weight"))
        if isinstance(counted, ValueLeaf):
            counted = counted._replace(mean=keys.get("mean"))
        elif isinstance(counted, ClassLeaf) and self.classes:
            names = list(map(class_key, self.classes))
            stored = {key: keys[key] for key in ("counts", "proba") if key in keys}
            if not all(name in names for own in stored.values() for name in own):
                return Outcome(leaf)  # A class has been renamed or removed.
            by_class = {k: tuple(own.get(name, 0) for name in names) for k, own in stored.items()}
            counted = counted._replace(counts=by_class.get("counts"), proba=by_class.get("proba"))
            self._outputs.checked(counted)
            if stored and stated.endswith(label_id(counted.predict)):
                leaf = ClassLeaf(counted.predict, None, counted.probabilities(self.classes))
                leaf = leaf._replace(note=counted.note)
        return (
            Outcome(leaf, self._outputs.checked(counted), row.number) if is_same else Outcome(leaf)
        )

    def _task(self, given: str | None, named: list[tuple[GridRow, Word]]) -> str:
        stated = self.keys.get("type")
        if given is not None:
            check_choice("task", given, _TASKS)
            if stated not in (None, given):
                raise OptionError(f"the row of types says {stated}. Leave out --task (task=).")
        if given or stated:
            return str(given or stated)
        layout, numbers = self._layout, self._numbers
        are_numbers = [numbers.is_number(word) for _, word in named]
        if not named:
            raise DataError(f"no row of {layout.grid.source} predicts anything. Give one a class.")
        if not any(are_numbers):
            return "classification"
        if not all(are_numbers):
            row, word = named[are_numbers.index(False)]
            raise DataError(
                f"{layout.place(row, self._position)}: {brief(word.text)} is text, and other rows "
                "have numbers. Correct it, or if all are classes, give --task classification (in "
                "Python, task=)."
            )
        for row, word in named:
            with layout.at(row, self._position):
                if not float(numbers.read(word) or 0).is_integer():
                    return "regression"
        row, word = named[0]
        raise DataError(
            f"{layout.place(row, self._position)}: {brief(word.text)} and the other whole numbers "
            "here may be classes or amounts. Say which, with --task classification or --task "
            "regression (in Python, task=)."
        )


def _predicts(word: Word) -> bool:
    return word.is_quoted or word.text.lower() != NO_PREDICTION


def _check_keys(keys: dict[str, Any]) -> None:
    for key in keys:
        if key not in _TARGET_KEYS:
            raise ModelError(f"unknown key {brief(key)}. {suggest(key, _TARGET_KEYS)}")
    if keys and keys["type"] not in _TASKS:
        raise ModelError("the target's type is classification or regression.")
    if not isinstance(keys.get("training", {}), dict) or not isinstance(keys.get("note", ""), str):
        raise ModelError("training must be in braces, and the note must be text.")
