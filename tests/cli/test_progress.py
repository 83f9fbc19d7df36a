"""A slow command shows that it is at work, on a terminal alone."""

import os
import subprocess
import sys
import time

import pytest

import treespec
from tests.support.paths import ROOT

pty = pytest.importorskip("pty")
SPEC = ROOT / "examples" / "approval.yaml"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_command_that_waits_for_its_spec(is_terminal):
    ours, theirs = pty.openpty() if is_terminal else os.pipe()
    child = subprocess.Popen(
        [sys.executable, "-m", "treespec", "show", "/dev/stdin"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"},
    )
    os.close(theirs)
    shown = b""
    while is_terminal and b"treespec show" not in shown:
        shown += os.read(ours, 1000)
    time.sleep(0 if is_terminal else 2)
    printed, _ = child.communicate(SPEC.read_bytes(), timeout=60)
    assert printed.decode() == treespec.show(SPEC)
    assert is_terminal or os.read(ours, 1000) == b""
