"""An input as a column: its DataField, and what MiningFields do to its values."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.columns import REFUSED, Categories, Cell, Hole, Numbers
from treespec.importers.errors import unsupported
from treespec.importers.sources.pmml.document import NUMBER_TYPES, number, parsed, typed
from treespec.model import Value
from treespec.model.floats import INF, above, below, cut_at, to_float32

# The cell of a category value that the file names nowhere.
UNLISTED = object()
_AS_IS = object()
_MOST_WHOLE_NUMBERS = 1000
_LARGEST_WHOLE_FLOAT32 = 2**24


class Treatment(NamedTuple):
    """A MiningField: the cells that a missing and an invalid value become, and those of valid
    numbers below ``low`` and above ``high``."""

    optype: str
    missing: Cell = None
    invalid: Cell = REFUSED
    low: float = -INF
    high: float = INF
    below_low: Cell = None
    above_high: Cell = None

    @property
    def keeps_invalid(self) -> bool:
        return self.invalid is _AS_IS

    @property
    def replaces_invalid(self) -> bool:
        return self.invalid is not _AS_IS and self.invalid is not REFUSED

    @property
    def has_outliers(self) -> bool:
        return self.low > -INF or self.high < INF


def changes_values(mining_field: Element) -> bool:
    """Whether JPMML applies a Segment's MiningField. Otherwise a value is taken as it comes."""
    invalid = mining_field.get("invalidValueTreatment")
    return (
        "missingValueReplacement" in mining_field.attrib
        or "invalidValueReplacement" in mining_field.attrib
        or invalid in ("asMissing", "asValue")
        or (invalid == "asIs" and mining_field.get("missingValueTreatment") == "returnInvalid")
        or mining_field.get("outliers", "asIs") != "asIs"
    )


class DataField:
    """An input's type, and which of its values are valid, invalid or missing."""

    def __init__(self, element: Element) -> None:
        self.name = element.attrib["name"]
        self.data_type = element.attrib["dataType"]
        self.optype = element.attrib["optype"]
        self.is_number = self.data_type in NUMBER_TYPES
        self.properties: dict[Value, str] = {}
        for entry in element.findall("Value"):
            # A word in a number column, such as NA, is left to the reader of tables.
            if (value := parsed(entry.attrib["value"], self.data_type)) is not None:
                self.properties.setdefault(value, entry.get("property", "valid"))
        self.valid = [value for value, kind in self.properties.items() if kind == "valid"]
        # A list of valid values overrides the Intervals.
        self.intervals = (
            [] if self.valid else list(map(interval_bounds, element.findall("Interval")))
        )

    def treatment(self, mining_field: Element) -> Treatment:
        def value(key: str, default: Any = None) -> Any:
            text = mining_field.get(key)
            return default if text is None else typed(text, self.data_type)

        optype = mining_field.get("optype", self.optype)
        outliers = mining_field.get("outliers", "asIs")
        if (self.intervals or outliers != "asIs") and not (
            self.is_number and optype == "continuous"
        ):
            raise unsupported(
                f"the Interval or outliers of {brief(self.name)}, which is no continuous number",
                "Remove them.",
            )
        replacement = value("missingValueReplacement")
        is_required = mining_field.get("missingValueTreatment") == "returnInvalid"
        invalid = {"returnInvalid": REFUSED, "asMissing": replacement}.get(
            mining_field.get("invalidValueTreatment", "returnInvalid"),
            value("invalidValueReplacement", _AS_IS),
        )
        treatment = Treatment(optype, REFUSED if is_required else replacement, invalid)
        if outliers == "asIs":
            return treatment
        low, high = value("lowValue", -INF), value("highValue", INF)
        cells = (low, high) if outliers == "asExtremeValues" else (replacement, replacement)
        return treatment._replace(low=low, high=high, below_low=cells[0], above_high=cells[1])

    def cell(self, value: Any, treatments: Iterable[Treatment]) -> Cell:
        """What a value of this field's type, None or UNLISTED becomes."""
        for treatment in treatments:
            if value is REFUSED:
                break
            kind = self._property(value)
            if kind == "missing":
                value = treatment.missing
            elif kind == "invalid":
                value = value if treatment.keeps_invalid else treatment.invalid
            elif treatment.has_outliers and value < treatment.low:
                value = treatment.below_low
            elif treatment.has_outliers and value > treatment.high:
                value = treatment.above_high
        return value

    def _property(self, value: Any) -> str:
        if value is None:
            return "missing"
        if value in self.properties:
            return self.properties[value]
        if self.valid or (self.intervals and value is UNLISTED):
            return "invalid"
        is_inside = any(first <= value <= last for first, last in self.intervals)
        return "valid" if is_inside or not self.intervals else "invalid"

    def is_in_order(self, values: list[Value]) -> bool:
        """Whether a category with these values has the order that the model compares them in."""
        if self.optype == "ordinal":
            return values == self.valid
        return self.is_number and self.optype == "continuous" and values == sorted(values)

    def is_exact_in_float32(self, treatment: Treatment) -> bool:
        """Whether this is an integer whose valid values are all float32s."""
        is_bounded = bool(self.intervals) and not treatment.keeps_invalid
        ends = (end for bounds in self.intervals for end in bounds)
        is_small = all(abs(end) <= _LARGEST_WHOLE_FLOAT32 for end in ends)
        return self.data_type == "integer" and is_bounded and is_small

    def whole_numbers(self) -> list[Value]:
        """Every valid value of an integer field that replaces fractions. Only a list of them can
        tell a fraction from a whole number."""
        count = sum(last - first + 1 for first, last in self.intervals)
        if not self.intervals or count > _MOST_WHOLE_NUMBERS:
            raise unsupported(
                f"the invalidValueTreatment of the integer field {brief(self.name)}, which "
                "replaces every fraction",
                f"Make its dataType double, or give it an Interval of at most "
                f"{_MOST_WHOLE_NUMBERS} numbers.",
            )
        ranges = (range(math.ceil(first), math.floor(last) + 1) for first, last in self.intervals)
        return sorted({whole for wholes in ranges for whole in wholes})

    def categories(self, values: Sequence[Value], treatments: Sequence[Treatment]) -> Categories:
        """The column of a feature that lists ``values``."""
        codes = {value: self.cell(value, treatments) for value in values}
        missing, unlisted = self.cell(None, treatments), self.cell(UNLISTED, treatments)
        return Numbers(self.name).over(values).encoded(codes, missing, unlisted)

    def numbers(self, treatments: Sequence[Treatment]) -> Numbers:
        """The column of a number feature, with a hole for each span that is not kept as it is."""
        is_float32 = self.data_type == "float"
        bounds = [*self.intervals, *((t.low, t.high) for t in treatments)]
        bounds += [(float(value), float(value)) for value in self.properties]
        cuts = {cut_at(first, False, is_float32) for first, _ in bounds if first > -INF}
        cuts |= {cut_at(last, True, is_float32) for _, last in bounds}
        holes: list[Hole] = []
        first = -INF
        for last in sorted(cuts | {INF}):
            ends = [to_float32(end) if is_float32 else end for end in (first, last)]
            cells = [self.cell(end, treatments) for end in ends]
            if cells != ends:
                is_adjacent = holes and holes[-1].last == below(first)
                if is_adjacent and holes[-1].cell == cells[0]:
                    first = holes.pop().first
                holes.append(Hole(first, last, cells[0]))
            first = above(last)
        return Numbers(
            self.name, is_float32, holes=tuple(holes), missing_cell=self.cell(None, treatments)
        )


def interval_bounds(interval: Element) -> tuple[float, float]:
    """The first and last float64 of an Interval."""
    low, high = number(interval, "leftMargin", -INF), number(interval, "rightMargin", INF)
    closure = interval.attrib["closure"]
    if closure.startswith("open") and "leftMargin" in interval.attrib:
        low = above(low)
    if closure.endswith("Open") and "rightMargin" in interval.attrib:
        high = below(high)
    return low, high
