import pytest

import treespec
from treespec.errors import SpecError

HEAD = """\
treespec: 1
classes: [a, b]
features:
  x: {type: number}
  c: {type: category, values: [red, green, blue]}
"""


def tree(*lines):
    """The first branch is on line 7."""
    return HEAD + "tree:\n" + "".join(f"  {line}\n" for line in lines)


CASES = [
    (tree("x <= 20,000: a", "else: b"), 7, "no thousands separator"),
    (tree("x <= 3 and c is red: a", "else: b"), 7, "joins two conditions"),
    (tree("c is red and x <= 3: a", "else: b"), 7, "joins two conditions"),
    (tree("x <= 3: a", "else: {predict: b, note: Ask, then wait}"), 8, "whole note in quotes"),
    (tree("x <= 3: a", "else: {predict: b, note: See: rule 4}"), 8, "Put the note"),
    (tree("x <= 3: a", "x >= 3: b"), 8, "overlaps 'x <= 3': both take '3 <= x <= 3'"),
    (tree("x > 5: b", "x <= 3: a"), 8, "no branch of this split takes '3 < x <= 5'"),
    (tree("x <= 3 or missing: a", "x > 3 or missing: b"), 8, "both take 'x is missing'"),
    (tree("x <= 3: a", "c is red: b"), 8, "must test one feature"),
    (tree("c is red: a", "c is green: b"), 8, "takes 'c is blue'"),
    (tree("c in [red, blue]: a", "c is not red: b"), 8, "both take 'c is blue'"),
    (tree("c is not red: a", "c not in [green, blue]: b"), 8, "overlaps"),
    (tree("c is rde: a", "else: b"), 7, "Did you mean 'red'"),
    (tree("X <= 3: a", "else: b"), 7, "Did you mean 'x'"),
    (tree("x = 3: a", "else: b"), 7, "is not a condition"),
    (tree("x is 3: a", "else: b"), 7, "is a number"),
    (tree("c <= 3: a", "else: b"), 7, "is a category"),
    (tree("5 < x <= 3: a", "else: b"), 7, "takes no value"),
    (tree("else: a", "x <= 3: b"), 7, "must be the last"),
    (tree("x <= 3 or missing: a", "x > 3: a", "else: b"), 9, "nothing to take"),
    (tree("x <= 3: a", "x <= 3: b"), 8, "appears twice, first on line 7"),
    (tree("x <= 3: a", "x > 3:"), 8, "expected a leaf"),
    (tree("x <= 3: a", "x > 3: z"), 8, "not one of the classes"),
    (tree("x <= 3: a", "x > 3: {predict: a, count: [1, 2]}"), 8, "Did you mean 'counts'"),
    (tree("x <= 3: a", "x > 3: {predcit: a}"), 8, "Did you mean 'predict'"),
    (tree("x <= 3: a", "x > 3: {predict: a, counts: [1]}"), 8, "needs 2 numbers"),
    (tree("x <= 3: a", "x > 3: {predict: a, counts: [1, .nan]}"), 8, "needs 2 numbers"),
    (tree("x <= 3: a", "x > 3: {predict: a, proba: [0.5, 0.9]}"), 8, "add up to 1"),
    (tree("x <= 3: &leaf a", "x > 3: *leaf"), 7, "anchors, aliases or tags"),
    (tree("x <= 3: !!python/name:os.system a", "x > 3: b"), 7, "anchors, aliases or tags"),
    (tree("x <= 3: a", "x > 3 b", "else: b"), 8, "not valid YAML"),
    (
        tree("x <= 3: a") + "<<<<<<< HEAD\n  x > 3: b\n=======\n  x > 3: a\n>>>>>>> new\n",
        8,
        "merge",
    ),
    (HEAD + "tree: a\n---\ntree: b\n", 7, "second YAML document"),
    (HEAD + "tree: a\ntarget: y\ntarget: z\n", 8, "appears twice"),
    (HEAD + "tree: a\ntraget: y\n", 7, "Did you mean 'target'"),
    (HEAD + "trees: [{tree: a}]\n", 6, "both combine and trees"),
    (HEAD + "combine: {method: sum}\ntrees: [{tree: 1}]\n", 6, "with link sigmoid"),
    (HEAD.replace("[red,", "[1,") + "tree: a\n", 5, "all text, all numbers or all booleans"),
    (HEAD.replace("number", "numeric") + "tree: a\n", 4, "Did you mean 'number'"),
    ("treespec: 3\nnovelty: true\n", 1, "Upgrade treespec"),
    ("a,b\n1,2\n", 1, "not a treespec spec"),
    ("", 1, "not a treespec spec"),
    (HEAD + "tree: " + "[" * 100_000, 6, "more than 500 levels"),
]


@pytest.mark.parametrize(("text", "line", "message"), CASES, ids=[case[2] for case in CASES])
def test_each_error_has_its_file_line_and_cause(text, line, message):
    with pytest.raises(SpecError) as caught:
        treespec.loads(text, "model.yaml")
    assert str(caught.value).startswith(f"model.yaml, line {line}: ")
    assert message in str(caught.value)


def nested(depth, condition):
    lines = [
        f"{'  ' * level}{line}" for level in range(depth) for line in (f"{condition}: a", "else:")
    ]
    return tree(*lines[:-1], lines[-1] + " b")


def test_one_level_too_many():
    assert treespec.loads(nested(500, "x <= 1")).tree.depth == 500
    with pytest.raises(SpecError, match="more than 500 levels"):
        treespec.loads(nested(501, "x <= 1"))


def test_else_cannot_multiply_a_tree_without_bound():
    assert treespec.loads(nested(3, "1 < x <= 2")).tree.n_leaves == 15
    with pytest.raises(SpecError, match="would copy more than"):
        treespec.loads(nested(200, "1 < x <= 2"))


def test_a_decision_table_given_as_a_spec_is_pointed_to_import():
    with pytest.raises(SpecError, match="make a spec of it with treespec import"):
        treespec.loads("x,y\ntype: number,type: classification\n", "rules.csv")
