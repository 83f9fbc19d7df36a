"""DerivedFields: each makes a new column of one other."""

from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.arithmetic import ROUND
from treespec.importers.columns import REFUSED, Categories, Cell, Column, Hole, Numbers
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import NUMBER_TYPES, child, parsed, typed
from treespec.importers.sources.pmml.inputs import UNLISTED
from treespec.importers.sources.pmml.schema import check, described
from treespec.model import Value
from treespec.model.floats import above, cut_at, to_float32

AS_IT_IS = "Export a model that tests the columns as they are."


class Field(NamedTuple):
    """A column with its PMML types. ``order`` lists an ordinal's values, lowest first."""

    column: Column
    data_type: str
    optype: str
    order: tuple[Value, ...] = ()


def expression_of(field: Element) -> Element:
    """The expression of a DerivedField or an OutputField."""
    parts = [part for part in field if part.tag not in ("Value", "Interval")]
    if len(parts) != 1:
        raise SourceError(f"{described(field)} needs one expression. Export the model again.")
    return parts[0]


def input_name(derived: Element) -> str:
    """Check a DerivedField, and give the name of the one field that it reads."""
    expression = expression_of(derived)
    what = f"the {expression.tag} that derives {brief(derived.get('name'))}"
    is_regrouping = _is_regrouping(expression)
    if expression.tag not in ("FieldRef", "NormDiscrete", "MapValues") and not is_regrouping:
        raise unsupported(what, AS_IT_IS)
    check(derived)
    if is_regrouping:
        return expression[2].attrib["field"]
    if expression.tag != "MapValues":
        return expression.attrib["field"]
    if len(pairs := expression.findall("FieldColumnPair")) != 1:
        raise unsupported(f"{what} from {len(pairs)} fields", AS_IT_IS)
    return pairs[0].attrib["field"]


def _is_regrouping(expression: Element) -> bool:
    """Whether this is ``if(isIn(x, constants...), constant, x)``, which pools rare categories."""
    shape = [part.tag for part in expression]
    if expression.get("function") != "if" or shape != ["Apply", "Constant", "FieldRef"]:
        return False
    test, _, otherwise = expression
    if test.get("function") not in ("isIn", "equal") or len(test) < 2:
        return False
    is_same_field = test[0].attrib == otherwise.attrib and otherwise.keys() == ["field"]
    return is_same_field and all(part.tag == "Constant" for part in test[1:])


def lookup_table(expression: Element) -> list[tuple[str, str]]:
    """The values that an expression other than a FieldRef looks for, each with its result."""
    if expression.tag == "Apply":
        return [(value.text or "", expression[1].text or "") for value in expression[0][1:]]
    if expression.tag == "NormDiscrete":
        return [(expression.attrib["value"], "1")]
    columns = child(expression, "FieldColumnPair").attrib["column"], expression.get("outputColumn")
    key, result = (str(column).rpartition(":")[2] for column in columns)
    rows = [{cell.tag: cell.text or "" for cell in row} for row in expression.iter("row")]
    return [(row[key], row[result]) for row in rows]


def derive(source: Field, derived: Element, is_exact_in_float32: bool) -> Field:
    """Apply a DerivedField. A cast to float is left out where it changes no valid value."""
    expression = expression_of(derived)
    field = source if expression.tag == "FieldRef" else _looked_up(source, expression, derived)
    data_type = derived.get("dataType", field.data_type)
    optype = derived.get("optype", field.optype)
    column = field.column
    if data_type == "float" and is_exact_in_float32 and isinstance(column, Numbers):
        column = column.changed(lambda cell: _cast(cell, "float"))
    elif data_type != field.data_type:
        column = _cast_column(field, data_type, derived)
    if (text := expression.get("mapMissingTo")) is not None:
        filling = typed(text, data_type)
        if isinstance(column, Numbers) and column.float32 and data_type != "float":
            column = replace(column.computed(ROUND), float32=False)  # The filling is not rounded.
        column = column.with_seen_missing().with_missing_as(filling)
    keeps_order = (data_type, optype) == (field.data_type, field.optype)
    return Field(column, data_type, optype, field.order if keeps_order else ())


def _looked_up(source: Field, expression: Element, derived: Element) -> Field:
    is_indicator = expression.tag == "NormDiscrete"
    data_type = "double" if is_indicator else expression.get("dataType", "string")
    is_regrouping = expression.tag == "Apply"
    if is_regrouping:
        data_type = source.data_type
    default_text = "0" if is_indicator else expression.get("defaultValue")
    default = None if default_text is None else typed(default_text, data_type)
    rows = lookup_table(expression)
    table = {typed(key, source.data_type): typed(result, data_type) for key, result in rows}
    if len(table) < len(rows):
        raise SourceError(f"{described(derived)} maps a value twice. Remove one of its rows.")

    def look_up(cell: Cell) -> Cell:
        if is_regrouping:
            return table.get(cell, cell)
        return None if cell is None else table.get(cell, default)

    column = source.column.changed(look_up)
    if isinstance(column, Numbers):
        if not is_indicator or column.steps:
            raise unsupported(f"the {expression.tag} of the number {brief(column.name)}", AS_IT_IS)
        (value,) = map(float, table)
        first = above(cut_at(value, False, column.float32))
        hot = Hole(first, cut_at(value, True, column.float32), 1.0)
        # Every other number becomes 0. A later hole overrides an earlier one.
        column = replace(column, holes=(hot, *column.holes), steps=(("min", 0.0), ("max", 0.0)))
    return Field(replace(column, float32=False), data_type, "categorical")


def _cast_column(field: Field, data_type: str, derived: Element) -> Column:
    column, old = field.column, field.data_type
    is_widening = old in (*NUMBER_TYPES, "boolean") and data_type in ("float", "double")
    if isinstance(column, Categories):
        is_spelled = old in ("integer", "boolean") and data_type == "string"
        is_read = data_type in NUMBER_TYPES and UNLISTED not in column.groups
        if is_widening or is_spelled or is_read:
            return column.changed(lambda cell: _cast(cell, data_type))
    elif is_widening:
        return column.rounded() if data_type == "float" else column
    raise unsupported(f"the cast from {old} to {data_type} in {described(derived)}", AS_IT_IS)


def _cast(cell: Cell, data_type: str) -> Cell:
    if cell is None or cell is UNLISTED:
        return cell
    if data_type == "string":
        return str(cell).lower()
    if isinstance(cell, str) and (cell := parsed(cell, data_type)) is None:
        return REFUSED
    if data_type == "integer":
        return int(cell) if float(cell).is_integer() else REFUSED
    return to_float32(cell) if data_type == "float" else float(cell)
