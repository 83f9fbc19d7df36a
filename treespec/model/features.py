"""Features: the columns that a model reads."""

import math
import numbers
from collections import Counter
from collections.abc import Iterable
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from treespec.errors import ModelError, brief, suggest
from treespec.model.floats import INF, above, cut_at, written_threshold

Value: TypeAlias = str | int | float | bool
ValueKind: TypeAlias = Literal["text", "number", "boolean"]
FeatureType: TypeAlias = Literal["number", "float32", "category"]


def kind_of(value: Value) -> ValueKind:
    return "text" if isinstance(value, str) else "boolean" if isinstance(value, bool) else "number"


def check_text(text: object, what: str) -> None:
    if not isinstance(text, str):
        raise ModelError(f"{what} must be text, not {brief(text)}.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ModelError(
            f"{what} {brief(text)} is not valid Unicode. Read its source in the right encoding."
        ) from None


def plain_value(value: object) -> Value:
    """A category value or class label as a built-in type; whole numbers become ints."""
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, str):
        check_text(value, "the value")
        return str(value)
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    raise ModelError(
        f"{brief(value)} cannot be a category or a class. Use text, a finite number or a boolean."
    )


def plain_values(values: Iterable[object], what: str) -> tuple[Value, ...]:
    """Check a list of category values or class labels: one kind, and none twice."""
    plain = tuple(map(plain_value, values))
    for value in plain:
        if kind_of(value) != kind_of(plain[0]):
            raise ModelError(
                f"{what} mix {brief(plain[0])} with {brief(value)}. They must be all text, all "
                "numbers or all booleans; put quotes round each to make them text."
            )
    if len(set(plain)) < len(plain):
        repeated = Counter(plain).most_common(1)[0][0]
        raise ModelError(f"{what} list {brief(repeated)} twice. Remove one.")
    return plain


def stated_fields(record: Any, always: str) -> dict[str, Any]:
    """A dataclass's field ``always``, and those that differ from their defaults, with any note
    last. These are the keys that a spec gives a feature or ``combine``."""
    ordered = sorted(fields(record), key=lambda field: field.name == "note")
    values = {field: getattr(record, field.name) for field in ordered}
    return {
        field.name: value
        for field, value in values.items()
        if field.name == always or field.default not in (value, MISSING)
    }


@dataclass(frozen=True)
class Feature:
    """One input column.

    ``float32`` is a number that is rounded to float32 before it is compared. ``seen_missing``
    says that training had missing values, or that the source routes them on purpose. Numbers within
    ``missing_range``, ends included, count as missing. An ``ordered`` category's values are in
    rising order.

    Whatever its path, a row gets no prediction if it has a number outside ``range``, an unlisted
    value in a ``listed_only`` feature, or a missing or unlisted one in a ``required`` feature.
    """

    name: str
    type: FeatureType = "number"
    values: tuple[Value, ...] = ()
    seen_missing: bool = False
    missing_range: tuple[float, float] | None = None
    note: str | None = None
    ordered: bool = False
    required: bool = False
    listed_only: bool = False
    range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_text(self.name, "the feature name")
        name = brief(self.name)
        if self.type not in get_args(FeatureType):
            hint = suggest(self.type, get_args(FeatureType))
            raise ModelError(f"feature {name} has the unknown type {brief(self.type)}. {hint}")
        object.__setattr__(self, "values", plain_values(self.values, f"the values of {name}"))
        for flag in ("seen_missing", "ordered", "required", "listed_only"):
            object.__setattr__(self, flag, bool(getattr(self, flag)))
        if self.is_category and not self.values:
            raise ModelError(f"category {name} has no values. List them: values: [a, b].")
        if self.values and not self.is_category:
            raise ModelError(f"{name} is a number and takes no values. Use type: category.")
        for flag in ("ordered", "listed_only"):
            if getattr(self, flag) and not self.is_category:
                raise ModelError(f"{name} is a number, and {flag} is for categories. Remove it.")
        for key in ("missing_range", "range"):
            if (given := getattr(self, key)) is not None:
                ends = tuple(float(end) + 0.0 for end in given)
                if self.is_category or len(ends) != 2 or not ends[0] <= ends[1]:
                    raise ModelError(
                        f"the {key} of {name} must be [low, high], on a number feature."
                    )
                object.__setattr__(self, key, ends)

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def is_category(self) -> bool:
        return self.type == "category"

    @cached_property
    def is_float32(self) -> bool:
        return self.type == "float32"

    @cached_property
    def is_plain_number(self) -> bool:
        """Whether it is a number, and none of its values counts as missing."""
        return not (self.is_category or self.missing_range)

    @cached_property
    def kind(self) -> ValueKind:
        """What a row holds in this column."""
        return kind_of(self.values[0]) if self.values else "number"

    @cached_property
    def codes(self) -> dict[Value, int]:
        """Each value's position in ``values``."""
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def has_unlisted(self) -> bool:
        """Whether a row can hold a value that ``values`` does not list."""
        return self.is_category and not (self.kind == "boolean" and len(self.values) == 2)

    @cached_property
    def all_values_mask(self) -> int:
        return (1 << len(self.values)) - 1

    @cached_property
    def missing_span(self) -> tuple[float, float] | None:
        """The first and last float64 that ``missing_range`` makes missing."""
        return self.missing_range and self._span(self.missing_range)

    @cached_property
    def range_span(self) -> tuple[float, float] | None:
        """The first and last float64 within ``range``."""
        return self.range and self._span(self.range)

    def _span(self, ends: tuple[float, float]) -> tuple[float, float]:
        low, high = (written_threshold(end, self.is_float32) for end in ends)
        first = -INF if low == -INF else above(cut_at(low, False, self.is_float32))
        return first, cut_at(high, True, self.is_float32)
