"""A picture for other programs to lay out: Graphviz and Mermaid."""

import re
from typing import TYPE_CHECKING, Any, TypeAlias

from treespec.pictures.colours import ACCENT, BORDER, INK
from treespec.pictures.content import Card, Picture
from treespec.pictures.measuring import wrapped
from treespec.text.environment import fill
from treespec.text.escaping import markdown_text

if TYPE_CHECKING:
    import pydot

Attributes: TypeAlias = dict[str, Any]

_SIZE, _ROOM, _NOTE_ROOM = 12, 160, 500
_THICKEST_EDGE = 8
_CLEAR_OF_EDGE = "  "
_FONT = {"fontname": "Helvetica", "fontsize": _SIZE, "fontcolor": f'"{INK}"'}
_NODE_DEFAULTS: Attributes = {"shape": "box", **_FONT}
_EDGE_DEFAULTS: Attributes = {"arrowhead": "none", **_FONT}
_MERMAID_MARKS = re.compile(r"[^\w ,.%=≤≥\x80-\U0010ffff]|_")


def dot_of(picture: Picture) -> "pydot.Dot":
    import pydot

    graph = pydot.Dot("tree", graph_type="digraph", **_graph_attributes(picture))
    graph.set_node_defaults(**_NODE_DEFAULTS)
    graph.set_edge_defaults(**_EDGE_DEFAULTS)
    for card in picture.cards:
        name = str(card.entry.node)
        graph.add_node(pydot.Node(name, **_node_attributes(card)))
        if card.entry.parent is not None:
            parent = str(picture.cards[card.entry.parent].entry.node)
            graph.add_edge(pydot.Edge(parent, name, **_edge_attributes(card)))
    return graph


def dot_source(picture: Picture) -> str:
    """The text of ``dot_of``, which pydot takes four times as long to write."""

    def statement(subject: object, attributes: Attributes) -> str:
        listed = ", ".join([f"{key}={value}" for key, value in attributes.items()])
        return f"{subject} [{listed}];"

    lines = ["digraph tree {"]
    lines += [f"{key}={value};" for key, value in _graph_attributes(picture).items()]
    lines += [statement("node", _NODE_DEFAULTS), statement("edge", _EDGE_DEFAULTS)]
    for card in picture.cards:
        lines.append(statement(card.entry.node, _node_attributes(card)))
        if card.entry.parent is not None:
            parent = picture.cards[card.entry.parent].entry.node
            lines.append(statement(f"{parent} -> {card.entry.node}", _edge_attributes(card)))
    lines.append("}\n")
    return "\n".join(lines)


def _graph_attributes(picture: Picture) -> Attributes:
    return {
        "ordering": "out",
        **_FONT,
        "rankdir": "LR" if picture.is_sideways else "TB",
        "label": _dot_text("\n".join([picture.title, *picture.notes]), _NOTE_ROOM),
    }


def _node_attributes(card: Card) -> Attributes:
    entry = card.entry
    outline = "dashed" if entry.hidden else "solid" if entry.feature else "rounded"
    return {
        "label": _dot_text(f"{card.title}\n{card.detail}"),
        "style": f'"filled,{outline}"',
        "fillcolor": f'"{card.fill}"',
        "color": f'"{ACCENT if card.is_lit else BORDER if entry.feature else card.colour}"',
        "penwidth": 3 if card.is_lit else 1,
    }


def _edge_attributes(card: Card) -> Attributes:
    return {
        "label": _dot_text(card.edge_label, indent=_CLEAR_OF_EDGE),
        "color": f'"{ACCENT if card.is_lit else card.colour}"',
        "penwidth": _thickness(card),
    }


def mermaid_of(picture: Picture, fenced: bool) -> str:
    return fill(
        "pictures/tree.md.j2" if fenced else "pictures/tree.mmd.j2",
        picture=picture,
        text=_mermaid_text,
        markdown=markdown_text,
        thickness=_thickness,
        is_fenced=fenced,
        ink=INK,
        accent=ACCENT,
    )


def _thickness(card: Card) -> float:
    return round(1 + (_THICKEST_EDGE - 1) * (card.weight or 0), 1)


def _dot_text(text: str, room: int = _ROOM, indent: str = "") -> str:
    """Quoted here, since pydot leaves alone what Graphviz reads as escapes and entities."""
    lines = wrapped(text, _SIZE, room).lines
    text = "\n".join([indent + line for line in lines])
    text = text.replace("&", "&amp;").replace('"', "&quot;").replace("\\", "\\\\")
    return '"' + text.replace("\n", "\\n") + '"'


def _mermaid_text(text: str) -> str:
    """Mermaid reads HTML and Markdown in labels, but not what is written as a character code."""
    lines = wrapped(text, _SIZE, _ROOM).lines
    return "<br>".join(_MERMAID_MARKS.sub(lambda mark: f"#{ord(mark[0])};", x) for x in lines)
