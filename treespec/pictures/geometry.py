"""Where everything in an SVG picture goes.

Levels follow one another *along* the picture, and a level's nodes stand side by side *across*
it. Each level is a band of curves, then one of edge labels, then one of cards, so that no edge
crosses any text but its own.
"""

from typing import NamedTuple

from treespec.pictures.content import Card, Picture
from treespec.pictures.measuring import Block, wrapped
from treespec.pictures.tidy import centres

SIZES = {"heading": 16, "title": 14, "edge_label": 13, "detail": 11}
MARGIN = 8
_TEXT_ROOM = 150
_NARROWEST_CARD, _CARD_PADDING, _BAR_HEIGHT = 76, 10, 9
_LABEL_PADDING, _LABEL_TO_CARD = 8, 7
_NODE_SPACING = 10
_THINNEST_EDGE, _THICKEST_EDGE, _PLAIN_EDGE = 2, 26, 3
_SHORTEST_CURVE, _LONGEST_CURVE, _CURVE_SLOPE = 30, 120, 0.12
_NARROWEST_PANEL, _WIDEST_PANEL, _PANEL_PADDING, _PANEL_SPACING = 420, 1100, 12, 14
_SWATCH, _LEGEND_SPACING = 18, 16


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Shape(NamedTuple):
    """A card, measured. Its boxes are relative to the middle of the side where its edge enters."""

    card: Card
    edge_label: Block
    title: Block
    detail: Block
    box: Box
    label: Box
    thickness: float


class Spot(NamedTuple):
    """Where a shape's edge enters it. The edge leaves the parent ``offset`` from its middle, at
    ``start``, and bends from ``bend[0]`` to ``bend[1]``."""

    across: int
    along: int
    offset: float = 0
    start: int = 0
    bend: tuple[int, int] = (0, 0)


class Panel(NamedTuple):
    """Text outside the tree. Each item has its corner, and a swatch if it has a colour."""

    width: int
    height: int
    items: list[tuple[int, int, Block, str]]


class Drawing(NamedTuple):
    """``origin`` is the corner of the tree, between the header and the footer."""

    shapes: list[Shape]
    spots: list[Spot]
    breadths: list[int]
    header: Panel
    footer: Panel
    origin: tuple[int, int]
    width: int
    height: int


def drawing_of(picture: Picture) -> Drawing:
    is_sideways = picture.is_sideways
    shapes = [_measured(card, is_sideways) for card in picture.cards]
    breadths = [
        _NODE_SPACING
        + max(_extents(shape.box, is_sideways)[0], _extents(shape.label, is_sideways)[0])
        for shape in shapes
    ]
    spots, length = _positioned(shapes, breadths, is_sideways)
    breadth = max(spot.across + own // 2 for spot, own in zip(spots, breadths, strict=True))
    tree_width, tree_height = (length, breadth) if is_sideways else (breadth, length)
    room = min(max(tree_width, _NARROWEST_PANEL), _WIDEST_PANEL) - 2 * _PANEL_PADDING
    heading = [(wrapped(picture.title, SIZES["heading"], room, True), "")]
    legend = [
        (wrapped(name, SIZES["edge_label"], room / 2), colour) for name, colour in picture.legend
    ]
    header = _flowed(heading + legend, room)
    footer = _flowed([(wrapped(note, SIZES["detail"], room), "") for note in picture.notes], room)
    width = max(tree_width, header.width, footer.width) + 2 * MARGIN
    origin = (width - tree_width) // 2, MARGIN + header.height + _PANEL_SPACING
    height = origin[1] + tree_height + (footer.height and footer.height + _PANEL_SPACING) + MARGIN
    return Drawing(shapes, spots, breadths, header, footer, origin, width, height)


def _measured(card: Card, is_sideways: bool) -> Shape:
    edge_label = wrapped(card.edge_label, SIZES["edge_label"], _TEXT_ROOM)
    title = wrapped(card.title, SIZES["title"], _TEXT_ROOM, True)
    detail = wrapped(card.detail, SIZES["detail"], _TEXT_ROOM)
    width = max(_NARROWEST_CARD, title.width + 2 * _CARD_PADDING, detail.width + 2 * _CARD_PADDING)
    height = title.height + detail.height + _CARD_PADDING + 2 + _BAR_HEIGHT * bool(card.bar)
    label_width = max(edge_label.width + 2 * _LABEL_PADDING, _THICKEST_EDGE + 4) * bool(
        edge_label.lines
    )
    label_height = edge_label.height and edge_label.height + 4
    if is_sideways:
        box = Box(0, -height // 2, width, height)
        label = Box(-_LABEL_TO_CARD - label_width, -label_height // 2, label_width, label_height)
    else:
        box = Box(-width // 2, 0, width, height)
        label = Box(-label_width // 2, -_LABEL_TO_CARD - label_height, label_width, label_height)
    thickness: float = _PLAIN_EDGE
    if card.weight is not None:
        thickness = round(max(_THINNEST_EDGE, _THICKEST_EDGE * card.weight), 1)
    return Shape(card, edge_label, title, detail, box, label, thickness)


def _extents(box: Box, is_sideways: bool) -> tuple[int, int]:
    """How far the box reaches across and along."""
    return (box.height, box.width) if is_sideways else (box.width, box.height)


def _positioned(
    shapes: list[Shape], breadths: list[int], is_sideways: bool
) -> tuple[list[Spot], int]:
    """Each shape's spot, and the length of the whole tree."""
    entries = [shape.card.entry for shape in shapes]
    across = [round(centre) for centre in centres([entry.parent for entry in entries], breadths)]
    lengths = [_extents(shape.box, is_sideways)[1] for shape in shapes]
    levels = max(entry.depth for entry in entries) + 1
    cards, labels, reaches = [0] * levels, [0] * levels, [0] * levels
    bundles = [0.0] * len(shapes)
    for index, (entry, shape) in enumerate(zip(entries, shapes, strict=True)):
        depth = entry.depth
        cards[depth] = max(cards[depth], lengths[index])
        if entry.parent is not None:
            labels[depth] = max(labels[depth], _extents(shape.label, is_sideways)[1])
            reaches[depth] = max(reaches[depth], abs(across[index] - across[entry.parent]))
            bundles[entry.parent] += _THICKEST_EDGE * (shape.card.weight or 0)
    alongs, bends = [0], [(0, 0)]
    for depth in range(1, levels):
        start = alongs[-1] + cards[depth - 1]
        curve = min(_LONGEST_CURVE, _SHORTEST_CURVE + round(_CURVE_SLOPE * reaches[depth]))
        bends.append((start, start + curve))
        alongs.append(start + curve + labels[depth] + _LABEL_TO_CARD)
    # Edges leave their parent side by side, so that their widths add up to its own.
    taken = [-bundle / 2 for bundle in bundles]
    spots = [Spot(across[0], 0)]
    for index, (entry, shape) in enumerate(zip(entries, shapes, strict=True)):
        if (parent := entry.parent) is not None:
            thickness = _THICKEST_EDGE * (shape.card.weight or 0)
            offset = round(taken[parent] + thickness / 2, 1)
            taken[parent] += thickness
            start = alongs[entry.depth - 1] + lengths[parent]
            spots.append(
                Spot(across[index], alongs[entry.depth], offset, start, bends[entry.depth])
            )
    return spots, alongs[-1] + cards[-1]


def _flowed(items: list[tuple[Block, str]], room: int) -> Panel:
    """Set the items in rows, like words."""
    positioned = []
    x = y = width = height = 0
    for block, colour in items:
        needed = block.width + _SWATCH * bool(colour)
        if x and x + needed > room:
            x, y = 0, height
        positioned.append((x + _PANEL_PADDING, y + _PANEL_PADDING // 2, block, colour))
        width, height = max(width, x + needed), max(height, y + block.height + 2)
        x += needed + _LEGEND_SPACING
    return Panel(width + 2 * _PANEL_PADDING, height and height + _PANEL_PADDING - 2, positioned)
