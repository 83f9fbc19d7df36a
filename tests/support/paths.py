"""Where things are, and what to do when an optional one is absent."""

import importlib
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LOANS = ROOT / "examples" / "loans.csv"
_PUBLIC_DATA = ROOT.parent / "shared" / "data"


def absent(reason):
    """Skip on a user's machine; fail in CI, which installs everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        absent(f"{name} is not installed")


def public(relative):
    """A public test file. Their licences keep them out of this repository."""
    path = _PUBLIC_DATA / relative
    if not path.exists():
        pytest.skip(f"the public test data is not beside the checkout: {relative}")
    return path
