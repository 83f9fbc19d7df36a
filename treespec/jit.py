"""Loops that run compiled on real work, and as plain Python on a first small try."""

import hashlib
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from treespec.errors import OptionError, brief

if TYPE_CHECKING:
    from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Inner-loop steps that plain Python does in about the time it takes to load compiled code.
PLAIN_STEPS = 300_000

_unregistered: list[tuple[Callable[..., Any], bool]] = []
_steps_asked: Counter[str] = Counter()
_lock = threading.Lock()


def subroutine(function: Function) -> Function:
    """Let kernels call ``function``. It must live in their package."""
    _unregistered.append((function, False))
    return function


def inlined(function: Function) -> Function:
    """As ``subroutine``, for a small function that an inner loop calls."""
    _unregistered.append((function, True))
    return function


class Kernel(Generic[Function]):
    """A function that numba compiles, caches and runs without the GIL.

    numba is not even imported until the work asked of a package's kernels, added up, is worth
    the wait. Kernels cannot allocate: that spares them reference counts, which threads fight over.
    """

    def __init__(self, function: Function) -> None:
        self.plain = function
        self._package = function.__module__.rpartition(".")[0]
        self._compiled: Function | None = None

    def sized(self, steps: int) -> Function:
        """The version to call for a job of about ``steps`` inner-loop steps."""
        _steps_asked[self._package] += steps
        return self.plain if _steps_asked[self._package] <= PLAIN_STEPS else self.compiled

    @property
    def compiled(self) -> Function:
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or _compile(self.plain)
        return self._compiled


def read_only(array: "NDArray[Any]") -> "NDArray[Any]":
    """pandas lends its arrays read-only, and numba compiles anew for each kind that it meets."""
    view = array.view()
    view.flags.writeable = False
    return view


def thread_count(threads: int | None) -> int:
    """``threads``, or by default every core that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if threads < 1:
        raise OptionError(f"threads is {brief(threads)}, but must be 1 or more.")
    return threads


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """Map over a pool that lives for this call alone, and so is safe across forks."""
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        return list(pool.map(work, items))


def _compile(function: Function) -> Function:
    import numba
    from numba.extending import register_jitable

    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    while _unregistered:
        helper, inline = _unregistered.pop()
        register_jitable(forceinline=inline, **options)(helper)
    # numba's cache watches the kernel's own file only. Its subroutines' files go into the name.
    sources = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    texts = [text for path in sources if b"treespec.jit" in (text := path.read_bytes())]
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ += "_" + hashlib.sha256(b"".join(texts)).hexdigest()[:12]
    try:
        return cast(Function, numba.njit(nogil=True, cache=True, **options)(named))
    except RuntimeError:  # No folder is writable, so there is nowhere to cache.
        return cast(Function, numba.njit(nogil=True, **options)(named))
