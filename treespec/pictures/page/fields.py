"""The form's fields: one for each feature that the model uses."""

from typing import Any

from treespec.model import Feature, Model
from treespec.model.floats import number_text
from treespec.model.spelling import name_text, value_text
from treespec.pictures.content import note_text
from treespec.tables.typed_row import TypedRow
from treespec.text.phrases import label_text

_ANOTHER = "(another value)"


def fields_of(model: Model) -> list[dict[str, Any]]:
    """A category's ``choices`` are in the order of its codes, and end with any unlisted value.
    Each has a key, which stands for it in the page's address, and a label."""
    return [
        {
            "name": feature.name,
            "label": label_text(feature.name),
            "spelled": name_text(feature.name),
            "note": note_text(feature.note),
            "choices": _choices(feature) if feature.is_category else None,
            "listed": len(feature.values),
            "missingSpan": feature.missing_span and [*map(_script_number, feature.missing_span)],
        }
        for feature in model.used_features
    ]


def given_answers(
    model: Model, fields: list[dict[str, Any]], row: TypedRow | None
) -> list[tuple[str, str]]:
    """The row as the page's address would hold it: names, each with a text."""
    given = {} if row is None else row.given()
    answers = []
    for feature, field in zip(model.used_features, fields, strict=True):
        if feature.name in given:
            value = given[feature.name]
            if value is None:
                text = ""
            elif feature.is_category:
                text = field["choices"][feature.codes.get(value, -1)][0]
            else:
                text = number_text(float(value))
            answers.append((feature.name, text))
    return answers


def _script_number(number: float) -> float | str:
    """JSON has no infinity, but JavaScript's ``Number`` reads its name."""
    return {float("inf"): "Infinity", float("-inf"): "-Infinity"}.get(number, number)


def _choices(feature: Feature) -> list[tuple[str, str]]:
    choices = [(value_text(value), label_text(value)) for value in feature.values]
    if feature.has_unlisted:
        key, taken = _ANOTHER, dict(choices)
        while key in taken:
            key = f"({key})"
        choices.append((key, key))
    return choices
