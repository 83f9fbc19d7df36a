import math
from types import SimpleNamespace

import pytest

from treespec import jit
from treespec.cli.app import main
from treespec.model import bulk


@pytest.fixture(params=["plain", "compiled"])
def kernel_mode(request, monkeypatch):
    """Run the test with the kernels as plain Python, and again compiled."""
    monkeypatch.setattr(jit, "PLAIN_STEPS", math.inf if request.param == "plain" else -1)
    return request.param


@pytest.fixture
def use_arrays(monkeypatch):
    """Called with True, it sends even the smallest model the bulk way; with False, none."""

    def choose(is_wanted):
        for name in ("SOME_NODES", "MANY_NODES"):
            monkeypatch.setattr(bulk, name, 0 if is_wanted else math.inf)

    return choose


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; gives its ``code``, ``out`` and ``err``."""

    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run
