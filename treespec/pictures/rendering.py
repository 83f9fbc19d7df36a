"""From a model and a user's options to a picture in some format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treespec.errors import OptionError, brief, check_choice
from treespec.files import PathLike, write_file
from treespec.model import Model, Tree, Value
from treespec.pictures.content import Painter, Picture
from treespec.pictures.geometry import drawing_of
from treespec.pictures.graph_languages import dot_of, dot_source, mermaid_of
from treespec.pictures.statistics import count_rows
from treespec.pictures.svg import svg_of
from treespec.rule_lists.outline import check_depth, tree_numbers
from treespec.spec import ModelLike, as_model
from treespec.text import display

if TYPE_CHECKING:
    import pydot

    from treespec.tables.table import Table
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
# A tree opens whole up to the first number of nodes, and otherwise shows at most the second.
_MOST_SHOWN_WHOLE, _MOST_SHOWN_OF_MORE = 50, 20


def render(
    model: ModelLike,
    path: "PathLike | None" = None,
    *,
    format: str | None = None,
    max_depth: int | None = None,
    direction: str | None = None,
    tree: int = 1,
    row: Any = None,
    data: Any = None,
    positive: Value | None = None,
    colour: Mapping[Any, str] | None = None,
    policy: "PathLike | Iterable[str] | None" = None,
) -> str | bytes | None:
    """Draw the model into the file at ``path``. With no path, give back the text, or PNG's bytes,
    which a notebook displays as the picture.

    Args:
        model: A model, or its spec's path.
        path: The file to write, such as "tree.svg".
        format: "svg", "png", "html", "dot", "mermaid" or "markdown"; by default, by the suffix.
        max_depth: How many levels to draw.
        direction: "down" or "right". By default, a tree too broad to read goes right.
        tree: One of an ensemble, counting from 1.
        row: A dict or one row of a frame, whose path is highlighted.
        data: A table whose figures are shown in place of those of training. A page also gives
            its evaluation, segments and gains.
        positive: The class whose rate every node shows, and is coloured by.
        colour: Maps classes to colours, such as ``{"bad": "red", "good": "#1b9e77"}``.
        policy: As for ``check``. A page gives the verdicts.
    """
    model = as_model(model)
    format = format or ("svg" if path is None else format_of(Path(path)))
    check_choice("format", format, dict.fromkeys(_FORMAT_OF_SUFFIX.values()))
    if policy is not None and format != "html":
        raise OptionError(
            "only a page has room for a policy's verdicts. Render to .html, or leave out "
            "--policy (policy=)."
        )
    _check_options(model, max_depth, direction, tree)
    painter = Painter(model, positive, colour)
    typed, table = _typed(model, row), _bound(painter, data)
    content: str | bytes
    if format == "html":
        from treespec.pictures.page import page_of

        depth = _opening_depth(model.trees[tree - 1]) if max_depth is None else max_depth
        content = page_of(
            painter, tree, depth=depth, direction=direction, row=typed, table=table, policy=policy
        )
    else:
        content = _drawn(_picture(painter, max_depth, direction, tree, typed, table), format)
    if path is not None:
        write_file(path, content)
        return None
    if isinstance(content, bytes):
        return display.Png(content)
    return _DISPLAYED_AS.get(format, display.Lines)(content)


def to_dot(
    model: ModelLike,
    *,
    max_depth: int | None = None,
    direction: str | None = None,
    tree: int = 1,
    row: Any = None,
    data: Any = None,
    positive: Value | None = None,
    colour: Mapping[Any, str] | None = None,
) -> "pydot.Dot":
    """The picture as a pydot graph, whose nodes are named by their position in pre-order.

    Args:
        model, max_depth, direction, tree, row, data, positive, colour: As in ``render``.
    """
    model = as_model(model)
    _check_options(model, max_depth, direction, tree)
    painter = Painter(model, positive, colour)
    typed, table = _typed(model, row), _bound(painter, data)
    return dot_of(_picture(painter, max_depth, direction, tree, typed, table))


def notebook_svg(model: Model) -> str:
    """The first tree, to as many levels as a notebook's cell holds."""
    return str(render(model, max_depth=_opening_depth(model.trees[0])))


def _opening_depth(tree: Tree) -> int:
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


def _check_options(model: Model, max_depth: int | None, direction: str | None, tree: int) -> None:
    check_depth(max_depth)
    if direction is not None:
        check_choice("direction", direction, ("down", "right"))
    tree_numbers(model, tree)


def _bound(painter: Painter, data: Any) -> "Table | None":
    if data is None:
        return None
    from treespec.rule_lists.recount import bind_for_wording

    return bind_for_wording(painter.model, data, painter.wording)


def _picture(
    painter: Painter,
    max_depth: int | None,
    direction: str | None,
    number: int,
    row: "TypedRow | None",
    table: "Table | None",
) -> Picture:
    counts = None
    if table is not None:
        from treespec.tables.binding import warn_of_values

        warn_of_values(table, painter.model)
        counts = count_rows(painter.model, number, table)
    picture = painter.picture(number, max_depth, row, counts)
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
