"""A picture as SVG. A template lays out the page around the tree, whose many elements are written
here, several times as fast."""

from treespec.pictures import colours
from treespec.pictures.colours import ACCENT, BORDER, FAINT_INK, INK, tint
from treespec.pictures.content import Picture
from treespec.pictures.geometry import MARGIN, SIZES, Drawing, Shape
from treespec.pictures.palettes import LEAF_SHADE
from treespec.text.environment import fill
from treespec.text.escaping import xml_text

FONTS = "Helvetica, Arial, Liberation Sans, Noto Sans, DejaVu Sans, sans-serif"
_LABEL_BORDER = "#d3d8de"
_THINNEST_LIT_EDGE, _EDGE_TINT = 4, 0.65
_TITLE_STYLE = f'font-size="{SIZES["title"]}" font-weight="bold"'
_DETAIL_STYLE = f'font-size="{SIZES["detail"]}" fill="{FAINT_INK}"'
_SHADED_DETAIL_STYLE = f'font-size="{SIZES["detail"]}"'


def svg_of(picture: Picture, drawing: Drawing) -> str:
    return fill(
        "pictures/tree.svg.j2",
        picture=picture,
        drawing=drawing,
        tree=tree_elements(picture, drawing),
        fonts=FONTS,
        sizes=SIZES,
        margin=MARGIN,
        colours=colours,
    )


def tree_elements(picture: Picture, drawing: Drawing) -> str:
    """The tree itself: an edge for each node but the root, and then the nodes, in pre-order."""
    lines = ['<g class="edges" fill="none">', *_edges(drawing, picture.is_sideways), "</g>"]
    lines.append(
        f'<g class="nodes" text-anchor="middle" font-size="{SIZES["edge_label"]}" fill="{INK}">'
    )
    for shape, (across, along, *_) in zip(drawing.shapes, drawing.spots, strict=True):
        corner = f"{along} {across}" if picture.is_sideways else f"{across} {along}"
        lit = ' class="lit"' if shape.card.is_lit else ""
        lines.append(f'<g transform="translate({corner})"{lit}>')
        lines.append(f"<title>{xml_text(shape.card.hint)}</title>")
        if shape.edge_label.lines:
            lines += _label(shape)
        lines += _card(shape)
        lines.append("</g>")
    lines.append("</g>\n")
    return "\n".join(lines)


def _edges(drawing: Drawing, is_sideways: bool) -> list[str]:
    has_lit_path, edges = drawing.shapes[0].card.is_lit, []
    for shape, spot in zip(drawing.shapes, drawing.spots, strict=True):
        card = shape.card
        if card.entry.parent is None:
            continue
        across, along, offset, start, (bend, straight) = spot
        source = str(round(drawing.spots[card.entry.parent].across + offset, 1))
        middle = (bend + straight) // 2
        if is_sideways:
            curve = f"{middle} {source} {middle} {across} {straight} {across}"
            path = f"M{start} {source}H{bend}C{curve}H{along}"
        else:
            curve = f"{source} {middle} {across} {middle} {across} {straight}"
            path = f"M{source} {start}V{bend}C{curve}V{along}"
        if card.is_lit:
            colour, width = ACCENT, max(shape.thickness, _THINNEST_LIT_EDGE)
        else:
            colour = tint(BORDER if has_lit_path else card.colour, _EDGE_TINT)
            width = shape.thickness
        edges.append(f'<path d="{path}" stroke="{colour}" stroke-width="{width}"/>')
    return edges


def _label(shape: Shape) -> list[str]:
    x, y, width, height = shape.label
    border = ACCENT if shape.card.is_lit else _LABEL_BORDER
    box = f'x="{x}" y="{y}" width="{width}" height="{height}"'
    lines = [f'<rect {box} rx="10" fill="#fff" stroke="{border}"/>']
    for number, line in enumerate(shape.edge_label.lines, 1):
        lines.append(
            f'<text x="{x + width // 2}" y="{y + 16 * number - 1}">{xml_text(line)}</text>'
        )
    return lines


def _card(shape: Shape) -> list[str]:
    card, (x, y, width, height) = shape.card, shape.box
    if card.entry.feature:
        ground, border = f'rx="3" fill="{card.fill}"', f'stroke="{BORDER}"'
    else:
        ground = f'rx="9" fill="{card.fill}"'
        border = f'stroke="{card.colour}" stroke-width="1.5"'
    if card.is_lit:
        border = f'stroke="{ACCENT}" stroke-width="3"'
    if card.entry.hidden:
        border += ' stroke-dasharray="5 3"'
    box = f'x="{x}" y="{y}" width="{width}" height="{height}"'
    lines = [f'<rect class="card" {box} {ground} {border}/>']
    middle = x + width // 2
    for number, line in enumerate(shape.title.lines, 1):
        baseline = y + 18 * number + 2
        lines.append(f'<text x="{middle}" y="{baseline}" {_TITLE_STYLE}>{xml_text(line)}</text>')
    style = _SHADED_DETAIL_STYLE if card.shade > LEAF_SHADE else _DETAIL_STYLE
    for number, line in enumerate(shape.detail.lines, 1):
        baseline = y + shape.title.height + 14 * number + 2
        lines.append(f'<text x="{middle}" y="{baseline}" {style}>{xml_text(line)}</text>')
    start: float = x + 9
    for fraction, colour in card.bar:
        length = fraction * (width - 18)
        box = f'x="{round(start, 1)}" y="{y + height - 13}" width="{round(length, 1)}" height="7"'
        lines.append(f'<rect {box} fill="{colour}"/>')
        start += length
    return lines
