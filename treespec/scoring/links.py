"""An ensemble's raw scores -> probabilities, numbers and classes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treespec.model import Combine, Model
from treespec.model.combine import Link

Floats = NDArray[np.float64]


def _softmax(raw: Floats) -> Floats:
    powers = np.exp(raw - raw.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


_LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw,
    "sigmoid": lambda raw: 1 / (1 + np.exp(-raw)),
    "softmax": _softmax,
    "exp": np.exp,
    "signed_square": lambda raw: raw * np.abs(raw),
    "step": lambda raw: np.heaviside(raw, 0.0),
}


def linked(model: Model, combine: Combine, raw: Floats) -> Floats:
    """Raw scores of shape (rows, width) -> probabilities (rows, classes), or numbers (rows, 1)."""
    link = _LINKS[combine.link]
    with np.errstate(over="ignore"):
        result = link(raw if combine.scale == 1 else raw * combine.scale)
    return np.hstack([1 - result, result]) if model.outputs.is_binary_score else result


def winners(model: Model, combine: Combine, raw: Floats) -> NDArray[np.intp]:
    """Each row's class position, or -1 where it has no prediction."""
    last_wins = combine.ties == "last"
    if model.outputs.is_binary_score:
        second = raw[:, 0] >= combine.cutoff if last_wins else raw[:, 0] > combine.cutoff
        best = second.astype(np.intp)
    else:
        best = raw.shape[1] - 1 - raw[:, ::-1].argmax(axis=1) if last_wins else raw.argmax(axis=1)
    best[np.isnan(raw).any(axis=1)] = -1
    return np.asarray(best)
