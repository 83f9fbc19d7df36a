"""Arrays as text, for ``unpack`` in the page's ``model.js``."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A byte names one of this many commonest numbers. Its last value stands for any other number.
_MOST_COMMON = 255


def packed(numbers: NDArray[Any]) -> dict[str, Any]:
    """An array of floats, or else of 32-bit integers. Every bit is kept.

    Most arrays of a forest repeat a few numbers, so each entry is a byte in ``codes``. That is a
    position in ``common``, or else says that the number is the next of the ``others``.
    """
    is_float = numbers.dtype.kind == "f"
    flat = np.ascontiguousarray(numbers, "<f8" if is_float else "<i4").ravel()
    bits = flat.view("<i8") if is_float else flat  # NaN would not equal itself.
    distinct, positions, counts = np.unique(bits, return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_COMMON]
    code_of_distinct = np.full(len(distinct), _MOST_COMMON, np.uint8)
    code_of_distinct[commonest] = np.arange(len(commonest))
    codes = code_of_distinct[positions]
    return {
        "isFloat": is_float,
        "codes": _base64(codes),
        "common": _base64(distinct[commonest]),
        "others": _base64(flat[codes == _MOST_COMMON]),
    }


def _base64(numbers: NDArray[Any]) -> str:
    """A browser reads this far faster than digits."""
    return base64.b64encode(numbers.tobytes()).decode()
