"""The phrases that rules, outlines and pictures share. Each is one line, with no line end."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from treespec.model import Model, ScoreLeaf, Value
from treespec.model.floats import number_text
from treespec.model.outcomes import Outcome
from treespec.model.spelling import name_text, quoted, value_text
from treespec.text.environment import fill
from treespec.text.numbers import count_text, percent_text, rounded_text

Key = TypeVar("Key", bound=Hashable)


class Phrases:
    """How one model's outcomes and statistics are put."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.target = "prediction" if model.target is None else label_text(model.target)

    def value(self, outcome: Outcome) -> str:
        if outcome is None:
            return "no prediction"
        if isinstance(outcome, tuple):
            pairs = zip(self._model.classes or (), outcome, strict=True)
            return ", ".join([f"{label_text(label)}: {number_text(n)}" for label, n in pairs])
        return label_text(outcome)

    def verdict(self, outcome: Outcome) -> str:
        """The outcome, after a word that says what it is."""
        model, value = self._model, self.value(outcome)
        if outcome is None:
            return value
        if model.outputs.leaf_type is ScoreLeaf:
            return f"score {value}"
        if model.combine and model.combine.method == "vote":
            return f"vote {value}"
        if model.combine and model.classes:
            return f"probabilities {value}"
        return f"{self.target} = {value}"

    def tree_title(self, number: int) -> str:
        trees = self._model.trees
        title, output = f"Tree {number} of {len(trees)}", trees[number - 1].output
        return title if output is None else f"{title}, for {label_text(output)}"

    def weighting(self) -> str:
        """What a reader must know of the leaves' figures, if anything."""
        if is_distilled(self._model) and self._model.classes:
            return "Percentages are the mean probabilities of the model that this tree follows."
        if len(set(self._model.class_weights or ())) < 2:
            return ""
        return (
            "Classes had weights in training, so a leaf may predict a class that few of its "
            "rows have."
        )

    def combining(self) -> str:
        """How an ensemble's trees make one prediction; empty for a single tree."""
        model = self._model
        if model.combine is None:
            return ""
        context: dict[str, Any] = {"label": label_text, "number": number_text, "say": self}
        return fill("text/combining.j2", model=model, combine=model.combine, **context).strip()


def is_distilled(model: Model) -> bool:
    """Whether the leaves hold another model's predictions for their rows, and not true outcomes."""
    return "fidelity" in model.training


def support_text(
    rows: float | None,
    right: float | None = None,
    is_weighted: bool = False,
    error: float | None = None,
    is_partial: bool = False,
) -> str:
    """The brackets after a node or rule, such as ``  (7 rows, 85.7% right)``, or nothing."""
    text = "" if rows is None else count_text(rows, "row")
    if is_partial and text:
        text = f"at least {text}"
    if right is not None:
        accuracy = percent_text(right) + (" of those right" if is_partial else " right")
        text = f"{text}, {accuracy}" if text else accuracy
        if is_weighted:
            text += ", weighted"
    if error is not None:
        text += f", mean error {rounded_text(error, 4)}"
    return f"  ({text})" if text else ""


def row_text(row: Mapping[str, Value | None]) -> str:
    """Such as "age = 17, income is missing"."""
    return ", ".join(
        f"{name_text(name)} {'is missing' if value is None else f'= {value_text(value)}'}"
        for name, value in row.items()
    )


def spell_each(spell: Callable[[Key], str], keys: Sequence[Key]) -> list[str]:
    """``spell`` for each key, called once for each distinct one. Large trees repeat themselves."""
    texts = {key: spell(key) for key in set(keys)}
    return [texts[key] for key in keys]


def label_text(label: Value) -> str:
    """A name or class that stands alone, and so needs quotes only if it could not be seen."""
    if not isinstance(label, str):
        return value_text(label)
    return label if label and label.isprintable() and label == label.strip() else quoted(label)
