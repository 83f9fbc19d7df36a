"""Every job as a command and as a function: on a small input, a large one, and ten times that.

To time only some of the modules in jobs/: python -m benchmarks.bench_interfaces [MODULE ...]
"""

import contextlib
import importlib
import logging
import os
import pkgutil
import shlex
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks import jobs
from benchmarks.timing import duration, print_table, race


def run_command(words):
    command = [sys.executable, "-m", "treespec", *shlex.split(words)]
    # Users' commands start with cached bytecode.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
    )
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        raise RuntimeError(f"{words}: {done.stderr}")


def measure(job, size):
    """The seconds that the command and the function take."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        words, function = job.prepare(size)
        interfaces = {"command": partial(run_command, words), "function": function}
        # The budget leaves room for a second round after a first that compiles.
        return race(interfaces, rounds=2, budget=30).values()


def table_row(job):
    sizes = (job.small, job.large, 10 * job.large)
    commands, functions = zip(*(measure(job, size) for size in sizes), strict=True)
    return [
        job.name,
        f"{' / '.join(f'{size:,}' for size in sizes)} {job.unit}",
        " / ".join(map(duration, commands)),
        " / ".join(map(duration, functions)),
        f"{functions[2] / functions[1]:.0f}x",
    ]


def main(names=()):
    logging.getLogger("treespec").setLevel(logging.ERROR)
    names = names or [m.name for m in pkgutil.iter_modules(jobs.__path__) if m.name != "inputs"]
    modules = [importlib.import_module(f"{jobs.__name__}.{name}") for name in names]
    print_table(
        "Each job at three sizes",
        ["Job", "Sizes", "Command", "Function", "Function at ten times the size"],
        (table_row(job) for module in modules for job in module.JOBS),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
