"""How every benchmark times its jobs and prints its figures."""

import time
from pathlib import Path

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def race(jobs, rounds=5, budget=10.0):
    """The best wall time in seconds of each named job.

    The jobs take turns, so that a noisy moment hits them alike. A job drops out once it has used
    ``budget`` seconds, after at least one run.
    """
    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if sum(times[name]) < budget:
                start = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - start)
    return {name: min(taken) for name, taken in times.items()}


def duration(seconds):
    seconds = float(f"{seconds:.3g}")  # Rounded first, so that 999.7 ms becomes 1 s.
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:g} {unit}"
    return f"{seconds * 1e9:g} ns"


def ratio(theirs, ours):
    return f"{theirs / ours:.1f}x"


def print_table(title, header, rows):
    """Print a Markdown table, a row as soon as ``rows`` yields it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
