"""Features as PMML's fields, and conditions as its predicates."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from treespec.codegen.input_columns import input_columns, unusable_column
from treespec.codegen.pmml.markup import UNWRITABLE, block, spelled, tag, value_type
from treespec.codegen.program import CACHE_SIZE
from treespec.errors import ModelError, brief
from treespec.model import Condition, Feature, Interval, Membership, Model, Tree, Value
from treespec.model.floats import INF, written_threshold
from treespec.model.guards import admitted, is_guarded

TRUE, FALSE = "<True/>", "<False/>"

# An Array cannot escape a backslash, and readers differ on what else parts or pads its values.
_SAFE_IN_ARRAY = re.compile(r'[^\s\\"]+(?: [^\s\\"]+)*')
# By 2 * (the branch takes the high side) + (the threshold itself is on the low side).
_OPERATORS = ("lessThan", "lessOrEqual", "greaterOrEqual", "greaterThan")


class Fields:
    """A model's features under their ``names`` in the document."""

    def __init__(self, model: Model, columns: Mapping[str, str] | None) -> None:
        self._features = list(model.features.values())
        self.names = input_columns(model, columns)
        for feature in self._features:
            if UNWRITABLE.search(self.names[feature.name]):
                raise unusable_column(feature.name, "XML cannot hold its control character")
        self._spelled = {name: spelled(column) for name, column in self.names.items()}
        self.predicate = lru_cache(CACHE_SIZE)(self._predicate)

    def data_fields(self) -> list[str]:
        return [self._data_field(feature) for feature in self._features]

    def mining_fields(self) -> list[str]:
        return [
            tag(
                "MiningField",
                name=self.names[feature.name],
                invalidValueTreatment=_invalid_treatment(feature),
            )
            for feature in self._features
        ]

    def guard(self) -> str:
        """What every row must pass. The fields say much of it too, but an engine may check only
        those that a row's path reads."""
        guarded = filter(is_guarded, self._features)
        return _compound("and", [self.predicate(admitted(f)) for f in guarded]) or TRUE

    def cut_predicates(self, tree: Tree) -> dict[int, str]:
        """``predicate`` for the branches that take one side of a cut and nothing else, by their
        nodes. They are most of a large tree's, and numpy finds their thresholds all at once."""
        import numpy as np

        from treespec.model.arrays import Forest
        from treespec.model.float_arrays import below, shortest_thresholds

        branches, fields = Forest.of([tree], self._features).branches, [*self._spelled.values()]
        is_low, is_high = branches.first == -INF, branches.last == INF
        is_cut = branches.is_bounded & (is_low != is_high) & ~branches.takes_missing
        nodes = np.flatnonzero(is_cut)
        cuts = np.where(is_low, branches.last, below(branches.first))[nodes]
        thresholds, stays_low = shortest_thresholds(cuts, branches.is_float32[nodes])
        operators = 2 * is_high[nodes] + stays_low
        columns = [a.tolist() for a in (nodes, branches.feature[nodes], operators, thresholds)]
        return {
            node: _simple(fields[feature], _OPERATORS[operator], threshold)
            for node, feature, operator, threshold in zip(*columns, strict=True)
        }

    def _data_field(self, feature: Feature) -> str:
        name = self.names[feature.name]
        if feature.is_category:
            values = [tag("Value", value=value) for value in feature.values]
            data_type = value_type(feature.values[0])
            return block("DataField", *values, name=name, optype="categorical", dataType=data_type)
        data_type = "float" if feature.is_float32 else "double"
        intervals = _valid_intervals(feature)
        return block("DataField", *intervals, name=name, optype="continuous", dataType=data_type)

    def _predicate(self, condition: Condition) -> str:
        """True for the inputs that the condition takes, and false or unknown for the others."""
        field = self._spelled[condition.feature.name]
        if not condition.takes_values:
            return _simple(field, "isMissing")
        if condition.takes_all_values:
            present = _simple(field, "isNotMissing")
        elif isinstance(condition, Membership):
            present = _membership(field, condition)
        else:
            present = _bounds(field, condition)
        if condition.missing:
            return _compound("or", [present, _simple(field, "isMissing")])
        return present


def _invalid_treatment(feature: Feature) -> str | None:
    """None leaves PMML's default, which turns the row away."""
    if feature.is_category:
        return None if feature.required or feature.listed_only else "asIs"
    return "asMissing" if feature.missing_range else None


def _valid_intervals(feature: Feature) -> list[str]:
    """The numbers that are not missing, or else those within the feature's range."""
    ends = feature.missing_range or feature.range
    if ends is None:
        return []
    low, high = (written_threshold(end, feature.is_float32) for end in ends)
    left, right = None if low == -INF else low, None if high == INF else high
    if not feature.missing_range:
        if left is None and right is None:
            return []
        return [tag("Interval", closure="closedClosed", leftMargin=left, rightMargin=right)]
    if left is None and right is None:
        raise ModelError(
            f"every number of {brief(feature.name)} counts as missing, which PMML cannot say. "
            "Narrow its missing_range."
        )
    below = [] if left is None else [tag("Interval", closure="openOpen", rightMargin=left)]
    above = [] if right is None else [tag("Interval", closure="openOpen", leftMargin=right)]
    return below + above


def _bounds(field: str, interval: Interval) -> str:
    tests = []
    if low := interval.low:
        tests.append(_simple(field, "greaterOrEqual" if low[1] else "greaterThan", low[0]))
    if high := interval.high:
        tests.append(_simple(field, "lessOrEqual" if high[1] else "lessThan", high[0]))
    return _compound("and", tests)


def _membership(field: str, membership: Membership) -> str:
    is_negated = membership.unlisted
    values = membership.excluded if is_negated else membership.values
    texts = [value for value in values if isinstance(value, str)]
    is_boolean = membership.feature.kind == "boolean"
    if len(values) == 1 or is_boolean or not all(map(_SAFE_IN_ARRAY.fullmatch, texts)):
        operator, joiner = ("notEqual", "and") if is_negated else ("equal", "or")
        return _compound(joiner, [_simple(field, operator, value) for value in values])
    items = [f'"{spelled(v)}"' if " " in str(v) else spelled(v) for v in values]
    array = tag("Array", " ".join(items), n=len(items), type="string" if texts else "real")
    operator = "isNotIn" if is_negated else "isIn"
    return (
        f'<SimpleSetPredicate field="{field}" booleanOperator="{operator}">{array}'
        "</SimpleSetPredicate>"
    )


def _simple(field: str, operator: str, value: Value | None = None) -> str:
    operand = "" if value is None else f' value="{spelled(value)}"'
    return f'<SimplePredicate field="{field}" operator="{operator}"{operand}/>'


def _compound(operator: str, parts: Sequence[str]) -> str:
    if len(parts) < 2:
        return "".join(parts)
    return tag("CompoundPredicate", *parts, booleanOperator=operator)
