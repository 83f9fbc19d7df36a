"""One leaf for the training rows of two."""

from treespec.model import ClassLeaf, Leaf, Model, Value, ValueLeaf
from treespec.review.notes import joined_notes


def pooled_leaf(model: Model, heir: Leaf, other: Leaf, *, keep_scores: bool) -> Leaf:
    """``heir`` with the rows, weight and note of ``other`` added. The classes' counts add up too,
    unless that would move scores that are to be kept."""
    known = [leaf.n_rows for leaf in (heir, other) if leaf.n_rows is not None]
    rows = round(sum(known)) if known else None
    note = joined_notes([heir.note, other.note])
    weight = None
    if heir.weight is not None or other.weight is not None:
        weight = weight_of(heir) + weight_of(other)
    if isinstance(heir, ClassLeaf) and isinstance(other, ClassLeaf):
        pooled = _pooled_classes(heir, other, rows, model.classes or ())
        if not keep_scores or model.outputs.scores(pooled) == model.outputs.scores(heir):
            return model.outputs.checked(pooled._replace(weight=weight, note=note))
    if isinstance(heir, ValueLeaf) and isinstance(other, ValueLeaf):
        heir = heir._replace(mean=_pooled_mean(heir, other))
    return heir._replace(rows=rows, weight=weight, note=note)


def weight_of(leaf: Leaf) -> float:
    """The leaf's training weight, or 0 if it is unknown."""
    if leaf.weight is not None:
        return leaf.weight
    if isinstance(leaf, ClassLeaf) and leaf.counts:
        return sum(leaf.counts)
    return leaf.rows or 0


def _pooled_mean(one: ValueLeaf, other: ValueLeaf) -> float | None:
    """The mean of both leaves' rows, where either states one beside its prediction."""
    if one.mean is None and other.mean is None:
        return None
    first, second = (leaf.predict if leaf.mean is None else leaf.mean for leaf in (one, other))
    return first + (second - first) * weight_of(other) / (weight_of(one) + weight_of(other) or 1)


def _pooled_classes(
    one: ClassLeaf, other: ClassLeaf, rows: int | None, classes: tuple[Value, ...]
) -> ClassLeaf:
    counted = [leaf.counts for leaf in (one, other) if leaf.counts is not None]
    counts = tuple(map(sum, zip(*counted, strict=True))) or None
    stated_rows = None if one.rows is None and other.rows is None else rows
    if one.proba is None and other.proba is None:
        return ClassLeaf(one.predict, counts, rows=stated_rows)
    fraction = (weight_of(other) or 1) / ((weight_of(one) or 1) + (weight_of(other) or 1))
    pairs = zip(one.probabilities(classes), other.probabilities(classes), strict=True)
    proba = tuple(a + (b - a) * fraction for a, b in pairs)
    if len(counted) == 2:
        return ClassLeaf(one.predict, counts, proba, stated_rows)
    return ClassLeaf(one.predict, proba=proba, rows=rows)
