"""A picture as SVG."""

from collections.abc import Iterator, Sequence

from treespec.pictures import colours
from treespec.pictures.content import Picture
from treespec.pictures.geometry import MARGIN, SIZES, Drawing
from treespec.text.environment import fill

FONTS = "Helvetica, Arial, Liberation Sans, Noto Sans, DejaVu Sans, sans-serif"


def svg_of(picture: Picture, drawing: Drawing, tree_only: bool = False) -> str:
    """The whole file or, for a page to embed, just the elements of the tree."""
    return fill(
        "pictures/branches.svg.j2" if tree_only else "pictures/tree.svg.j2",
        picture=picture,
        drawing=drawing,
        fonts=FONTS,
        sizes=SIZES,
        margin=MARGIN,
        colours=colours,
        segments=_segments,
    )


def _segments(
    bar: Sequence[tuple[float, str]], start: float, length: int
) -> Iterator[tuple[float, float, str]]:
    for fraction, colour in bar:
        yield round(start, 1), round(fraction * length, 1), colour
        start += fraction * length
