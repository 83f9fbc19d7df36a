"""From a model and a user's options to a picture in some format."""

from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treespec.errors import OptionError, brief, check_choice
from treespec.files import PathLike, write_file
from treespec.model import Model, Tree
from treespec.pictures.content import Picture, picture_of
from treespec.pictures.geometry import drawing_of
from treespec.pictures.graph_languages import dot_of, dot_source, mermaid_of
from treespec.pictures.svg import svg_of
from treespec.rule_lists.outline import check_depth, tree_numbers
from treespec.spec import as_model
from treespec.text import display

if TYPE_CHECKING:
    import pydot

    from treespec.tables.typed_row import TypedRow

_FORMAT_OF_SUFFIX = {
    **{".svg": "svg", ".png": "png", ".html": "html", ".htm": "html"},
    **{".dot": "dot", ".gv": "dot", ".mmd": "mermaid", ".md": "markdown"},
}
_DISPLAYED_AS: dict[str, type[str]] = {
    "svg": display.Svg,
    "html": display.Page,
    "markdown": display.Markdown,
}
_MOST_SIDE_BY_SIDE = 16
_MOST_SHOWN_WHOLE, _MOST_SHOWN_OF_MORE = 50, 20


def render(
    model: "Model | PathLike",
    path: "PathLike | None" = None,
    *,
    format: str | None = None,
    max_depth: int | None = None,
    direction: str | None = None,
    tree: int = 1,
    row: Any = None,
) -> str | bytes | None:
    """Draw the model into the file at ``path``. With no path, give back the text, or PNG's bytes,
    which a notebook displays as the picture.

    ``format`` is "svg", "png", "html", "dot", "mermaid" or "markdown", and follows the path's
    suffix by default. ``direction`` is "down" or "right"; by default, a tree too broad to read
    goes right. ``tree`` picks one of an ensemble, counting from 1. ``row``, a dict or one row of
    a frame, has its path highlighted.
    """
    model = as_model(model)
    format = format or ("svg" if path is None else format_of(Path(path)))
    check_choice("format", format, dict.fromkeys(_FORMAT_OF_SUFFIX.values()))
    content: str | bytes
    if format == "html":
        from treespec.pictures.page import page_of

        check_depth(max_depth)
        whole = _picture(model, None, direction, tree, None)
        depth = _first_sight(model.trees[tree - 1]) if max_depth is None else max_depth
        content = page_of(model, tree, whole, depth, _typed(model, row))
    else:
        content = _drawn(_picture(model, max_depth, direction, tree, row), format)
    if path is not None:
        write_file(path, content)
        return None
    if isinstance(content, bytes):
        return display.Png(content)
    return _DISPLAYED_AS.get(format, display.Lines)(content)


def to_dot(
    model: "Model | PathLike",
    *,
    max_depth: int | None = None,
    direction: str | None = None,
    tree: int = 1,
    row: Any = None,
) -> "pydot.Dot":
    """The picture as a pydot graph, whose nodes are named by their position in pre-order. The
    options are those of ``render``."""
    model = as_model(model)
    return dot_of(_picture(model, max_depth, direction, tree, row))


def notebook_svg(model: Model) -> str:
    """The first tree, to as many levels as a notebook's cell holds."""
    return str(render(model, max_depth=_first_sight(model.trees[0])))


def _first_sight(tree: Tree) -> int:
    """The greatest depth that a reader can take in at once."""
    if tree.n_nodes <= _MOST_SHOWN_WHOLE:
        return tree.depth
    sizes = accumulate(size for _, size in sorted(Counter(tree.depths).items()))
    return max(1, sum(size <= _MOST_SHOWN_OF_MORE for size in sizes) - 1)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMAT_OF_SUFFIX:
        raise OptionError(
            f"the name {brief(path.name)} does not say which format to draw. "
            f"End it in one of {', '.join(_FORMAT_OF_SUFFIX)}, or name the format."
        )
    return _FORMAT_OF_SUFFIX[path.suffix.lower()]


def _picture(
    model: Model, max_depth: int | None, direction: str | None, tree: int, row: Any
) -> Picture:
    if direction is not None:
        check_choice("direction", direction, ("down", "right"))
    number = tree_numbers(model, tree)[0]
    picture = picture_of(model, number, max_depth, _typed(model, row))
    # A split that is folded takes as much room as a leaf.
    n_leaves = sum(bool(card.entry.hidden) or not card.entry.feature for card in picture.cards)
    is_sideways = direction == "right" if direction else n_leaves > _MOST_SIDE_BY_SIDE
    return picture._replace(is_sideways=is_sideways)


def _typed(model: Model, row: Any) -> "TypedRow | None":
    if row is None:
        return None
    from treespec.tables.typed_row import TypedRow

    return TypedRow(model, row)


def _drawn(picture: Picture, format: str) -> str | bytes:
    if format == "dot":
        return dot_source(picture)
    if format in ("mermaid", "markdown"):
        return mermaid_of(picture, fenced=format == "markdown")
    drawing = drawing_of(picture)
    if format == "png":
        from treespec.pictures.png import png_of

        return png_of(picture, drawing)
    return svg_of(picture, drawing)
