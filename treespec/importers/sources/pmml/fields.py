"""PMML's data dictionary, mining schema and derived fields -> columns."""

from collections import defaultdict
from functools import cached_property
from xml.etree.ElementTree import Element, tostring

from treespec.errors import brief
from treespec.importers.builder import Builder
from treespec.importers.columns import REFUSED, Categories, Cell, Column, Numbers
from treespec.importers.context import Inputs
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import child, literals
from treespec.model import Value
from treespec.model.features import plain_value
from treespec.model.floats import INF, above, below, to_float32

ORDERINGS = ("lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual")
_AS_IT_IS = "Export a model that tests the columns as they are."
_UNLISTED = object()


class Fields:
    """The fields that a model's predicates test. ``index`` gives each one's column."""

    def __init__(self, root: Element, model: Element) -> None:
        self._model = model
        self._declared = {f.attrib["name"]: f for f in root.findall("DataDictionary/DataField")}
        self._derived = _derived_fields(root)
        self._schema = {f.attrib["name"]: f for f in child(model, "MiningSchema")}
        uses = {name: field.get("usageType", "active") for name, field in self._schema.items()}
        targets = [name for name, use in uses.items() if use in ("predicted", "target")]
        if len(targets) > 1:
            raise unsupported("a model with several targets", "Export one model for each target.")
        self.target = targets[0] if targets else None
        self._check_inner_schemas()
        self._tests: dict[str, list[Element]] = defaultdict(list)
        tests = [*model.iter("SimplePredicate"), *model.iter("SimpleSetPredicate")]
        tested = list(dict.fromkeys(test.attrib["field"] for test in tests))
        lineages = {name: self._lineage(name) for name in tested}
        for test in tests:
            raw, steps = lineages[test.attrib["field"]]
            dummies = (step[0] for step in steps if step[0].tag == "NormDiscrete")
            self._tests[raw].append(next(dummies, test))
        names = [name for name, use in uses.items() if use == "active"]
        raws = {name: self._raw_column(name) for name in names}
        self.columns = [_derived_column(raws[raw], steps) for raw, steps in lineages.values()]
        self.index = {name: position for position, name in enumerate(tested)}
        idle = [column for name, column in raws.items() if not self._tests[name]]
        self.builder = Builder(Inputs(names, self.columns, True, idle))

    @cached_property
    def classes(self) -> list[Value]:
        field = self._declared.get(self.target or "")
        texts = [] if field is None else _values(field, "valid")
        texts += [entry.attrib["value"] for entry in self._model.iter("ScoreDistribution")]
        for tree in self._model.iter("TreeModel"):
            if tree.get("functionName") == "classification":
                texts += [n.attrib["score"] for n in tree.iter("Node") if "score" in n.attrib]
        return list(dict.fromkeys(map(self.label, texts)))

    def label(self, text: str) -> Value:
        return _typed(text, self._declared.get(self.target or ""))

    def literal(self, name: str, text: str) -> Cell:
        """A predicate's value, as the field ``name`` holds it."""
        raw, steps = self._lineage(name)
        is_dummy = any(step[0].tag == "NormDiscrete" for step in steps)
        if isinstance(self.columns[self.index[name]], Categories) and not is_dummy:
            return _typed(text, self._declared[raw])
        field = steps[-1] if steps else self._declared[raw]
        return to_float32(float(text)) if field.get("dataType") == "float" else float(text)

    def _check_inner_schemas(self) -> None:
        for field in self._model.findall(".//Segment/*/MiningSchema/MiningField"):
            outer = self._schema.get(field.attrib["name"])
            if _treatments(field) and (outer is None or _treatments(field) != _treatments(outer)):
                raise unsupported(
                    f"a Segment with its own treatment of {brief(field.attrib['name'])}",
                    "State the treatment once, in the outer MiningSchema.",
                )

    def _lineage(self, name: str) -> tuple[str, list[Element]]:
        """The raw field behind ``name``, and the derived fields from there on."""
        steps: list[Element] = []
        while name in self._derived and len(steps) <= len(self._derived):
            steps.append(self._derived[name])
            expression = steps[-1][0]
            if expression.tag not in ("FieldRef", "NormDiscrete"):
                raise unsupported(f"the {expression.tag} that derives {brief(name)}", _AS_IT_IS)
            name = expression.attrib["field"]
        if name not in self._declared or name not in self._schema:
            raise SourceError(f"the model tests {brief(name)}, which is none of its input fields.")
        return name, steps[::-1]

    def _raw_column(self, name: str) -> Column:
        field, use, tests = self._declared[name], self._schema[name], self._tests[name]
        data_type = field.attrib["dataType"]
        is_number = data_type in ("integer", "float", "double")
        is_ordered = any(test.get("operator") in ORDERINGS for test in tests)
        if tests and not is_number and (is_ordered or data_type not in ("string", "boolean")):
            raise unsupported(f"the ordering of the {data_type} field {brief(name)}", _AS_IT_IS)
        invalid = {"returnInvalid": REFUSED, "asIs": _UNLISTED, "asMissing": None, "asValue": None}[
            treatment := use.get("invalidValueTreatment", "returnInvalid")
        ]
        if treatment == "asValue":
            invalid = _typed(use.attrib["invalidValueReplacement"], field)
        named = [text for test in tests for text in literals(test)]
        is_dummy = any(test.tag == "NormDiscrete" for test in tests)
        is_continuous = is_ordered or (field.get("optype") == "continuous" and not is_dummy)
        if (is_number and is_continuous) or not (named or _values(field, "valid")):
            column: Column = _numbers(field, use, invalid)
        else:
            column = _categories(field, named, invalid)
        if "missingValueReplacement" in use.attrib:
            filling = _typed(use.attrib["missingValueReplacement"], field)
            return column.noting_gaps().with_gap(filling)
        if use.get("missingValueTreatment") == "returnInvalid":
            return column.with_gap(REFUSED)
        is_asked = any(test.get("operator") in ("isMissing", "isNotMissing") for test in tests)
        return column.noting_gaps() if is_asked else column


def _derived_fields(root: Element) -> dict[str, Element]:
    fields: dict[str, Element] = {}
    for field in root.iter("DerivedField"):
        field[:] = [part for part in field if part.tag != "Extension"]
        first = fields.setdefault(field.get("name", ""), field)
        if first is not field and tostring(first).split() != tostring(field).split():
            raise unsupported(f"two derived fields named {brief(field.get('name'))}", _AS_IT_IS)
    return fields


def _treatments(use: Element) -> dict[str, str]:
    """What a MiningField does to its values."""
    keys = ("missingValueReplacement", "invalidValueTreatment", "outliers", "lowValue", "highValue")
    stated = {key: use.attrib[key] for key in keys if key in use.attrib}
    return {key: text for key, text in stated.items() if text not in ("asIs", "returnInvalid")}


def _values(field: Element, kind: str) -> list[str]:
    return [v.attrib["value"] for v in field.findall("Value") if v.get("property", "valid") == kind]


def _typed(text: str, field: Element | None) -> Value:
    data_type = None if field is None else field.get("dataType")
    if data_type == "boolean":
        return text.lower() in ("true", "1")
    if data_type in ("integer", "float", "double"):
        return int(text) if text.isdecimal() else plain_value(float(text))
    return text


def _markers(field: Element) -> list[Value]:
    """The values that stand for a gap. A word in a number column is the table reader's affair."""
    is_text = field.get("dataType") == "string"
    texts = _values(field, "missing")
    return [_typed(t, field) for t in texts if is_text or t.lstrip("-+.")[:1].isdigit()]


def _categories(field: Element, named: list[str], invalid: Cell) -> Column:
    valid = _values(field, "valid")
    texts = valid + (named if invalid is _UNLISTED or not valid else [])
    codes: dict[Value, Cell] = {(value := _typed(text, field)): value for text in texts}
    codes |= dict.fromkeys(_markers(field))
    return Numbers(field.attrib["name"]).encoded(codes, None, invalid if valid else _UNLISTED)


def _numbers(field: Element, use: Element, invalid: Cell) -> Numbers:
    column = Numbers(field.attrib["name"], float32=field.get("dataType") == "float")
    ranges = field.findall("Interval")
    # A spec cannot refuse a number, so only a range whose outside is replaced has an effect.
    if invalid is not REFUSED and invalid is not _UNLISTED:
        if len(ranges) > 1 or _values(field, "valid"):
            raise unsupported(f"the valid values of {brief(column.name)}", "Give it one Interval.")
        for valid in ranges:
            low, high = float(valid.get("leftMargin", -INF)), float(valid.get("rightMargin", INF))
            low = above(low) if valid.attrib["closure"].startswith("open") else low
            high = below(high) if valid.attrib["closure"].endswith("Open") else high
            column = _outside(column, low, high, invalid)
    for marker in _markers(field):
        column = column.with_hole(float(marker), float(marker), None)
    if (outliers := use.get("outliers", "asIs")) == "asIs":
        return column
    low, high = float(use.get("lowValue", -INF)), float(use.get("highValue", INF))
    if outliers == "asExtremeValues":
        return column.computed(("max", low), ("min", high))
    return _outside(column, low, high, None)


def _outside(column: Numbers, low: float, high: float, cell: Cell) -> Numbers:
    column = column.with_hole(-INF, below(low), cell) if low > -INF else column
    return column.with_hole(above(high), INF, cell) if high < INF else column


def _derived_column(column: Column, steps: list[Element]) -> Column:
    for field in steps:
        expression = field[0]
        if expression.tag == "NormDiscrete":
            text = expression.attrib["value"]
            assert isinstance(column, Categories)
            is_text = isinstance(column.values[0], str)
            hot = text if is_text else text == "true" if text in ("true", "false") else float(text)
            column = column.encoded({hot: 1.0}, None, 0.0)
        elif isinstance(column, Numbers) and field.get("dataType") not in ("float", "double"):
            raise unsupported(f"the cast of {brief(column.name)} to a whole number", _AS_IT_IS)
        if (filling := expression.get("mapMissingTo")) is not None:
            column = column.noting_gaps().with_gap(_typed(filling, field))
        if field.get("dataType") == "float":
            column = column.rounded()
    return column
