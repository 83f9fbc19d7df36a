"""One space of rows for two models that may declare their features differently."""

from dataclasses import replace

from treespec.model import Condition, Feature, Interval, Membership, Model, Region, Tree
from treespec.model.conditions import among, interval, only_missing
from treespec.model.floats import INF, above, below
from treespec.model.traversal import LazyBranches
from treespec.review.examples import Examples


class Alignment:
    """``features`` can say exactly what either model's conditions say, apart from ``conflicts``:
    the names of features for which no value suits both, such as text against a number."""

    def __init__(self, old: Model, new: Model, *, examples: Examples | None = None) -> None:
        self.examples = examples or Examples([old, new])
        self.features = {feature.name: feature for feature in old.used_features}
        self.conflicts: list[str] = []
        for feature in new.used_features:
            earlier = self.features.get(feature.name, feature)
            if (shared := _shared(earlier, feature)) is None:
                self.conflicts.append(feature.name)
            else:
                self.features[feature.name] = shared
        # By identity, since comparing two large categories takes as long as reading their values.
        self._same_codes = {
            id(feature)
            for tree in (*old.trees, *new.trees)
            for feature in tree.features.values()
            if feature.is_category and feature.values == self.features[feature.name].values
        }

    def branches(self, tree: Tree) -> LazyBranches:
        """The branches of a tree of either model, on the shared features."""
        return LazyBranches(tree, self._restate)

    def around(self, region: Region) -> Region:
        """A region on the shared features that holds one of either model's."""
        names = self.features.keys() - self.conflicts
        restated = (self._restate(c) for c in region if c.feature.name in names)
        return Region(pieces[0] for pieces in restated if len(pieces) == 1)

    def _restate(self, condition: Condition) -> list[Condition]:
        shared = self.features[condition.feature.name]
        if isinstance(condition, Membership) and shared.is_category:
            return [_regrouped(condition, shared, id(condition.feature) in self._same_codes)]
        if isinstance(condition, Membership):
            spans = _points(condition)
        elif condition.feature.missing_span is None:
            return [Interval(shared, condition.first, condition.last, condition.missing)]
        else:
            spans = _spans(condition, shared)
        pieces = [piece for span in spans if (piece := interval(shared, *span)).takes_values]
        if condition.missing:
            return [pieces[0].with_missing(), *pieces[1:]] if pieces else [only_missing(shared)]
        return [*pieces]


def _shared(old: Feature, new: Feature) -> Feature | None:
    seen_missing = old.seen_missing or new.seen_missing
    if (old.kind == "text") != (new.kind == "text"):
        return None
    if old.is_category and new.is_category:
        values = [*dict.fromkeys([*old.values, *new.values])]
        if old.kind != new.kind:
            values = [int(value) if isinstance(value, bool) else value for value in values]
        is_ordered = old.ordered and new.ordered and old.values == new.values
        return replace(old, values=tuple(values), seen_missing=seen_missing, ordered=is_ordered)
    if any(float(value) != value for value in (*old.values, *new.values)):
        return None  # A category tells apart whole numbers that are one float64.
    is_alike = (old.type, old.missing_range) == (new.type, new.missing_range)
    return Feature(
        old.name,
        old.type if old.type == new.type else "number",
        seen_missing=seen_missing,
        missing_range=old.missing_range if is_alike else None,
    )


def _regrouped(condition: Membership, shared: Feature, has_same_codes: bool) -> Membership:
    if has_same_codes:
        mask = condition.mask
    elif condition.unlisted:
        mask = shared.all_values_mask ^ among(shared, condition.excluded).mask
    else:
        mask = among(shared, condition.values).mask
    # Where no unlisted value exists, equal sets must still come out as equal conditions.
    unlisted = condition.unlisted if shared.has_unlisted else condition.missing
    return Membership(shared, mask, unlisted, condition.missing)


def _points(condition: Membership) -> list[tuple[float, float]]:
    """The numbers that a condition on a category of numbers takes."""
    if not condition.unlisted:
        return [(float(value), float(value)) for value in sorted(condition.values)]
    holes = sorted(map(float, condition.excluded))
    return list(zip([-INF, *map(above, holes)], [*map(below, holes), INF], strict=True))


def _spans(condition: Interval, shared: Feature) -> list[tuple[float, float]]:
    """The numbers that a condition takes, once those that count as missing are numbers again."""
    span = condition.feature.missing_span
    if span is None or shared.missing_span is not None:
        return [(condition.first, condition.last)]
    outside = Interval(shared, *span, missing=True).complement()
    spans = [(max(condition.first, o.first), min(condition.last, o.last)) for o in outside]
    return [*spans, span] if condition.missing else spans
