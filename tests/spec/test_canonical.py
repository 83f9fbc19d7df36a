"""The readers and writers that work on arrays must agree with those that go node by node."""

import random

import pytest

import treespec
from tests.support.random_models import KINDS, deep_model, random_format_2_model, random_model
from tests.support.seeds import each_seed, seed_ranges
from tests.support.source_models import IMPORTED, imported
from treespec.spec import canonical, reader, tree_reader

EDITS = [*" :{}[],#'\"-0.e<=\n\t\r", "", "  ", ": {", " or missing", "9e+999", "rows: 1"]


def outcome(text):
    try:
        return treespec.dumps(treespec.loads(text))
    except treespec.TreespecError:
        return None


def without_notes(model):
    trees = [t.with_leaves(leaf._replace(note=None) for _, leaf in t.leaves()) for t in model.trees]
    return treespec.Model(trees, model.features, model.classes, model.target, model.combine)


def check_both_ways(model, use_arrays, monkeypatch):
    use_arrays(False)
    text = treespec.dumps(model)
    slowly = treespec.loads(text)
    use_arrays(True)
    assert treespec.dumps(model) == text
    with monkeypatch.context() as patch:
        if "? " not in text and ": {" not in "".join(model.features):
            patch.delattr(tree_reader.TreeReader, "read")
        quickly = treespec.loads(text)
    assert quickly == slowly == model and hash(quickly) == hash(model)
    assert treespec.dumps(quickly) == text


@pytest.mark.parametrize(
    "name", [*IMPORTED[:4], *(pytest.param(name, marks=pytest.mark.slow) for name in IMPORTED[4:])]
)
def test_imported_models(name, use_arrays, monkeypatch):
    check_both_ways(imported(name), use_arrays, monkeypatch)


@pytest.mark.parametrize("kind", KINDS)
@seed_ranges(4, 20)
def test_random_models(seeds, kind, use_arrays, monkeypatch):
    for seed in seeds:
        make = random_format_2_model if seed % 2 else random_model
        check_both_ways(without_notes(make(seed, kind, depth=3)), use_arrays, monkeypatch)


def test_a_very_deep_tree(use_arrays, monkeypatch):
    check_both_ways(deep_model(500), use_arrays, monkeypatch)


@each_seed(4, 32)
def test_damaged_specs_read_the_same_both_ways(seed, use_arrays):
    rng = random.Random(seed)
    model = imported(IMPORTED[seed // 2 % 8])
    if seed % 2:
        model = without_notes(random_format_2_model(seed, KINDS[seed // 2 % len(KINDS)], depth=2))
    text = treespec.dumps(model)
    lines = text.splitlines(keepends=True)
    for attempt in range(30):
        place = rng.randrange(text.index("\ntree"), len(text))
        damaged = text[:place] + rng.choice(EDITS) + text[place + rng.choice([0, 1, 1, 2]) :]
        if attempt % 3 == 0:  # A line is lost, doubled or replaced by another.
            at = text.count("\n", 0, place)
            put = rng.choice([[], [lines[at]] * 2, [rng.choice(lines[at:])]])
            damaged = "".join([*lines[:at], *put, *lines[at + 1 :]])
        use_arrays(True)
        quickly = outcome(damaged)
        use_arrays(False)
        assert quickly == outcome(damaged), damaged


def test_a_very_large_spec_must_be_as_it_was_written(use_arrays, monkeypatch):
    use_arrays(True)
    text = treespec.dumps(deep_model(50))
    monkeypatch.setattr(reader, "MAX_YAML_BYTES", 100)
    assert treespec.loads(text) == deep_model(50)
    with pytest.raises(treespec.TreespecError, match="must be just as treespec wrote it"):
        treespec.loads(text + "# a comment\n")


@pytest.fixture
def forest_lines(use_arrays, monkeypatch):
    """The lines of an ensemble whose trees are read one at a time, and never as one document."""
    use_arrays(True)
    monkeypatch.setattr(canonical, "_CHARACTERS_IN_A_BATCH", 1)
    model = without_notes(random_model(3, "forest", awkward=False, depth=3, n_trees=6))
    lines = treespec.dumps(model).splitlines(keepends=True)
    monkeypatch.setattr(reader, "MAX_YAML_BYTES", len("".join(lines)) // 2)
    return lines


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda line: line.replace(": {", ": {x"), "neither a condition nor|unknown key"),
        (lambda line: line.replace(": {", ": &a {"), "anchors"),
        (lambda line: "oops\n" + line, "not valid YAML"),
        (lambda line: f"<<<<<<< ours\n{line}=======\n{line}>>>>>>> theirs\n", "merge-conflict"),
    ],
)
def test_an_error_in_an_ensemble_is_found_in_its_own_tree(edit, message, forest_lines):
    at = len(forest_lines) - 1
    forest_lines[at] = edit(forest_lines[at])
    with pytest.raises(treespec.TreespecError, match=f"line {at + 1}: .*({message})"):
        treespec.loads("".join(forest_lines))


def test_only_the_edited_tree_of_an_ensemble_is_read_as_yaml(forest_lines):
    edited = [*forest_lines[:-1], forest_lines[-1].replace("}", ", note: Checked.}  # In May.")]
    assert treespec.loads("".join(edited)).trees[-1].notes == ["Checked."]
