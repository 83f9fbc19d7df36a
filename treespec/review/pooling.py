"""One leaf for the training rows of two."""

from treespec.model import ClassLeaf, Leaf, Model, Value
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
    return heir._replace(rows=rows, weight=weight, note=note)


def weight_of(leaf: Leaf) -> float:
    """The leaf's training weight, or 0 if it is unknown."""
    if leaf.weight is not None:
        return leaf.weight
    if isinstance(leaf, ClassLeaf) and leaf.counts:
        return sum(leaf.counts)
    return leaf.rows or 0


def _pooled_classes(
    one: ClassLeaf, other: ClassLeaf, rows: int | None, classes: tuple[Value, ...]
) -> ClassLeaf:
    if one.proba is None and other.proba is None:
        counted = [leaf.counts for leaf in (one, other) if leaf.counts is not None]
        counts = tuple(map(sum, zip(*counted, strict=True))) or None
        is_implied = one.rows is None and other.rows is None
        return ClassLeaf(one.predict, counts, rows=None if is_implied else rows)
    fraction = (weight_of(other) or 1) / ((weight_of(one) or 1) + (weight_of(other) or 1))
    pairs = zip(one.probabilities(classes), other.probabilities(classes), strict=True)
    return ClassLeaf(one.predict, proba=tuple(a + (b - a) * fraction for a, b in pairs), rows=rows)
