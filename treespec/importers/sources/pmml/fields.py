"""Features for the fields that a model tests, and conditions on them for each predicate."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.builder import Builder, SourceBranches, covering_numbers
from treespec.importers.columns import REFUSED, Categories, Cell, Column, Numbers
from treespec.importers.context import Inputs
from treespec.importers.errors import unsupported
from treespec.importers.sources.pmml.categories import category_values, distinct
from treespec.importers.sources.pmml.derived import Field, derive
from treespec.importers.sources.pmml.document import NUMBER_TYPES, child, literals, typed
from treespec.importers.sources.pmml.formulas import ORDERINGS, Formula
from treespec.importers.sources.pmml.inputs import UNLISTED, DataField
from treespec.importers.sources.pmml.scopes import TESTS, Lineage, Scope, predicate_of
from treespec.model import Feature, Interval, Value
from treespec.model.floats import INF, above

# A test's answers. It is UNKNOWN for a missing value, and FAILED for one that is not accepted.
TRUE, FALSE, UNKNOWN, FAILED = range(4)
_NEGATIONS = ("notEqual", "isNotIn", "isMissing")
_OPPOSITE = {TRUE: FALSE, FALSE: TRUE, UNKNOWN: UNKNOWN, FAILED: FAILED}


class Fields:
    """Declares the features behind a model's trees, and translates their tests."""

    def __init__(self, top: Scope) -> None:
        lineages: dict[tuple[Scope, str], Lineage] = {}
        tests: dict[DataField, dict[Lineage, list[Element]]] = defaultdict(dict)
        for scope, name, found in _tests_by_field(top):
            lineage = lineages[scope, name] = scope.lineage(name)
            tests[lineage.input].setdefault(lineage, []).extend(found)
        always_read = {
            lineages[tree, name].input.name
            for tree in top.trees()
            if not any(outer.is_conditional for outer in tree.outwards())
            for name in _first_tested(tree.model)
        }

        fields: dict[Lineage, Field] = {}
        ordered = []
        for field, uses in tests.items():
            values = category_values(field, uses)
            is_compared = any(t.get("operator") in ORDERINGS for u in uses.values() for t in u)
            if values and is_compared and field.is_in_order(values):
                ordered.append(field.name)
            fields |= {lineage: _field(lineage, values, uses[lineage]) for lineage in uses}
        positions = {lineage: position for position, lineage in enumerate(fields)}
        self._positions = {key: positions[lineage] for key, lineage in lineages.items()}
        self._fields = list(fields.values())
        self._known: dict[tuple[Any, ...], SourceBranches] = {}

        active = set(top.names_used_as("active"))
        declared = [top.inputs[name] for name in top.schema if name in top.inputs]
        inputs = [field for field in declared if field.name in active or field in tests]
        idle = [_idle_column(field) for field in inputs if field not in tests]
        columns = [field.column for field in self._fields]
        self._builder = Builder(
            Inputs([field.name for field in inputs], columns, True, idle), always_read, ordered
        )
        self.features = self._builder.features

    def can_fail(self, tree: Scope, test: Element) -> bool:
        position = self._positions[tree, test.attrib["field"]]
        if self._fields[position].formula is not None:
            return any(answer == FAILED for _, answer in self.answers(tree, test))
        return self._builder.refuses_some(position)

    def answers(self, tree: Scope, test: Element) -> SourceBranches:
        """Conditions that cover every input, each with the test's answer for it."""
        position = self._positions[tree, test.attrib["field"]]
        name = test.get("operator") or test.attrib["booleanOperator"]
        texts = literals(test)
        key = (position, name, *texts)
        if (answers := self._known.get(key)) is None:
            field = self._fields[position]
            values = [typed(text, _literal_type(field, name)) for text in texts]
            if name in ORDERINGS:
                _check_ordering(field, test.attrib["field"])
            if field.formula is not None:
                feature, answer = self.features[field.column.name], _answering(field, name, values)
                answers = _formula_answers(feature, field.formula, values, answer)
            elif isinstance(field.column, Categories):
                answers = self._builder.by_cell(position, _answering(field, name, values), FAILED)
            else:
                answers = self._number_answers(position, name, list(map(float, values)))
            if name in _NEGATIONS:
                answers = _negated(answers)
            self._known[key] = answers
        return answers

    def _number_answers(self, position: int, name: str, values: list[float]) -> SourceBranches:
        """As ``answers``, but a test among the _NEGATIONS gives those of its opposite."""

        def up_to(threshold: float, inclusive: bool, missing: int = UNKNOWN) -> SourceBranches:
            return self._builder.cut(position, threshold, inclusive, missing, refused=FAILED)

        if name in ("isMissing", "isNotMissing"):
            return up_to(INF, True, missing=FALSE)
        if name in ("lessThan", "lessOrEqual"):
            return up_to(values[0], name == "lessOrEqual")
        if name in ("greaterThan", "greaterOrEqual"):
            return _negated(up_to(values[0], name == "greaterThan"))
        # A number equals a value where it is not below it and not above it.
        answers = _negated(up_to(INF, True))
        for value in values:
            equal = _narrowed(_negated(up_to(value, False)), TRUE, up_to(value, True))
            answers = _narrowed(answers, FALSE, equal)
        return answers


def _formula_answers(
    feature: Feature, formula: Formula, values: list[Value], answer: Callable[[Cell], int]
) -> SourceBranches:
    """The answers of a test that compares a formula's cells with ``values``."""

    def answer_at(raw: float | None) -> int:
        cell = formula.at(raw)
        return FAILED if cell is REFUSED else answer(cell)

    # Numbers outside the feature's range, or in its missing_range, never reach a test. The next
    # piece is widened over them.
    low, high = feature.range_span or (-INF, INF)
    hole_first, hole_last = feature.missing_span or (INF, -INF)
    cuts = [cut for piece in formula.pieces() for cut in formula.crossings(values, piece)]
    pieces, start = [], -INF
    for first, last in formula.pieces(cuts):
        is_unreached = last < low or high < first or hole_first <= first <= last <= hole_last
        # Infinity, where that alone fails, is compared like its neighbours.
        is_failing_infinity = first == last and abs(first) == INF and answer_at(first) == FAILED
        if not (is_unreached or is_failing_infinity):
            pieces.append((Interval(feature, start, last), answer_at(first)))
            start = above(last)
    pieces[-1] = pieces[-1][0]._replace(last=INF), pieces[-1][1]
    return covering_numbers(pieces, answer_at(None))


def tests_in(element: Element) -> Iterator[Element]:
    for tag in TESTS:
        yield from element.iter(tag)


def _tests_by_field(top: Scope) -> Iterator[tuple[Scope, str, list[Element]]]:
    """For each tree, and for each MiningModel's Segments: each field's name, and its tests."""
    trees = [(tree, [tree.model]) for tree in top.trees()]
    segments = [(model, model.predicates) for model in top.mining_models()]
    for scope, elements in [*trees, *segments]:
        by_name = defaultdict(list)
        for element in elements:
            for test in tests_in(element):
                by_name[test.attrib["field"]].append(test)
        yield from ((scope, name, found) for name, found in by_name.items())


def _first_tested(model: Element) -> Iterator[str]:
    """The fields that a tree reads for every row: those of its first test."""
    node: Element | None = child(model, "Node")
    while node is not None and predicate_of(node).tag == "True":
        node = node.find("Node")
    pending = [] if node is None else [predicate_of(node)]
    while pending:
        predicate = pending.pop()
        if predicate.tag in TESTS:
            yield predicate.attrib["field"]
        elif predicate.get("booleanOperator") == "surrogate":
            pending += predicate[:1]
        else:
            pending += predicate


def _negated(answers: SourceBranches) -> SourceBranches:
    return [(condition, _OPPOSITE[answer]) for condition, answer in answers]


def _narrowed(answers: SourceBranches, undecided: int, further: SourceBranches) -> SourceBranches:
    """``answers``, but with the ``further`` ones wherever they are ``undecided``."""
    pieces = []
    for condition, answer in answers:
        if answer == undecided:
            pieces += [(condition.intersect(part), later) for part, later in further]
        else:
            pieces.append((condition, answer))
    return [piece for piece in pieces if piece[0].takes_values or piece[0].missing]


def _literal_type(field: Field, name: str) -> str:
    is_compared_as_number = field.data_type == "boolean" and name in ORDERINGS
    return "double" if is_compared_as_number else field.data_type


def _check_ordering(field: Field, name: str) -> None:
    if field.order:
        can_order = isinstance(field.column, Categories)
    else:
        is_number = field.data_type in NUMBER_TYPES and field.optype != "categorical"
        can_order = is_number or field.data_type == "boolean"
    if not can_order:
        raise unsupported(
            f"the ordering of the {field.optype} {field.data_type} field {brief(name)}",
            "Make it a continuous number, or an ordinal string or integer with listed Values.",
        )


def _answering(field: Field, name: str, values: list[Value]) -> Callable[[Cell], int]:
    """A test's answer for each cell of a category; among the _NEGATIONS, its opposite's."""
    ranks = {value: rank for rank, value in enumerate(field.order)}
    members = set(values)

    def answer(cell: Cell) -> int:
        if name in ("isMissing", "isNotMissing"):
            return FALSE if cell is None else TRUE
        if cell is None:
            return UNKNOWN
        if name not in ORDERINGS:
            return TRUE if cell in members else FALSE
        pair = (ranks.get(cell), ranks.get(values[0])) if ranks else (cell, values[0])
        if None in pair or cell is UNLISTED:
            return FAILED
        return TRUE if ORDERINGS[name](*pair) else FALSE

    return answer


def _field(lineage: Lineage, values: list[Value] | None, tests: list[Element]) -> Field:
    source, treatments, steps = lineage
    column = source.numbers(treatments) if values is None else source.categories(values, treatments)
    is_filled = any(treatment.missing not in (None, REFUSED) for treatment in treatments)
    if is_filled or any(test.get("operator") in ("isMissing", "isNotMissing") for test in tests):
        column = column.with_seen_missing()
    optype = treatments[-1].optype
    order = tuple(source.valid) if optype == "ordinal" else ()
    field = Field(column, source.data_type, optype, order)
    for step in steps:
        field = derive(field, step, source.is_exact_in_float32(treatments[0]))
    return field


def _idle_column(field: DataField) -> Column:
    """The column of an input that no tree reads, so that any value of it will do."""
    column = Numbers(field.name, float32=field.data_type == "float")
    is_category = field.valid and not (field.is_number and field.optype == "continuous")
    return column.over(distinct(field.valid)) if is_category else column
