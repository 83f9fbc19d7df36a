"""Reading conditions from text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from treespec.errors import ModelError, brief, suggest
from treespec.model.conditions import (
    Condition,
    Interval,
    Membership,
    among,
    anything,
    numbers_between,
    only_missing,
    values_between,
)
from treespec.model.features import Feature, Value
from treespec.model.spelling import BOOLEANS, NUMBER_PATTERN, OR_MISSING, QUOTED_PATTERN

_NUMBER = re.compile(NUMBER_PATTERN)
_FORMATTED_NUMBER = re.compile(r"[-+$€£¥]?[0-9][0-9.,' ]*+(?:[%$€£¥]|[A-Za-z]+)?")
_LOW_BOUND = re.compile(rf"({NUMBER_PATTERN}) *(<=?) *+(?=[^<]*<|\")")
_QUOTED_TEXT = re.compile(QUOTED_PATTERN)
_OPERATOR = re.compile(r"[<>]=?| is (?: *not )?| (?:not +)?in *\[")
_LIST_ITEM = re.compile(rf' *+({QUOTED_PATTERN}|[^,\[\]"]++) *+(?:,|\Z)')
_WORD = rf' *+({QUOTED_PATTERN}|[^<>="]++) *+'
_ORDERED_RUN = re.compile(rf"(?:{_WORD}(<=?))?{_WORD}([<>]=?){_WORD}")
_LONGEST_INTEGER = 400


class _Clause(NamedTuple):
    """A condition's words, before the feature gives them a type."""

    name: str
    low: tuple[float, bool] | None = None
    high: tuple[float, bool] | None = None
    values: tuple[str, ...] | None = None
    negated: bool = False
    or_missing: bool = False


def parse_condition(text: str, features: Mapping[str, Feature]) -> Condition:
    """Read one condition in the spec's grammar. ``str`` of the result spells it canonically."""
    if (run := _ordered_run(text, features)) is not None:
        return run
    clause = _read_clause(text)
    feature = features.get(clause.name)
    if feature is None:
        raise ModelError(
            f"{brief(clause.name)} is not one of the features. {suggest(clause.name, features)}"
        )
    if clause.low or clause.high:
        return _interval_of(clause, feature)
    if clause.values is None:
        if clause.negated:
            return anything(feature).with_missing(clause.or_missing)
        return only_missing(feature)
    if not feature.is_category:
        raise ModelError(
            f"{brief(feature.name)} is a number, so compare it with <, <=, > or >=, "
            "or declare it with type: category."
        )
    named = among(feature, (typed_value(value, feature) for value in clause.values))
    if clause.negated:
        (named,) = named.complement()
    return named.with_missing(clause.or_missing)


def infer_features(
    texts: Iterable[str], known: Mapping[str, Feature] | None = None
) -> dict[str, Feature]:
    """The features beyond those ``known`` that some conditions imply, by first mention."""
    known = known or {}
    mentioned: dict[str, dict[str, None]] = {}
    for clause in (_read_clause(text) for text in texts if _ordered_run(text, known) is None):
        if clause.name not in known:
            mentioned.setdefault(clause.name, {}).update(dict.fromkeys(clause.values or ()))
    return {name: _implied_feature(name, list(words)) for name, words in mentioned.items()}


def typed_value(word: str, feature: Feature) -> Value:
    """``word`` as the kind of value that the feature lists; unchanged if it is no such thing."""
    if feature.kind == "boolean":
        return BOOLEANS.get(word.lower(), word)
    return _number_of(word) if feature.kind == "number" and _NUMBER.fullmatch(word) else word


def class_named(classes: Sequence[Value], word: Value) -> Value:
    """The class itself, given it or its text."""
    target = Feature("class", "category", tuple(classes))
    label = word if word in target.codes else typed_value(str(word), target)
    if label not in target.codes:
        raise ModelError(f"{brief(word)} is not one of the classes. {suggest(word, classes)}")
    return classes[target.codes[label]]


def _number_of(word: str) -> int | float:
    is_integer = word.lstrip("+-").isdigit() and len(word) <= _LONGEST_INTEGER
    return int(word) if is_integer else float(word)


def _is_plain_number(word: str) -> bool:
    """Whether the word is just how a finite number is spelled, as 7 is and 007 is not."""
    return bool(_NUMBER.fullmatch(word)) and str(_number_of(word)) == word and "inf" not in word


def _implied_feature(name: str, words: list[str]) -> Feature:
    if not words:
        return Feature(name)
    if all(word in BOOLEANS for word in words):
        return Feature(name, "category", (False, True))
    if all(map(_is_plain_number, words)):
        return Feature(name, "category", tuple(map(_number_of, words)))
    return Feature(name, "category", tuple(words))


def _ordered_run(text: str, features: Mapping[str, Feature]) -> Membership | None:
    """The condition, if it compares an ordered category, as ``B1 < grade <= C4`` does."""
    text = text.strip()
    if not (found := _ORDERED_RUN.fullmatch(text.removesuffix(OR_MISSING))):
        return None
    low, low_operator, name, operator, operand = found.groups()
    feature = features.get(_unquoted(name.strip(), text))
    if feature is None or not feature.ordered:
        return None
    if low and operator[0] == ">":
        raise _not_a_condition(text)

    def bound(word: str, sign: str) -> tuple[int, bool]:
        value = typed_value(_unquoted(word.strip(), text), feature)
        return among(feature, [value]).codes[0], sign.endswith("=")

    if operator[0] == ">":
        run = values_between(feature, bound(operand, operator), None)
    else:
        lower = bound(low, low_operator) if low else None
        run = values_between(feature, lower, bound(operand, operator))
    return run.with_missing(text.endswith(OR_MISSING))


def _interval_of(clause: _Clause, feature: Feature) -> Interval:
    if feature.is_category:
        raise ModelError(
            f"{brief(feature.name)} is a category, so test it with is, is not, in or not in, "
            "or declare it with ordered: true."
        )
    return numbers_between(feature, clause.low, clause.high).with_missing(clause.or_missing)


def _read_clause(text: str) -> _Clause:
    rest = text.strip()
    or_missing = rest.endswith(OR_MISSING)
    rest = rest.removesuffix(OR_MISSING)
    low = None
    if bound := _LOW_BOUND.match(rest):
        low, rest = (float(bound[1]), bound[2] == "<="), rest[bound.end() :]
    quoted_name = _QUOTED_TEXT.match(rest)
    operator = _OPERATOR.search(rest, quoted_name.end() if quoted_name else 0)
    if operator is None or not operator.start():
        raise _not_a_condition(text)
    name = _unquoted(rest[: operator.start()].strip(), text)
    verb, operand = operator[0].strip(), rest[operator.end() :].strip()
    if verb[0] in "<>":
        if not _NUMBER.fullmatch(operand) and _FORMATTED_NUMBER.fullmatch(operand):
            raise ModelError(
                f"{brief(text)} is not a condition. Write its number with no thousands separator "
                "or unit, like 50000 or 0.05."
            )
        if not _NUMBER.fullmatch(operand) or (low and verb[0] == ">"):
            raise _not_a_condition(text)
        end = (float(operand), verb[-1] == "=")
        if verb[0] == "<":
            return _Clause(name, low, end, or_missing=or_missing)
        return _Clause(name, end, or_missing=or_missing)
    if low or not operand:
        raise _not_a_condition(text)
    if verb[-1] == "[":
        values = _read_list(operand, text)
    else:
        values = None if operand == "missing" else (_unquoted(operand, text),)
    return _Clause(name, values=values, negated="not" in verb, or_missing=or_missing)


def _read_list(operand: str, text: str) -> tuple[str, ...] | None:
    if not operand.endswith("]"):
        raise _not_a_condition(text)
    items = operand[:-1].strip()
    values, position = [], 0
    while position < len(items):
        item = _LIST_ITEM.match(items, position)
        if item is None:
            raise _not_a_condition(text)
        values.append(_unquoted(item[1].strip(), text))
        position = item.end()
    return tuple(values)


def _unquoted(word: str, text: str) -> str:
    if not word.startswith('"'):
        return word
    try:
        return str(json.loads(word))
    except ValueError:
        raise ModelError(
            f"the quotes in {brief(text)} do not pair up. Quote a name or value as JSON does."
        ) from None


def _not_a_condition(text: str) -> ModelError:
    return ModelError(
        f"{brief(text)} is not a condition. Write it like x <= 3, 1 < x <= 3, x is a, "
        "x not in [a, b] or x is missing."
    )
