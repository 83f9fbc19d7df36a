"""A picture as PNG, drawn with the machine's fonts."""

import io
import math
import unicodedata

from treespec.errors import OptionError, TreespecError, brief
from treespec.pictures.content import Picture
from treespec.pictures.geometry import Drawing
from treespec.pictures.svg import FONTS, svg_of
from treespec.text.environment import fill

try:
    import resvg_py
    from PIL import Image
except ImportError:
    raise TreespecError(
        "PNG needs two more libraries: pip install resvg-py pillow. SVG needs none."
    ) from None

_SHARP_ZOOM = 2
_MOST_PIXELS = 64_000_000
_CELL, _CELLS_IN_A_ROW = 48, 32
# No font has this code point, so it shows how an absent character is drawn.
_NEVER_A_CHARACTER = "\ufdd0"
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")


def png_of(picture: Picture, drawing: Drawing) -> bytes:
    zoom = min(_SHARP_ZOOM, math.sqrt(_MOST_PIXELS / (drawing.width * drawing.height)))
    if zoom < 1:
        raise OptionError(
            f"the picture is {drawing.width:,} by {drawing.height:,} pixels, too large for a PNG. "
            "Draw fewer levels with --max-depth, or use SVG or HTML."
        )
    texts = [picture.title, *picture.notes, *(name for name, _ in picture.legend)]
    texts += [card.edge_label + card.title + card.detail for card in picture.cards]
    if absent := _without_glyphs(set().union(*texts)):
        raise TreespecError(
            f"no installed font can draw {brief(''.join(absent))}. "
            f"Install {_font_for(absent[0])}, or use SVG, which takes the viewer's fonts."
        )
    return _raster(svg_of(picture, drawing), zoom)


def _raster(svg: str, zoom: float = 1) -> bytes:
    return bytes(resvg_py.svg_to_bytes(svg_string=svg, background="#fff", zoom=zoom))


def _without_glyphs(chars: set[str]) -> list[str]:
    """Draw each character alone, and see which come out blank or as the font's empty box."""
    visible = sorted(char for char in chars if unicodedata.category(char)[0] in "LNPS")
    cells = [
        (position % _CELLS_IN_A_ROW * _CELL, position // _CELLS_IN_A_ROW * _CELL, char)
        for position, char in enumerate([" ", _NEVER_A_CHARACTER, *visible])
    ]
    sheet = fill(
        "pictures/glyphs.svg.j2",
        cells=cells,
        size=_CELL,
        width=_CELL * _CELLS_IN_A_ROW,
        fonts=FONTS,
    )
    image = Image.open(io.BytesIO(_raster(sheet)))
    blank, box, *drawn = (image.crop((x, y, x + _CELL, y + _CELL)).tobytes() for x, y, _ in cells)
    return [char for char, pixels in zip(visible, drawn, strict=True) if pixels in (blank, box)]


def _font_for(char: str) -> str:
    script = unicodedata.name(char, "CJK").replace("-", " ").split()[0]
    if script in _EAST_ASIAN:
        return "Noto Sans CJK (Debian and Ubuntu: fonts-noto-cjk)"
    if char.isascii():
        return "Liberation Sans (Debian and Ubuntu: fonts-liberation)"
    if unicodedata.category(char)[0] in "PS":
        return "Noto Sans Symbols or Noto Color Emoji (fonts-noto-core, fonts-noto-color-emoji)"
    return f"Noto Sans {script.title()} (Debian and Ubuntu: fonts-noto-core)"
