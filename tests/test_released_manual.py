"""Programs keep working: the examples in the manual of the last release still run."""

import subprocess

import pytest

from tests.support import manual
from tests.support.paths import ROOT, absent

pytestmark = pytest.mark.slow

RELEASE = "d9dd127"


def git(*words):
    done = subprocess.run(["git", *words], cwd=ROOT, capture_output=True, encoding="utf-8")
    if done.returncode:
        absent(f"this checkout's history lacks the release: {done.stderr}")
    return done.stdout


PAGES = [
    path for path in git("ls-tree", "-r", "--name-only", RELEASE).split() if path.endswith(".md")
]


@pytest.mark.parametrize("page", PAGES)
def test_the_released_examples_run(page, tmp_path, monkeypatch):
    manual.enter_workspace(tmp_path, monkeypatch)
    manual.run_page(git("show", f"{RELEASE}:{page}"), page, compares_output=False)
