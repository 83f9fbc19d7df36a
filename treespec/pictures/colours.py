"""Colours that stay apart under every common colour blindness."""

from functools import lru_cache

# Okabe and Ito's palette without its black, and then Paul Tol's muted one.
_CLASSES = (
    *("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#117733", "#aa4499", "#ddcc77"),
)
INK, FAINT_INK, BORDER, TRACK = "#1b2430", "#4d5866", "#9aa4b0", "#dfe3e8"
NEUTRAL, ACCENT = "#8b95a1", "#8b3dff"
_LOW, _MIDDLE, _HIGH = _CLASSES[0], "#b9bec5", _CLASSES[1]


def class_colour(code: int) -> str:
    return _CLASSES[code % len(_CLASSES)]


def scale_colour(position: float) -> str:
    """From orange at 0 through grey to blue at 1."""
    return _mixed(_MIDDLE, _HIGH if position > 0.5 else _LOW, round(abs(2 * position - 1), 2))


def tint(colour: str, strength: float = 0.2) -> str:
    """By default, pale enough for dark text."""
    return _mixed("#ffffff", colour, strength)


@lru_cache(maxsize=1 << 10)
def _mixed(start: str, end: str, fraction: float) -> str:
    channels = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in channels).hex()
