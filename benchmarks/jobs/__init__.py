"""The jobs that ``bench_interfaces`` times. Each module here lists those of one subject in JOBS."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    """One thing that users do, as a command and as a function.

    Attributes:
        name: The job, as the table shows it.
        unit: What its size counts, such as "rows" or "leaves".
        small, large: Two sizes. It is also timed at ten times the large one.
        prepare: Given a size, writes the command's inputs to the current folder. It returns the
            words after ``treespec``, and a function that does the same job on inputs in memory.
    """

    name: str
    unit: str
    small: int
    large: int
    prepare: Callable[[int], tuple[str, Callable[[], object]]]
