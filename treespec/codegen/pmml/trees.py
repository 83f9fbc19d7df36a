"""A tree as PMML's Nodes."""

import math
from collections.abc import Callable, Sequence

from treespec.codegen.pmml.fields import FALSE, TRUE, Fields
from treespec.codegen.pmml.markup import spelled
from treespec.errors import ModelError
from treespec.model import ClassLeaf, Leaf, NoPrediction, Split, Tree, Value
from treespec.model.bulk import suits_arrays
from treespec.model.floats import number_text

# A leaf's attributes, each after a space, and what follows its predicate.
LeafParts = tuple[str, str]

_DEEPEST_INDENT = 12
_NO_CHILD = f"<Node>{FALSE}</Node>"


def tree_nodes(
    tree: Tree, fields: Fields, parts_of: Callable[[Leaf], LeafParts], root: str = TRUE
) -> str:
    """The root Node, with a line for each node below it.

    A row takes the first child whose predicate is true, and gets no prediction if none is. So a
    branch to no prediction is left out. Where none is left out, the branch for missing values
    comes last and takes whatever remains.
    """
    nodes, lines = list(tree.nodes), []
    has_null_leaves, predicate_of = tree.has_null_leaves, fields.predicate
    known = fields.cut_predicates(tree) if suits_arrays(tree.n_nodes) else {}
    pending: list[str | tuple[int, str, str]] = [(0, root, "")]
    while pending:
        if isinstance(step := pending.pop(), str):
            lines.append(step)
            continue
        index, predicate, margin = step
        node = nodes[index]
        if isinstance(node, NoPrediction):  # Only a root.
            lines.append(f"<Node>{predicate}{_NO_CHILD}</Node>")
        elif not isinstance(node, Split):
            attributes, content = parts_of(node)
            lines.append(f"{margin}<Node{attributes}>{predicate}{content}</Node>")
        else:
            every = node.destinations()
            kept = [(condition, child) for condition, child in every if child is not None]
            if has_null_leaves:
                kept = [branch for branch in kept if not isinstance(nodes[branch[1]], NoPrediction)]
            lines.append(f"{margin}<Node>{predicate}{'' if kept else _NO_CHILD}")
            pending.append(f"{margin}</Node>")
            inner = margin + " " if len(margin) < _DEEPEST_INDENT else margin
            if len(kept) == len(every):
                pending += [(child, TRUE, inner) for taken, child in kept if taken.missing]
                kept = [branch for branch in kept if not branch[0].missing]
            for taken, child in reversed(kept):
                pending.append((child, known.get(child) or predicate_of(taken), inner))
    return "\n".join(lines)


def number_parts(number: float, leaf: Leaf) -> LeafParts:
    return f' score="{number_text(number)}"{_record_count(leaf.n_rows)}', ""


def class_parts(classes: Sequence[Value], is_vote: bool) -> Callable[[Leaf], LeafParts]:
    """Makes a function that writes a leaf's class and distribution. A vote is certain."""
    labels = {label: spelled(label) for label in classes}
    starts = [f'<ScoreDistribution value="{label}" recordCount="' for label in labels.values()]

    def parts_of(leaf: Leaf) -> LeafParts:
        assert isinstance(leaf, ClassLeaf)
        if is_vote:
            leaf = ClassLeaf(leaf.predict, rows=leaf.rows)
        probabilities = leaf.probabilities(tuple(classes))
        label = (
            classes[probabilities.index(max(probabilities))]
            if leaf.predict is None
            else leaf.predict
        )
        attributes = f' score="{labels[label]}"{_record_count(leaf.n_rows)}'
        if leaf.counts and any(leaf.counts) and leaf.proba is None:
            tails = [f'{number_text(count)}"/>' for count in leaf.counts]
        else:
            _check_total(probabilities)
            counts = [probability * (leaf.n_rows or 1) for probability in probabilities]
            pairs = zip(
                leaf.counts if leaf.counts and leaf.n_rows else counts, probabilities, strict=True
            )
            tails = [f'{number_text(n)}" probability="{number_text(p)}"/>' for n, p in pairs]
        return attributes, "".join(map(str.__add__, starts, tails))

    return parts_of


def _record_count(rows: float | None) -> str:
    return "" if rows is None else f' recordCount="{number_text(rows)}"'


def _check_total(probabilities: Sequence[float]) -> None:
    if not math.isclose(total := sum(probabilities), 1, rel_tol=1e-12):
        raise ModelError(
            f"a leaf's proba adds up to {number_text(total)}, and PMML's engines would rescale it. "
            "Make it add up to 1, or give counts."
        )
