"""DerivedFields: each makes a new column of one other."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.arithmetic import ROUND
from treespec.importers.columns import Categories, Column, Numbers
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import CAST, NUMBER_TYPES, typed
from treespec.importers.sources.pmml.formulas import (
    MIXED,
    Formula,
    cast,
    cast_cell,
    formula_of,
    input_formula,
)
from treespec.importers.sources.pmml.inputs import UNLISTED
from treespec.importers.sources.pmml.lookups import Unfoldable
from treespec.importers.sources.pmml.schema import check, described
from treespec.model import Value

AS_IT_IS = "Export a model that tests the columns as they are."
_MOST_CALLS, _MOST_COPIED_PARTS = 20, 1000


class Field(NamedTuple):
    """A column with its PMML types. ``order`` lists an ordinal's values, lowest first.

    A field that is computed from a number has a ``formula`` of the raw input. Its ``column`` is
    then the one that the formula begins with.
    """

    column: Column
    data_type: str
    optype: str
    order: tuple[Value, ...] = ()
    formula: Formula | None = None


def expression_of(field: Element) -> Element:
    """The expression of a DerivedField or an OutputField."""
    parts = [part for part in field if part.tag not in ("Value", "Interval")]
    if len(parts) != 1:
        raise SourceError(f"{described(field)} needs one expression. Export the model again.")
    return parts[0]


def inline_functions(root: Element) -> None:
    """Replace each call of one of the document's own functions by its body, in place.

    A call that cannot be replaced, as of a function that calls itself, is refused if it is used.
    """
    functions = {f.get("name"): f for f in root.iterfind("TransformationDictionary/DefineFunction")}
    fields = [*root.iter("DerivedField"), *root.iter("OutputField")] if functions else []
    for field in fields:
        for _ in range(_MOST_CALLS):
            calls = (
                (parent, position)
                for parent in field.iter()
                for position, part in enumerate(parent)
                if part.tag == "Apply" and part.keys() == ["function"]
                if part.get("function") in functions
            )
            if (found := next(calls, None)) is None:
                break
            parent, position = found
            call = parent[position]
            if (body := _called(functions[call.get("function")], call)) is None:
                break
            parent[position] = body


def _called(function: Element, call: Element) -> Element | None:
    parameters = function.findall("ParameterField")
    body = [part for part in function if part.tag not in ("ParameterField", "Extension")]
    size = sum(1 for _ in function.iter()) * sum(1 for _ in call.iter())
    if len(body) != 1 or len(parameters) != len(call) or size > _MOST_COPIED_PARTS:
        return None
    arguments: Mapping[str | None, Element] = {
        parameter.get("name"): _as_declared(argument, parameter)
        for parameter, argument in zip(parameters, call, strict=True)
    }
    holder = Element("holder")
    holder.append(deepcopy(body[0]))
    for parent in list(holder.iter()):
        for position, part in enumerate(parent):
            if "field" not in part.attrib:
                continue
            if part.tag != "FieldRef" or len(part.attrib) > 1 or part.get("field") not in arguments:
                return None
            parent[position] = deepcopy(arguments[part.get("field")])
    return _as_declared(holder[0], function)


def _as_declared(expression: Element, declaration: Element) -> Element:
    if (data_type := declaration.get("dataType")) is None:
        return expression
    converted = Element(CAST, dataType=data_type)
    converted.append(expression)
    return converted


def input_name(derived: Element) -> str:
    """Check a DerivedField, and give the name of the one field that it reads."""
    expression = expression_of(derived)
    check(derived)
    names = list(dict.fromkeys(p.attrib["field"] for p in expression.iter() if "field" in p.attrib))
    if len(names) != 1 or any(len(part.findall("FieldColumnPair")) > 1 for part in derived.iter()):
        listed = f" ({', '.join(map(brief, names[:4]))})" if names else ""
        raise unsupported(
            f"the {expression.tag} that derives {brief(derived.get('name'))} from {len(names)} "
            f"fields{listed}",
            AS_IT_IS,
        )
    return names[0]


def derive(source: Field, derived: Element, is_exact_in_float32: bool) -> Field:
    """Apply a DerivedField. A cast to float is left out where it changes no valid value."""
    expression = expression_of(derived)
    try:
        is_plain = expression.tag == "FieldRef" and source.formula is None
        field = source if is_plain else _computed(source, expression)
        data_type = derived.get("dataType", field.data_type)
        optype = derived.get("optype", field.optype)
        if data_type == MIXED:
            raise Unfoldable("an 'if' whose results differ in type")
        if field.formula is not None:
            return Field(field.column, data_type, optype, formula=cast(field.formula, data_type))
    except Unfoldable as error:
        raise unsupported(f"{error} in {described(derived)}", AS_IT_IS) from None
    column = field.column
    if data_type == "float" and is_exact_in_float32 and isinstance(column, Numbers):
        column = column.changed(lambda cell: cast_cell(cell, "float"))
    elif data_type != field.data_type:
        column = _cast_column(field, data_type, derived)
    if is_plain and (text := expression.get("mapMissingTo")) is not None:
        filling = typed(text, data_type)
        if isinstance(column, Numbers) and column.float32 and data_type != "float":
            column = replace(column.computed(ROUND), float32=False)  # The filling is not rounded.
        column = column.with_seen_missing().with_missing_as(filling)
    keeps_order = (data_type, optype) == (field.data_type, field.optype)
    return Field(column, data_type, optype, field.order if keeps_order else ())


def _computed(source: Field, expression: Element) -> Field:
    column, formula = source.column, None
    if isinstance(column, Categories):
        change = formula_of(expression, Formula(lambda cell: cell, source.data_type, cuts=None))
        column = column.changed(change.at)
    else:
        field = source.formula or input_formula(column, source.data_type)
        change = formula = formula_of(expression, field)
    if any(
        "mapMissingTo" in p.attrib or p.get("function") == "isMissing" for p in expression.iter()
    ):
        column = column.with_seen_missing()
    optype = {"FieldRef": source.optype, "NormContinuous": "continuous"}.get(expression.tag)
    if expression.tag in ("Apply", CAST) and change.data_type in (*NUMBER_TYPES, MIXED):
        optype = "continuous"
    return Field(column, change.data_type, optype or "categorical", formula=formula)


def _cast_column(field: Field, data_type: str, derived: Element) -> Column:
    column, old = field.column, field.data_type
    is_widening = old in (*NUMBER_TYPES, MIXED, "boolean") and data_type in ("float", "double")
    if isinstance(column, Categories):
        is_spelled = old in ("integer", "boolean") and data_type == "string"
        is_read = data_type in NUMBER_TYPES and UNLISTED not in column.groups
        if is_widening or is_spelled or is_read:
            return column.changed(lambda cell: cast_cell(cell, data_type))
    elif is_widening:
        return column.rounded() if data_type == "float" else column
    raise unsupported(f"the cast from {old} to {data_type} in {described(derived)}", AS_IT_IS)
