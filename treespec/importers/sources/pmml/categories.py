"""Whether an input becomes a category or a number, and which values the category lists."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import unsupported
from treespec.importers.sources.pmml.derived import AS_IT_IS, expression_of
from treespec.importers.sources.pmml.document import literals, parsed
from treespec.importers.sources.pmml.formulas import ORDERINGS
from treespec.importers.sources.pmml.inputs import DataField
from treespec.importers.sources.pmml.lookups import lookup_table
from treespec.importers.sources.pmml.scopes import Lineage
from treespec.model import Value

# After these, a field holds none of its input's own values.
_RECODINGS = ("NormDiscrete", "MapValues")
_EQUALITIES = ("equal", "notEqual", "isIn", "isNotIn")
_CATEGORY_FUNCTIONS = (*_EQUALITIES, "if", "and", "or", "not", "isMissing", "isNotMissing")
# A category needs a value, even if the model asks only whether it is missing.
_ANY_TEXT = "any"


def category_values(field: DataField, uses: dict[Lineage, list[Element]]) -> list[Value] | None:
    """The values that an input's feature lists, or None if it is a number.

    ``uses`` has the predicates that test the input, by the way in which they derive from it.
    """
    if field.data_type == "boolean":
        return distinct([*field.valid, False, True])
    if not field.is_number and field.data_type != "string":
        raise unsupported(f"the {field.data_type} field {brief(field.name)}", AS_IT_IS)
    if field.data_type == "float":
        return None  # Many float64s round to each value, which a category cannot say.
    outer = next(iter(uses)).treatments[0]
    if field.valid and not outer.keeps_invalid:
        return distinct([*field.valid, *field.properties])
    if field.data_type == "integer" and outer.replaces_invalid:
        return distinct([*field.whole_numbers(), *field.properties])
    if field.is_number and _needs_numbers(field, uses):
        return None
    texts = (text for lineage, tests in uses.items() for text in _named_values(lineage, tests))
    named = (parsed(text, field.data_type) for text in texts)
    values = distinct([*field.valid, *named, *field.properties])
    return values or (None if field.is_number else [_ANY_TEXT])


def _needs_numbers(field: DataField, uses: dict[Lineage, list[Element]]) -> bool:
    """Whether a numeric input must be a number, as the model does more than match it to values."""
    is_looked_up = False
    for lineage, tests in uses.items():
        if field.intervals or any(treatment.has_outliers for treatment in lineage.treatments):
            return True
        expressions = {expression_of(step).tag for step in lineage.steps}
        is_looked_up |= bool(expressions - {"FieldRef"})
        if any(map(_is_arithmetic, _expressions_of_raw_values(lineage))):
            return True
        if not expressions.isdisjoint(_RECODINGS):
            continue
        is_ranked = lineage.treatments[-1].optype == "ordinal" and field.valid and not lineage.steps
        if not is_ranked and any(test.get("operator") in ORDERINGS for test in tests):
            return True
        is_rounded = any(step.get("dataType") == "float" for step in lineage.steps)
        if is_rounded and field.data_type == "double":
            return True
    return next(iter(uses)).treatments[0].optype == "continuous" and not is_looked_up


def _expressions_of_raw_values(lineage: Lineage) -> Iterator[Element]:
    """The expressions that get the input's own values: those up to the first that recodes it."""
    for expression in map(expression_of, lineage.steps):
        yield expression
        if expression.tag in _RECODINGS:
            return


def _is_arithmetic(expression: Element) -> bool:
    """Whether an expression does more with its input than match it to named values."""
    return any(
        part.tag in ("NormContinuous", "Discretize")
        or part.get("function", "if") not in _CATEGORY_FUNCTIONS
        for part in expression.iter()
    )


def _named_values(lineage: Lineage, tests: list[Element]) -> list[str]:
    """The input's values that these tests, or an expression before them, tell from the rest."""
    texts = []
    for expression in _expressions_of_raw_values(lineage):
        for part in expression.iter():
            if part.tag in _RECODINGS:
                texts += [key for key, _ in lookup_table(part)]
            elif part.get("function") in _EQUALITIES:
                texts += [value.text or "" for value in part.findall("Constant")]
        if expression.tag in _RECODINGS:
            return texts
    return texts + [text for test in tests for text in literals(test)]


def distinct(values: Iterable[Value | None]) -> list[Value]:
    return [value for value in dict.fromkeys(values) if value is not None]
