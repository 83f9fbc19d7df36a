"""A damaged spec or condition is refused with a TreespecError, or reads as something sound."""

import random
import re
from contextlib import suppress
from functools import cache

import pytest

import treespec
from tests.support.fuzzing import fuzz
from tests.support.random_models import KINDS, random_format_2_model, random_model
from tests.support.seeds import seed_ranges
from tests.support.soundness import check_sound
from treespec.errors import SpecError
from treespec.model.parsing import parse_condition
from treespec.spec import canonical

NUMBERS = [
    *("0", "-0", "-1", "0.5", "1e308", "1e999", "-1e999", "5e-324", "3.5e38", "inf", "-inf"),
    *(".inf", "-.inf", ".nan", "nan", "0x1F", "0o7", "1_0", "9" * 20, "9" * 299, "9" * 350, "١"),
]
WORDS = [
    *("\x85", "\ud800", '"\\ud800"', '"\\', "null", "~", "[[1]]", "{a: b}", "true", "else", "---"),
    *("predict", "counts", "proba", "rows", "score", "note", "output", "weight", "mean", "tree"),
    *("trees", "combine", "classes", "values", "float32", "category", "vote", "softmax", "exp"),
]
BY_HAND = """\
treespec: 2
target: y
classes: [a, b]
features:
  x: {type: float32, range: [0, 100], missing_range: [-1, 0], required: true}
  grade: {type: category, values: [A, B, C], ordered: true, listed_only: true}
training: {metric: brier, cost: {b: 10}, class_weight: {a: 2}, keep_top: 1, policy: [predict a]}
tree:
  1 < x <= 2.5: {predict: a, counts: [4, 1], rows: 3}  # A comment.
  else:
    grade <= B: {predict: b, counts: [2, 3], rows: 4, proba: [0.25, 0.75], note: Agreed.}
    else: {predict: null, rows: 0}
"""
CALIBRATED = """\
treespec: 2
classes: [0, 1]
features:
  x: {type: number}
combine: {method: sum, trees: 2, base: [0.5], scale: 2, threshold: 0.25, calibration: {scores: [0, 1], probabilities: [0, 1]}}
trees:
  - tree:
      x < 1 or missing: {score: -0.5, weight: 2}
      x >= 1: {score: 0.25, rows: 7, weight: 1.5}
  - tree: {score: 0.125}
"""  # noqa: E501


@cache
def models():
    return [
        make(seed, kind, awkward=seed == 0, depth=2, n_trees=2)
        for make in (random_model, random_format_2_model)
        for kind in KINDS
        for seed in range(3)
    ]


@cache
def specs():
    return [*map(treespec.dumps, models()), *[BY_HAND, CALIBRATED] * 10]


@pytest.fixture
def read(use_arrays, monkeypatch):
    """Read a spec with both readers, which must agree, and put what they accept to use."""
    monkeypatch.setattr(canonical, "_CHARACTERS_IN_A_BATCH", 100)

    def attempt(text, in_bulk):
        use_arrays(in_bulk)
        try:
            return treespec.loads(text)
        except SpecError as error:
            assert 1 <= error.line <= len(text.splitlines()) + 1
            assert len(str(error)) < 1500
            return error

    def read(text):
        quickly, slowly = attempt(text, True), attempt(text, False)
        if isinstance(slowly, SpecError):
            assert isinstance(quickly, SpecError)
            raise slowly
        assert quickly == slowly
        return check_sound(slowly)

    return read


@seed_ranges(200, 3000)
def test_damaged_specs(seeds, read):
    fuzz(read, specs(), seeds)


@seed_ranges(200, 3000)
def test_specs_with_another_number_or_word(seeds, read):
    """These stay valid YAML more often than not, and so reach the rules of the model."""
    n_accepted = 0
    for seed in seeds:
        rng = random.Random(seed)
        text = rng.choice(specs())
        pattern, choices = rng.choice([(r"-?\d[-+.e\d]*", NUMBERS)] * 2 + [(r"[a-z_]+", WORDS)])
        start, stop = rng.choice(list(re.finditer(pattern, text))).span()
        text = text[:start] + rng.choice(choices) + text[stop:]
        try:
            n_accepted += bool(read(text))
        except SpecError:
            pass
        except Exception as error:
            error.add_note(f"seed {seed} gave {text[max(0, start - 80) : start + 80]!r}")
            raise
    assert 0 < n_accepted < len(seeds)


def test_damaged_bytes(read):
    rng = random.Random(0)
    content = treespec.dumps(random_model(1)).encode()
    for _ in range(200):
        broken = bytearray(content[: rng.choice([len(content), rng.randrange(1, len(content))])])
        broken[rng.randrange(len(broken))] = rng.randrange(256)
        with suppress(SpecError):
            read(bytes(broken))


@seed_ranges(200, 3000)
def test_damaged_conditions(seeds):
    for model in (treespec.loads(BY_HAND), *models()[::5]):

        def read(text, features=model.features):
            condition = parse_condition(text, features)
            if condition.takes_values or condition.missing:  # A spec can hold no other.
                assert parse_condition(str(condition), features) == condition

        texts = [str(c) for t in model.trees for _, split in t.splits() for c in split.conditions]
        if texts:
            fuzz(read, texts, seeds)
