"""Running exported code, and comparing its answers with the reference walk's."""

import math
import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from tests.support.paths import absent
from tests.support.reference import decide


class Case:
    """A model, and the rows to try it on. Without ``with_proba``, a runner may spare itself the
    probabilities."""

    def __init__(self, name, model, rows, with_proba=True):
        self.name, self.model, self.rows, self.with_proba = name, model, rows, with_proba

    @cached_property
    def expected(self):
        return [decide(self.model, row) for row in self.rows]


def tool(name, *folders):
    """The path of a program, on PATH or in one of ``folders``."""
    places = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return shutil.which(name, path=places) or absent(f"{name} is not installed")


def execute(command, folder, given="", **settings):
    """What a command prints. It must succeed without a word on stderr, so a warning fails."""
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, encoding="utf-8", **settings
    )
    assert (done.returncode, done.stderr) == (0, ""), (done.stdout[-2000:] + done.stderr)[:6000]
    return done.stdout


def write(folder, name, text):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return name


def mismatches(cases, answers, with_proba=True):
    """Every row whose class is not the reference's, or whose numbers are off by over 1e-12."""
    return [
        (case.name, row, wanted, found)
        for case, results in zip(cases, answers, strict=True)
        for row, wanted, found in zip(case.rows, case.expected, results, strict=True)
        if not _agree(case.model, wanted, found, with_proba and case.with_proba)
    ]


def _agree(model, wanted, found, with_proba):
    if wanted[0] is None or found[0] is None:
        return tuple(wanted) == tuple(found)
    if model.classes is None:
        return math.isclose(wanted[0], found[0], rel_tol=1e-12)
    pairs = zip(wanted[1], found[1], strict=True) if with_proba else ()
    close = all(math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-15) for a, b in pairs)
    return close and wanted[0] == found[0]
