"""Where things are, and what to do when an optional one is absent."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LOANS = ROOT / "examples" / "loans.csv"
_PUBLIC_DATA = ROOT.parent / "shared" / "data"


def absent(reason):
    """Skip for want of a compiler, a server, a browser or a public file."""
    pytest.skip(reason, allow_module_level=True)


def library(name):
    """A library of the test extra, imported only by the tests that use it, since that is slow."""
    return importlib.import_module(name)


def public(relative):
    """A public test file. Their licences keep them out of this repository."""
    path = _PUBLIC_DATA / relative
    if not path.exists():
        absent(f"the public test data is not beside the checkout: {relative}")
    return path
