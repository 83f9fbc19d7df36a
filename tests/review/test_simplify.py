import pytest

import treespec
from tests.review.material import MAKERS, decision, rows_for, seeds, spec
from tests.support.random_models import KINDS, deep_model, random_model
from tests.support.reference import decide
from treespec.review.rounding import Rounding


def tree_text(model):
    return treespec.dumps(model).partition("tree:")[2]


@MAKERS
@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        pytest.param(kind, *seed.values, marks=seed.marks)
        for kind in KINDS
        for seed in (seeds(quick=15, total=60) if kind == "tree" else seeds(quick=2, total=5))
    ],
)
def test_simplify_changes_no_decision_and_loses_no_note(kind, seed, make):
    model = make(seed, kind, awkward=seed % 4 == 0)
    smaller, careful = treespec.simplify(model), treespec.simplify(model, keep_probabilities=True)
    for row in rows_for(model, count=60):
        assert decision(smaller, row) == decision(model, row)
        assert decide(careful, row) == decide(model, row)
    assert all(a.n_leaves <= b.n_leaves for a, b in zip(smaller.trees, model.trees, strict=True))
    assert treespec.diff(model, smaller).equivalent is True
    assert treespec.loads(treespec.dumps(smaller)) == smaller == treespec.simplify(smaller)
    kept = [smaller.note, *(leaf.note for tree in smaller.trees for _, leaf in tree.leaves())]
    for note in {leaf.note for tree in model.trees for _, leaf in tree.leaves() if leaf.note}:
        assert any(note in text for text in kept if text)


def test_a_null_leaf_stays_written_so_that_check_still_passes():
    model = spec(
        "{x <= 1: {y <= 1: a, else: a}, x > 1: b, x is missing: {predict: null}}",
    )
    smaller = treespec.simplify(model)
    assert "x is missing: {predict: null}" in tree_text(smaller)
    assert smaller.tree.n_leaves == 3 and treespec.check(smaller).passed


def test_a_branch_for_rows_that_the_features_turn_away_goes():
    model = spec(
        "{x <= 1: a, 1 < x <= 9: b, else: c}", "x: {type: number, required: true, range: [0, 5]}"
    )
    assert treespec.simplify(model).tree.n_leaves == 2


def test_folded_leaves_add_up_their_weights():
    tree = "{x <= 1: {predict: 2, rows: 3, weight: 0.5}, else: {predict: 2, rows: 4, weight: 2}}"
    assert list(treespec.simplify(spec(tree, classes=None)).tree.nodes) == [(2, 7, 2.5, None, None)]


def test_leaves_that_decide_alike_pool_their_counts_and_notes():
    model = spec(
        "{x <= 1: {predict: a, counts: [5, 1], note: one}, "
        "else: {predict: a, counts: [4, 3], note: two}}",
        classes="[a, b]",
    )
    (leaf,) = treespec.simplify(model).tree.nodes
    assert (leaf.counts, leaf.note) == ((9, 4), "one\ntwo")
    assert treespec.simplify(model, keep_probabilities=True) == model


def test_a_split_goes_when_one_branch_can_do_the_work_of_both():
    model = spec("{x <= 5 or missing: a, x > 5: {y <= 1: a, else: {x > 7: b, else: a}}}")
    assert (model.tree.n_leaves, treespec.simplify(model).tree.n_leaves) == (4, 3)


def test_categories_with_one_outcome_become_one_branch():
    features = "c: {type: category, values: [p, q, r, s]}"
    model = spec("{c is p: a, c is q: b, c is r: a, c is s or missing: c}", features)
    assert "c in [p, r]: {predict: a}" in tree_text(treespec.simplify(model))


def test_a_deep_chain():
    model = deep_model(450)
    assert treespec.diff(model, treespec.simplify(model)).equivalent


@pytest.mark.parametrize(
    ("long", "kind", "short"),
    [
        ("<= 128.5000007018976", "number", "<= 128.5"),
        ("<= 128.4999992981024", "number", "< 128.5"),
        ("<= 0.49999994", "float32", "< 0.5"),
        ("<= -3.0000001", "number", "< -3"),
        ("<= 1.0000000180025095e-35", "number", "<= 0"),
        ("<= 0.3333333333333333", "number", "<= 0.3333333"),
        ("<= 1700000123.500001", "number", "< 1700000124"),
        ("<= 0.1000001", "number", "<= 0.1000001"),
    ],
)
def test_round_keeps_the_short_decimal_on_its_side(long, kind, short):
    model = spec(f"{{x {long}: a, else: b}}", f"x: {{type: {kind}}}")
    rounded = treespec.simplify(model, round=True)
    assert f"x {short}: {{predict: a}}" in tree_text(rounded)
    row = {"x": float(short.split()[1])}
    assert decision(rounded, row) == decision(model, row)


def test_thresholds_that_round_to_one_number_leave_no_empty_branch():
    model = spec("{x <= 2.5000001: a, 2.5000001 < x <= 2.5000002: b, else: c}")
    assert treespec.simplify(model, round=True).tree.n_leaves == 2


@pytest.mark.parametrize("seed", seeds(quick=7, total=30))
def test_round_changes_only_numbers_beside_a_moved_threshold(seed):
    model = random_model(seed, awkward=False)
    rounded, moves = treespec.simplify(model, round=True), Rounding(model).moves
    for row in rows_for(model, rounded, count=60):
        if decision(model, row) != decision(rounded, row):
            assert any(row[move.feature] == pytest.approx(move.old, rel=1e-6) for move in moves)


def test_the_command_says_how_far_it_moved_thresholds(cli, tmp_path):
    path = tmp_path / "tree.yaml"
    treespec.save(spec("{x <= 128.5000007018976: {y <= 1: a, else: a}, else: b}"), path)
    result = cli("simplify", path, "--round", "-o", path)
    assert "Leaves: 3 → 2" in result.err
    assert "by at most 7e-07 (x: 128.5000007018976 → 128.5)" in result.err
    assert "x <= 128.5:" in path.read_text()


def test_a_spec_that_is_overwritten_keeps_its_comments_in_the_note(cli, tmp_path):
    path = tmp_path / "tree.yaml"
    path.write_bytes(
        "\ufeff# 已审\r\ntreespec: 1\r\nnote: |-\r\n  # ours\r\nclasses: [a#1, '是 # b']\r\n"
        "features: {年龄: {type: number}}\r\ntree:\r\n  年龄 < 18: a#1  # the law\r\n"
        "  else: '是 # b'\r\n# the end".encode()
    )
    for _ in range(2):
        assert cli("simplify", path, "-o", path).code == 0
        assert treespec.load(path).note == "# ours\n# 已审\n年龄 < 18: a#1 # the law\n# the end"
