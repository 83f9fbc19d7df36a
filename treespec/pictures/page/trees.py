"""The cards of every tree, for the page's ``tree.js`` to draw."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from treespec.model import ClassLeaf, Leaf, Model
from treespec.model.arrays import Forest, Mask
from treespec.model.weighting import is_weighted
from treespec.pictures.content import PaintedTree, Painter, note_text
from treespec.text.numbers import count_text, percent_text
from treespec.text.phrases import is_distilled

# An ensemble with more nodes has cards for only the upper levels of all but the chosen tree.
MOST_CARDS = 150_000


def all_trees(
    painter: Painter, number: int, painted: PaintedTree, max_depth: int
) -> Iterator[dict[str, Any]]:
    """``painted`` is tree ``number``, which is always whole."""
    trees = painter.model.trees
    for own_number in range(1, len(trees) + 1):
        own = painted if own_number == number else painter.paint(own_number, max_depth, None)
        yield {"title": painter.words.title(own_number), "legend": own.legend, "cards": _cards(own)}


def affordable_depth(forest: Forest) -> int:
    """The depth down to which every tree can have cards."""
    n_levels = np.count_nonzero(np.bincount(forest.depth).cumsum() <= MOST_CARDS)
    return max(1, int(n_levels) - 1)


def nodes_with_cards(forest: Forest, number: int, max_depth: int) -> Mask:
    has_card = forest.depth <= max_depth
    has_card[forest.roots[number - 1] : forest.roots[number]] = True
    return has_card


def _cards(painted: PaintedTree) -> list[list[Any]]:
    cards = []
    for entry, face, weight in zip(painted.entries, painted.faces, painted.weights, strict=True):
        bar = [(round(length, 3), colour) for length, colour in face.bar]
        card = [entry.node, face.title, face.detail, face.colour, face.shade, bar]
        card.append(weight and round(weight, 3))
        if entry.note:
            card.append(note_text(entry.note))
        cards.append(card)
    return cards


def probability_captions(model: Model) -> list[str | None]:
    """What a row's probabilities are: for each leaf of a single tree, or once for an ensemble.
    None is for those that only repeat the decision, and would claim a certainty."""
    combine = model.combine
    if model.classes is None:
        return [None]
    if combine is None:
        return [_leaf_caption(model, leaf) for _, leaf in model.tree.leaves()]
    if combine.link == "step":
        return [None]
    caption = "of the votes" if combine.method == "vote" and not combine.calibration else ""
    if combine.threshold != 0.5:
        caption += f" (the threshold is {percent_text(combine.threshold, decimals=4)})"
    return [caption.strip()]


def _leaf_caption(model: Model, leaf: Leaf) -> str | None:
    if not isinstance(leaf, ClassLeaf) or not (leaf.proba or any(leaf.counts or ())):
        return None
    if is_distilled(model):
        return "as the original model expects in this leaf"
    if leaf.proba:
        return "as the spec states for this leaf"
    rows = count_text(leaf.n_rows or 0, "training row")
    return f"weighted, in this leaf's {rows}" if is_weighted(leaf) else f"of this leaf's {rows}"
