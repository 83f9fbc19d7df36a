"""Showing, on a terminal, that a command is still at work."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE_SECONDS = 1.0


class _Display:
    """A line on stderr with the task, a bar and the time, which goes when it is stopped."""

    def __init__(self) -> None:
        self._state: dict[str, Any] = {}
        self._bar: Any = None
        self._timer: threading.Timer | None = None

    def start(self, task: str, delay: float) -> None:
        self._state = {"description": task, "completed": 0, "total": None}
        if not sys.stderr.isatty():
            return
        if delay:
            self._timer = threading.Timer(delay, self._show)
            self._timer.start()
        else:
            self._show()

    def update(self, **changes: Any) -> None:
        self._state |= changes
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], **changes)

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer.join()
        if self._bar is not None:
            self._bar.stop()
        self._timer = self._bar = None

    def _show(self) -> None:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.SpinnerColumn(),
            "{task.description}",
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            console=Console(file=sys.stderr),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        bar.add_task(**self._state)
        bar.start()
        self._bar = bar


_display = _Display()


@contextmanager
def shown(task: str) -> Iterator[None]:
    """Show the task if the block takes long."""
    _display.start(task, _PATIENCE_SECONDS)
    try:
        yield
    finally:
        _display.stop()


def describe(task: str) -> None:
    """Show, without waiting, a task that is likely to take long."""
    _display.stop()
    _display.start(task, delay=0)


def advance(done: int, total: int) -> None:
    _display.update(completed=done, total=total)


def stop() -> None:
    """Clear the terminal for results."""
    _display.stop()
