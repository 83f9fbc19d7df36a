"""Making the standard streams fail loudly where results go, and quietly where remarks go."""

import io
import os
import sys


def prepare_streams() -> None:
    """Python leaves a closed stream as None. ``print`` would then drop results without a word, and
    send remarks into them."""
    if sys.stdin is None:
        sys.stdin = open(os.devnull)  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115  Every write fails.
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED, a write that a full disk cuts short counts as done.
        sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output must be the same bytes as a file written with -o, on every system.
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")


def abandon(descriptor: int) -> None:
    """Give up a stream that has failed, or Python would try it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
