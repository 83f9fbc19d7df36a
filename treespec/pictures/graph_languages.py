"""A picture for other programs to lay out: Graphviz and Mermaid."""

import re
from typing import TYPE_CHECKING

from treespec.pictures.colours import ACCENT, BORDER, INK, tint
from treespec.pictures.content import Card, Picture
from treespec.pictures.measuring import wrapped
from treespec.text.environment import fill
from treespec.text.escaping import markdown_text

if TYPE_CHECKING:
    import pydot

_SIZE, _ROOM, _NOTE_ROOM = 12, 160, 500
_THICKEST_EDGE = 8
_CLEAR_OF_EDGE = "  "
_FONT = {"fontname": "Helvetica", "fontsize": _SIZE, "fontcolor": f'"{INK}"'}
_MERMAID_MARKS = re.compile(r"[^\w ,.%=≤≥\x80-\U0010ffff]|_")


def dot_of(picture: Picture) -> "pydot.Dot":
    import pydot

    graph = pydot.Dot("tree", graph_type="digraph", ordering="out", **_FONT)
    graph.set("rankdir", "LR" if picture.is_sideways else "TB")
    graph.set("label", _dot_text("\n".join([picture.title, *picture.notes]), _NOTE_ROOM))
    graph.set_node_defaults(shape="box", **_FONT)
    graph.set_edge_defaults(arrowhead="none", **_FONT)
    for card in picture.cards:
        entry = card.entry
        outline = "dashed" if entry.hidden else "solid" if entry.feature else "rounded"
        node = pydot.Node(
            str(entry.node),
            label=_dot_text(f"{card.title}\n{card.detail}"),
            style=f'"filled,{outline}"',
            fillcolor="white" if entry.feature else f'"{tint(card.colour)}"',
            color=f'"{ACCENT if card.is_lit else BORDER if entry.feature else card.colour}"',
            penwidth=3 if card.is_lit else 1,
        )
        graph.add_node(node)
        if entry.parent is not None:
            edge = pydot.Edge(
                str(picture.cards[entry.parent].entry.node),
                str(entry.node),
                label=_dot_text(card.answer, indent=_CLEAR_OF_EDGE),
                color=f'"{ACCENT if card.is_lit else card.colour}"',
                penwidth=_thickness(card),
            )
            graph.add_edge(edge)
    return graph


def mermaid_of(picture: Picture, fenced: bool) -> str:
    return fill(
        "pictures/tree.md.j2" if fenced else "pictures/tree.mmd.j2",
        picture=picture,
        text=_mermaid_text,
        markdown=markdown_text,
        thickness=_thickness,
        tint=tint,
        ink=INK,
        accent=ACCENT,
    )


def _thickness(card: Card) -> float:
    return round(1 + (_THICKEST_EDGE - 1) * (card.weight or 0), 1)


def _dot_text(text: str, room: int = _ROOM, indent: str = "") -> str:
    """Quoted here, since pydot leaves alone what Graphviz reads as escapes and entities."""
    escapes = str.maketrans({"\\": "\\\\", '"': "&quot;", "&": "&amp;"})
    lines = wrapped(text, _SIZE, room).lines
    return '"' + "\\n".join(indent + line.translate(escapes) for line in lines) + '"'


def _mermaid_text(text: str) -> str:
    """Mermaid reads HTML and Markdown in labels, but not what is written as a character code."""
    lines = wrapped(text, _SIZE, _ROOM).lines
    return "<br>".join(_MERMAID_MARKS.sub(lambda mark: f"#{ord(mark[0])};", x) for x in lines)
