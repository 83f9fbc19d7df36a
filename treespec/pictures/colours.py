"""Colours that stay apart under every common colour blindness."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any

from treespec.errors import OptionError, brief
from treespec.model import Value
from treespec.model.parsing import class_named

# Okabe and Ito's palette without its black, and then Paul Tol's muted one.
_CLASSES = (
    *("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#117733", "#aa4499", "#ddcc77"),
)
INK, FAINT_INK, BORDER, TRACK = "#1b2430", "#4d5866", "#9aa4b0", "#dfe3e8"
NEUTRAL, ACCENT = "#8b95a1", "#8b3dff"
_LOW, _MIDDLE, _HIGH = _CLASSES[0], "#b9bec5", _CLASSES[1]
_NAMED = {
    **{"red": "#d7301f", "amber": "#f0a500", "green": "#009e60", "blue": "#0072b2"},
    **{"orange": "#ef7d00", "yellow": "#f0e442", "purple": "#7b3294", "pink": "#cc79a7"},
    **{"brown": "#8c510a", "grey": "#7f8894", "gray": "#7f8894", "black": "#222222"},
}
_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")
# Colours nearer than this, with each channel from 0 to 255, are easily taken for one another.
_LEAST_DISTANCE = 70


def class_colours(classes: Sequence[Value] | None, chosen: Mapping[Any, str] | None) -> list[str]:
    """Each class's colour: the one ``chosen`` for it, the one that it is named after, or else one
    of the palette's that is unlike those."""
    if chosen is not None and not isinstance(chosen, Mapping):
        raise OptionError(
            f"colour is {brief(chosen)}, but must map classes to colours, as in {{'bad': 'red'}}."
        )
    if classes is None:
        if chosen:
            raise OptionError("a regression has no classes. Leave out --colour (colour=).")
        return []
    fixed = {label: _NAMED[name] for label in classes if (name := str(label).lower()) in _NAMED}
    fixed |= {class_named(classes, word): _colour_of(text) for word, text in (chosen or {}).items()}
    free = [own for own in _CLASSES if all(_differ(own, taken) for taken in fixed.values())]
    free = free or list(_CLASSES)
    # A class keeps its usual colour if it can, so that choosing one does not change the others.
    usual = [fixed.get(label, _CLASSES[k % len(_CLASSES)]) for k, label in enumerate(classes)]
    spare = cycle([own for own in free if own not in usual] or free)
    return [
        own if label in fixed or own in free else next(spare)
        for label, own in zip(classes, usual, strict=True)
    ]


def _colour_of(text: object) -> str:
    name = str(text).strip().lower()
    if name in _NAMED:
        return _NAMED[name]
    if not (found := _HEX.fullmatch(name)):
        raise OptionError(
            f"{brief(text)} is not a colour. Write it as #1b9e77, or name one of "
            f"{', '.join(_NAMED)}."
        )
    digits = found[1]
    return "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))


def _differ(first: str, second: str) -> bool:
    return math.dist(bytes.fromhex(first[1:]), bytes.fromhex(second[1:])) >= _LEAST_DISTANCE


def rate_colour(colour: str, position: float) -> str:
    """From grey at 0 to ``colour`` at 1."""
    return _mixed(_MIDDLE, colour, round(position, 2))


def scale_colour(position: float) -> str:
    """From orange at 0 through grey to blue at 1."""
    return _mixed(_MIDDLE, _HIGH if position > 0.5 else _LOW, round(abs(2 * position - 1), 2))


def tint(colour: str, strength: float) -> str:
    """From white at 0 to ``colour`` at 1."""
    return _mixed("#ffffff", colour, strength)


@lru_cache(maxsize=1 << 10)
def _mixed(start: str, end: str, fraction: float) -> str:
    channels = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in channels).hex()
