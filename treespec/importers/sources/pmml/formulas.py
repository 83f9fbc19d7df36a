"""An expression of one field, as a function that is monotone between known cuts.

Each operation adds the cuts at which its argument passes a value where it turns or jumps, such as 0
for ``abs`` or the edge of a bin. So a test of the result can be undone exactly, by bisection on
each piece. An operation that may turn anywhere is refused.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from treespec.importers.arithmetic import apply
from treespec.importers.columns import REFUSED, Cell, Numbers
from treespec.importers.errors import SourceError
from treespec.importers.sources.pmml.document import CAST, NUMBER_TYPES, parsed, typed
from treespec.importers.sources.pmml.inputs import UNLISTED
from treespec.importers.sources.pmml.lookups import LOOKUPS, Unfoldable, is_number
from treespec.model.floats import INF, above, below, last_float, to_float32

_MOST_OPERATIONS = 300
_INTEGERS = 2**31
# Near these, rounding starts to give numbers that are no 32-bit integers.
_INTEGER_ENDS = [end - offset for end in (-_INTEGERS, _INTEGERS) for offset in (0, 0.5, 1)]
# The type of an 'if' whose results are numbers of different types. Each row gets its own.
MIXED = "mixed"
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}


class Formula(NamedTuple):
    """``at`` gives the cell for a raw input, which is None if missing.

    Between neighbouring ``cuts`` on a raw number, the cells are one constant, or numbers that only
    rise or only fall; on a straight line, if ``is_linear``. ``cuts`` is None for a raw category.
    ``cost`` counts the operations that ``at`` takes.
    """

    at: Callable[[Any], Cell]
    data_type: str
    cuts: tuple[float, ...] | None = ()
    is_linear: bool = True
    cost: int = 1

    def pieces(self, further: Iterable[float] = ()) -> Iterator[tuple[float, float]]:
        """The first and last raw number of each piece, with ``further`` cuts."""
        first = -INF
        for last in sorted({*(self.cuts or ()), *further, INF}):
            yield first, last
            first = above(last)

    def crossings(self, values: Iterable[Any], piece: tuple[float, float]) -> Iterator[float]:
        """The cuts within a piece at which the cell reaches one of ``values``, or leaves it."""
        start, end = map(self.at, piece)
        if not (is_number(start) and is_number(end)) or start == end:
            return
        tests = (operator.lt, operator.le) if start < end else (operator.gt, operator.ge)
        for value in filter(is_number, values):
            for test in tests:
                if test(start, value) and not test(end, value):
                    yield last_float(partial(self._passes, test, value), *piece)

    def _passes(self, test: Callable[[Any, Any], bool], value: float, raw: float) -> bool:
        return test(self.at(raw), value)


def input_formula(column: Numbers, data_type: str) -> Formula:
    def at(raw: float | None) -> Cell:
        cell = column.missing_cell if raw is None else apply(column.steps, raw)
        for hole in column.holes:
            if raw is not None and hole.first <= raw <= hole.last:
                cell = hole.cell
        return to_float32(cell) if column.float32 and is_number(cell) else cell

    ends = (end for hole in column.holes for end in (below(hole.first), hole.last))
    return Formula(at, data_type, tuple(end for end in ends if end > -INF))


def formula_of(expression: Element, field: Formula) -> Formula:
    """An expression in which every field is ``field``. Raises Unfoldable."""
    tag = expression.tag
    if tag == "Constant":
        text = expression.text or ""
        data_type = expression.get("dataType") or _constant_type(text)
        value = None if expression.get("missing") in ("true", "1") else typed(text, data_type)
        return Formula(lambda _: value, data_type, None if field.cuts is None else ())
    if tag in ("Apply", CAST):
        if expression.find("FieldRef[@mapMissingTo]") is not None:
            # JPMML takes that filling for text, on which most functions fail.
            raise Unfoldable("a FieldRef with mapMissingTo among a function's arguments")
        arguments = [formula_of(part, field) for part in expression]
        if tag == CAST:
            return cast(arguments[0], expression.attrib["dataType"])
        return _applied(expression.attrib["function"], arguments)
    found = field
    if tag != "FieldRef":
        change, data_type, turns = LOOKUPS[tag](expression, field.data_type)
        found = _combined(lambda x: x if x is None else change(x), [field], data_type, turns)
    if "mapMissingTo" not in expression.attrib:
        return found
    filling = typed(expression.attrib["mapMissingTo"], found.data_type)
    filled = found._replace(cost=found.cost + field.cost)
    return filled._replace(at=lambda x: filling if field.at(x) is None else found.at(x))


def cast(formula: Formula, data_type: str) -> Formula:
    """The formula in the type that a field or a function declares."""
    if data_type == formula.data_type:
        return formula
    if data_type not in ("float", "double") and not _is_stepwise(formula):
        raise Unfoldable(f"the cast of a continuous number to {data_type}")
    return formula._replace(at=lambda x: cast_cell(formula.at(x), data_type), data_type=data_type)


def cast_cell(cell: Cell, data_type: str) -> Cell:
    if cell is None or cell is UNLISTED or cell is REFUSED:
        return cell
    if data_type == "string":
        return cell if isinstance(cell, str) else str(cell).lower()
    if isinstance(cell, str) and (cell := parsed(cell, data_type)) is None:
        return REFUSED
    if data_type == "boolean":
        return bool(cell) if cell in (0, 1) else REFUSED
    if data_type == "integer":
        return int(cell) if float(cell).is_integer() else REFUSED
    return to_float32(cell) if data_type == "float" else float(cell)


def _is_stepwise(formula: Formula) -> bool:
    pieces = () if formula.cuts is None else formula.pieces()
    return all(formula.at(first) == formula.at(last) for first, last in pieces)


def _constant_type(text: str) -> str:
    if text.lstrip("+-").isdecimal():
        return "integer"
    return "double" if "." in text and parsed(text, "double") is not None else "string"


def _combined(
    operation: Callable[..., Cell],
    arguments: Sequence[Formula],
    data_type: str,
    turns: Sequence[Any] = (),
    is_linear: bool = False,
) -> Formula:
    """An operation that turns or jumps only where an argument passes one of ``turns``."""
    functions = [argument.at for argument in arguments]

    def at(raw: Any) -> Cell:
        cells = [function(raw) for function in functions]
        return REFUSED if REFUSED in cells else operation(*cells)

    cost = 1 + sum(argument.cost for argument in arguments)
    if cost > _MOST_OPERATIONS:
        raise Unfoldable(f"more than {_MOST_OPERATIONS} operations")
    if any(argument.cuts is None for argument in arguments):
        return Formula(at, data_type, None, cost=cost)
    cuts = {cut for argument in arguments for cut in argument.cuts or ()}
    for argument in arguments if turns else ():
        cuts.update(cut for piece in argument.pieces() for cut in argument.crossings(turns, piece))
    is_linear = is_linear and all(argument.is_linear for argument in arguments)
    return Formula(at, data_type, tuple(cuts), is_linear, cost)


def _directions(
    result: Formula, arguments: Sequence[Formula]
) -> Iterator[tuple[tuple[float, float], list[int]]]:
    """Each piece of the result, with 1, -1 or 0 for each argument that rises, falls or is level."""
    for piece in () if result.cuts is None else result.pieces():
        ends = [[argument.at(end) for end in piece] for argument in arguments]
        yield piece, [0 if a == b else 1 if a < b else -1 for a, b in ends]


def _applied(name: str, arguments: Sequence[Formula]) -> Formula:
    if not (name in _UNARY or name in _BINARY or name in _TESTS or name == "if"):
        raise Unfoldable(f"the function {name!r}")
    fewest, most = _ARITIES.get(name, (1, 1) if name in _UNARY else (2, 2))
    if not fewest <= len(arguments) <= most:
        raise SourceError(f"{name!r} has {len(arguments)} arguments. Export the model again.")
    if name == "if":
        return _chosen(*arguments)
    return _compared(name, arguments) if name in _TESTS else _computed(name, arguments)


def _computed(name: str, arguments: Sequence[Formula]) -> Formula:
    if any(argument.data_type not in (*NUMBER_TYPES, MIXED) for argument in arguments):
        raise Unfoldable(f"the function {name!r} of something other than numbers")
    if name in _UNARY:
        operation, turns, own_type = _UNARY[name]
    else:
        # Zero and infinity may give no number at all, as in their product.
        operation, turns, own_type = _BINARY[name], [-INF, 0, INF], None
    data_type = own_type or _common_type(arguments)
    if data_type == "integer" and name in ("/", "pow"):
        if name == "pow":
            raise Unfoldable("a power of two integers")
        operation = _whole_quotient
    if name == "round" and arguments[0].data_type == "float":
        operation = _rounded_float

    def computed(*cells: Cell) -> Cell:
        if UNLISTED in cells:
            raise Unfoldable(f"the function {name!r} of a category's unlisted values")
        if None in cells:
            if name in ("min", "max"):
                return cast_cell(next((c for c in cells if c is not None), None), data_type)
            return None if name in ("+", "-", "*", "/") else REFUSED
        try:
            value = operation(*cells)
        except ValueError:
            return REFUSED
        if value != value:
            return REFUSED
        return to_float32(value) if data_type == "float" else float(value)

    is_linear = name in ("+", "-", "*", "/", "abs")
    result = _combined(computed, arguments, data_type, turns, is_linear)
    return _without_turns(name, result, arguments) if len(arguments) == 2 else result


def _without_turns(name: str, result: Formula, arguments: Sequence[Formula]) -> Formula:
    """The result of a binary operation, once it is shown to be monotone in each piece."""
    is_linear = result.is_linear
    for piece, (left, right) in _directions(result, arguments):
        is_linear &= not (right and (name == "/" or (left and name == "*")))
        if not (left and right) or (name in ("+", "-") and result.is_linear):
            continue
        if name in ("*", "/"):
            # Neither changes its sign within a piece, so what counts is whether each one grows.
            left, right = (
                sign if sum(map(argument.at, piece)) > 0 else -sign
                for sign, argument in zip((left, right), arguments, strict=True)
            )
        if name == "pow" or (left == right) == (name in ("-", "/")):
            raise Unfoldable(f"{name!r} of two terms that both change with the field")
    return result._replace(is_linear=is_linear)


def _compared(name: str, arguments: Sequence[Formula]) -> Formula:
    """A comparison, or a logical function of comparisons."""
    test, (first, *others) = _TESTS[name], arguments
    if name != "threshold" and first.data_type not in ("double", "integer", MIXED):
        others = [cast(other, first.data_type) for other in others]
    elif any(other.data_type not in (*NUMBER_TYPES, MIXED) for other in others):
        others = [cast(other, "double") for other in others]
    arguments = [first, *others]

    def answer(*cells: Cell) -> Cell:
        if None in cells and not name.startswith("is"):
            return REFUSED
        if (name in ORDERINGS or name == "threshold") and not all(map(is_number, cells)):
            raise Unfoldable(f"the function {name!r} of something other than numbers")
        return float(test(*cells)) if name == "threshold" else bool(test(*cells))

    result = _combined(
        answer, arguments, _common_type(arguments) if name == "threshold" else "boolean"
    )
    cuts = list(result.cuts or ())
    for piece, directions in _directions(result, arguments):
        varying = [argument for argument, sign in zip(arguments, directions, strict=True) if sign]
        if len(varying) > 1:
            raise Unfoldable(f"{name!r} of two terms that both change with the field")
        level = [a.at(piece[0]) for a, sign in zip(arguments, directions, strict=True) if not sign]
        cuts += (cut for argument in varying for cut in argument.crossings(level, piece))
    return result if result.cuts is None else result._replace(cuts=tuple(cuts), is_linear=True)


def _chosen(test: Formula, *branches: Formula) -> Formula:
    types = {branch.data_type for branch in branches}
    if test.data_type != "boolean" or (len(types) > 1 and not types <= {*NUMBER_TYPES, MIXED}):
        raise Unfoldable("an 'if' without a boolean condition, or with results of two kinds")

    def at(raw: Any) -> Cell:
        answer = test.at(raw)
        if answer is None or answer is REFUSED:
            return answer
        if answer:
            return branches[0].at(raw)
        return branches[1].at(raw) if len(branches) > 1 else None

    data_type = types.pop() if len(types) == 1 else MIXED
    # This takes only the cuts and the cost of the combination, which would compute both branches.
    # The one that is not chosen may fail.
    return _combined(max, [test, *branches], data_type, is_linear=True)._replace(at=at)


def _common_type(arguments: Sequence[Formula]) -> str:
    types = {argument.data_type for argument in arguments}
    if MIXED in types and "double" not in types:
        raise Unfoldable("arithmetic on an 'if' whose results differ in type")
    return next(name for name in reversed(NUMBER_TYPES) if name in types)


def _quotient(top: float, bottom: float) -> float:
    return top / bottom if bottom else top * INF


def _whole_quotient(top: float, bottom: float) -> float:
    return math.trunc(top / bottom) if bottom and math.isfinite(top) else math.nan


def _logarithm(function: Callable[[float], float], zero: float) -> Callable[[float], float]:
    return lambda x: -INF if x == zero else function(x)


def _saturating(function: Callable[..., float]) -> Callable[..., float]:
    """The function with infinity where Python overflows."""

    def saturated(x: float, *others: float) -> float:
        try:
            return function(x, *others)
        except OverflowError:
            return -INF if x < 0 and others and others[0] % 2 == 1 else INF

    return saturated


def _power(x: float, exponent: float) -> float:
    if x == 0 and exponent < 0:
        return INF
    return math.nan if x < 0 and exponent % 1 else _saturating(math.pow)(x, exponent)


def _half_up(x: float) -> int:
    return math.floor(x) + (x - math.floor(x) >= 0.5)


def _rounded_float(x: float) -> int:
    """Java rounds a float to the nearest 32-bit integer, however far off that is."""
    return _half_up(min(max(x, -_INTEGERS), _INTEGERS - 1))


def _whole(function: Callable[[float], int]) -> Callable[[float], float]:
    """A rounding function, which fails where its result is no 32-bit integer."""

    def rounded(x: float) -> float:
        whole = function(x) if math.isfinite(x) else INF
        return whole if -_INTEGERS <= whole < _INTEGERS else math.nan

    return rounded


# Each function of one number, the values at which it turns or begins, and its type if that is set.
_UNARY: dict[str, tuple[Callable[..., Any], list[float], str | None]] = {
    "ln": (_logarithm(math.log, 0), [0], "double"),
    "log10": (_logarithm(math.log10, 0), [0], "double"),
    "ln1p": (_logarithm(math.log1p, -1), [-1], "double"),
    "sqrt": (math.sqrt, [0], "double"),
    "exp": (_saturating(math.exp), [], "double"),
    "expm1": (_saturating(math.expm1), [], "double"),
    "abs": (abs, [0], None),
    "floor": (_whole(math.floor), _INTEGER_ENDS, "integer"),
    "ceil": (_whole(math.ceil), _INTEGER_ENDS, "integer"),
    "round": (_whole(_half_up), _INTEGER_ENDS, "integer"),
}
_BINARY: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "pow": _power,
    "min": min,
    "max": max,
}
_TESTS: dict[str, Callable[..., Any]] = {
    **ORDERINGS,
    "equal": operator.eq,
    "notEqual": operator.ne,
    "threshold": operator.gt,
    "not": operator.not_,
    "isMissing": lambda cell: cell is None,
    "isNotMissing": lambda cell: cell is not None,
    "isIn": lambda cell, *members: cell in members,
    "isNotIn": lambda cell, *members: cell not in members,
    "and": lambda *answers: all(answers),
    "or": lambda *answers: any(answers),
}
_ARITIES: dict[str, tuple[int, float]] = {
    **dict.fromkeys(["isMissing", "isNotMissing", "not"], (1, 1)),
    **dict.fromkeys(["isIn", "isNotIn", "and", "or"], (2, INF)),
    "if": (2, 3),
}
