"""Loops that run compiled on real work, and as plain Python on a first small try."""

import hashlib
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from treespec.errors import OptionError, brief

if TYPE_CHECKING:
    from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# A step is about a microsecond of plain Python. Compiling takes many seconds, so it waits for this
# much work; loading what an earlier run compiled is quick, and waits for a tenth of it.
PLAIN_STEPS = 2_000_000
_CACHED_DISCOUNT = 10
# Compiling in the background keeps nobody waiting, and takes less time once numba is imported.
_STEPS_BEFORE_BACKGROUND, _LOADED_DISCOUNT = 100_000, 100

_unregistered: list[tuple[Callable[..., Any], bool]] = []
_steps_asked: Counter[str] = Counter()
_lock = threading.RLock()
_held_across_fork = threading.local()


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
        self._ready: Function | None = None
        self._steps_before_background = _STEPS_BEFORE_BACKGROUND

    def sized(self, steps: int) -> Function:
        """The version to call for a job of about that many steps."""
        return self.compiled if self.is_worth_compiling(steps) else self.plain

    def is_worth_compiling(self, steps: int) -> bool:
        """Count a job of about that many steps, and say whether it should run compiled."""
        _steps_asked[self._package] += steps
        return self._is_worth_it(0)

    def if_ready(self, steps: int, example: Callable[[], tuple[Any, ...]]) -> Function | None:
        """The compiled version, for a job that is too small ever to wait for it.

        Once such jobs add up, another thread compiles it, by calling it on ``example()``. Python
        waits for that thread before it exits, which is why the first few jobs do not start it.
        """
        if self._ready is None and self._steps_before_background > 0:
            self._steps_before_background -= steps * (
                _LOADED_DISCOUNT if "numba" in sys.modules else 1
            )
            if self._steps_before_background <= 0:
                threading.Thread(target=self._make_ready, args=example()).start()
        return self._ready

    def _make_ready(self, *arguments: Any) -> None:
        self.compiled(*arguments)
        self._ready = self.compiled

    def expect(self, steps: int) -> None:
        """Announce many jobs, so that they do not start in plain Python only to compile later."""
        if self._is_worth_it(steps):
            _steps_asked[self._package] += steps

    def _is_worth_it(self, more_steps: int) -> bool:
        steps = _steps_asked[self._package] + more_steps
        return steps > PLAIN_STEPS or (
            steps * _CACHED_DISCOUNT > PLAIN_STEPS and _is_cached(_folder_of(self.plain))
        )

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
    if threads is None or (isinstance(threads, Integral) and threads == -1):  # As in joblib.
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise OptionError(f"threads is {brief(threads)}, but must be a whole number from 1 up.")
    return threads


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """Map over a pool that lives for this call alone, and so is safe across forks."""
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        return list(pool.map(work, items))


def _folder_of(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@cache
def _digest(folder: Path) -> str:
    """numba's cache watches a kernel's own file only, so its neighbours' text goes in its name."""
    texts = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(texts)).hexdigest()[:12]


@cache
def _is_cached(folder: Path) -> bool:
    python = f"py{sys.version_info.major}{sys.version_info.minor}"
    return any(folder.glob(f"__pycache__/*_{_digest(folder)}-*.{python}.nbi"))


def _compile(function: Function) -> Function:
    import numba
    from numba.extending import register_jitable

    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    while _unregistered:
        helper, inline = _unregistered.pop()
        register_jitable(forceinline=inline, **options)(helper)
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ += "_" + _digest(_folder_of(function))
    compiled = numba.njit(nogil=True, **options)(named)
    with suppress(RuntimeError):  # No folder is writable, so there is nowhere to cache.
        compiled._cache = _forgiving_cache(named)
    return cast(Function, compiled)


def _forgiving_cache(function: Callable[..., Any]) -> Any:
    """numba's own cache fails the call if one of its files is damaged, or its disk is full.

    numba has no public way to give a function another cache, hence the use of ``_cache``.
    """
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class ForgivingCache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            # numba would first import all that it can compile, SciPy included, which takes a sixth
            # of a small command's time. Code that is already compiled needs only the runtime.
            rtsys.initialize(context)
            try:
                return self._load_overload(signature, context)
            except Exception:  # A damaged pickle can fail in any way.
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, *arguments: Any) -> None:
            with suppress(Exception):
                super().save_overload(*arguments)

    return ForgivingCache(function)


def _before_fork() -> None:
    """Wait for any compiling thread. A child would inherit its locks, but not the thread."""
    _lock.acquire()
    module = sys.modules.get("numba.core.compiler_lock")
    _held_across_fork.lock = getattr(module, "global_compiler_lock", None)
    if _held_across_fork.lock is not None:
        _held_across_fork.lock.acquire()


def _after_fork() -> None:
    if _held_across_fork.lock is not None:
        _held_across_fork.lock.release()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
