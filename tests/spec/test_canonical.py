"""The line-by-line reader must agree with the YAML reader, which a last comment calls in."""

import random

import pytest

import treespec
from tests.support.random_models import KINDS, random_model
from tests.support.source_models import IMPORTED, imported
from treespec.spec import tree_reader

EDITS = [*" :{}[],#'\"-0.e<=\n\t\r", "", "  ", ": {", " or missing", "9e+999", "rows: 1"]


def outcome(text):
    try:
        return treespec.dumps(treespec.loads(text))
    except treespec.TreespecError:
        return None


@pytest.mark.parametrize("name", IMPORTED)
def test_written_specs_take_the_quick_way(name, monkeypatch):
    text = treespec.dumps(imported(name))
    slowly = treespec.loads(text + "# the end\n")
    monkeypatch.delattr(tree_reader.TreeReader, "read")
    assert treespec.loads(text) == slowly == imported(name)


@pytest.mark.parametrize("seed", range(32))
def test_damaged_specs_read_the_same_both_ways(seed):
    rng = random.Random(seed)
    model = imported(IMPORTED[seed // 2 % 8])
    model = random_model(seed, KINDS[seed // 2 % len(KINDS)], depth=2) if seed % 2 else model
    text = treespec.dumps(model)
    for _ in range(25):
        place = rng.randrange(text.index("\ntree"), len(text))
        damaged = text[:place] + rng.choice(EDITS) + text[place + rng.choice([0, 1, 1, 2]) :]
        assert outcome(damaged) == outcome(damaged + "\n# the end\n"), damaged
