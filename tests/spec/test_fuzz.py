"""Damaged specs and conditions either read as something sound, or raise a TreespecError."""

import random
import re

import pytest

import treespec
from tests.support.random_models import KINDS, random_model
from treespec.errors import SpecError, TreespecError
from treespec.model.parsing import parse_condition

TOKEN = re.compile(r"[\w.+-]+|\s+|.", re.DOTALL)
NUMBERS = [
    *("0", "-0", "-1", "0.5", "1e308", "1e999", "-1e999", "5e-324", "3.5e38", "inf", "-inf"),
    *(".inf", "-.inf", ".nan", "nan", "0x1F", "0o7", "1_0", "9" * 20, "9" * 350, "9" * 5000, "١"),
]
WORDS = [
    *NUMBERS,
    *("", " ", "\t", "\n", "\r", "\0", "\x85", "\ufeff", "\ud800", '"\\ud800"', '"\\', "null", "~"),
    *"[]{}:,#&*!|>'\"%@`?-<=\\",
    *("[]", "{}", "[[1]]", "{a: b}", "true", "else", "is", "not", "in", "missing", " or missing"),
    *("<=", ">=", "---", "<<", "predict", "counts", "proba", "rows", "score", "note", "output"),
    *("tree", "trees", "combine", "classes", "values", "float32", "category", "vote", "softmax"),
]


def damaged(text, rng):
    tokens = TOKEN.findall(text)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, other = rng.randrange(len(tokens)), rng.choice(tokens)
        numbers = [place for place, token in enumerate(tokens) if token[-1:].isdigit()]
        match rng.randrange(6):
            case 0 if numbers:
                tokens[rng.choice(numbers)] = rng.choice(NUMBERS)
            case 1:
                tokens[at] = other
            case 2:
                tokens.insert(at, rng.choice(WORDS))
            case 3:
                tokens[at : at + rng.randrange(1, 12)] = [""]
            case 4:
                lines = "".join(tokens).splitlines(keepends=True) or [""]
                lines[rng.randrange(len(lines))] = rng.choice(["", *lines])
                tokens = TOKEN.findall("".join(lines)) or [""]
            case _:
                tokens[at] = rng.choice(WORDS)
    return "".join(tokens)


def check_spec(text):
    """Whether it loads. What does must also be written and read back as the same model."""
    try:
        model = treespec.loads(text)
    except SpecError as error:
        assert 1 <= error.line <= len(text.splitlines()) + 1, text
        assert len(str(error)) < 1500, text
        return False
    assert treespec.dumps(treespec.loads(treespec.dumps(model))) == treespec.dumps(model), text
    return True


def check_condition(text, features):
    try:
        condition = parse_condition(text, features)
    except TreespecError:
        return False
    if not str(condition).endswith(" in []"):  # No spec can hold a condition that takes nothing.
        assert parse_condition(str(condition), features) == condition, text
    return True


def conditions_of(model):
    return [str(data["condition"]) for *_, data in model.tree.graph.edges(data=True)]


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_specs(kind):
    rng = random.Random(kind)
    texts = [treespec.dumps(random_model(seed, kind, seed % 2, 2, 2)) for seed in range(6)]
    outcomes = {check_spec(damaged(text, rng)) for text in texts for _ in range(40)}
    assert outcomes == {True, False}


def test_damaged_bytes():
    rng = random.Random(0)
    content = treespec.dumps(random_model(1)).encode()
    for _ in range(400):
        broken = bytearray(content[: rng.choice([len(content), rng.randrange(1, len(content))])])
        broken[rng.randrange(len(broken))] = rng.randrange(256)
        check_spec(bytes(broken))


def test_damaged_conditions():
    rng, outcomes = random.Random(0), set()
    for model in map(random_model, range(20)):
        for text in conditions_of(model):
            outcomes |= {check_condition(damaged(text, rng), model.features) for _ in range(20)}
    assert outcomes == {True, False}
