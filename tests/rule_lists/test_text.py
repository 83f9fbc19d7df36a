import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

import treespec
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, deep_model, random_model

SPEC = ROOT / "examples" / "approval.yaml"
APPROVAL = treespec.load(SPEC)
LENDING = treespec.loads("""
treespec: 1
target: lend
classes: ['no', 'yes']
features:
  age: {type: number}
  debt: {type: number}
  job: {type: category, values: [clerk, cook, none, nurse]}
tree:
  age <= 25 or missing:
    debt <= 5 or missing: {predict: 'no', counts: [4, 1]}
    debt > 5: {predict: 'no', counts: [5, 0], note: too young}
  age > 25:
    age <= 40 or missing:
      job is clerk or missing: {predict: 'yes', counts: [0, 4]}
      job is cook: {predict: 'yes', counts: [1, 2]}
      job is none: {predict: 'no', counts: [7, 1]}
      job is nurse: {predict: 'yes', counts: [0, 3]}
    age > 40: {predict: 'yes', counts: [2, 18]}
""")


def table(book):
    return book.to_frame()[["if", "then", "rows"]].values.tolist()


def test_show_in_both_orders(cli):
    assert cli("show", SPEC).out.splitlines()[:7] == [
        "approved  (208 rows)",
        "├── income <= 42000 or missing  (76 rows)",
        "│   ├── housing is own → yes  (33 rows, 93.9% right)",
        "│   └── housing is not own → no  (43 rows, 93% right)",
        "└── income > 42000  (132 rows)",
        "    ├── age < 21 → no  (7 rows, 85.7% right)",
        "    └── age >= 21 → yes  (125 rows, 96% right)",
    ]
    assert cli("show", SPEC, "--order", "post", "--max-depth", 1).out.splitlines()[:3] == [
        "┌── income <= 42000 or missing … 2 leaves  (76 rows)",
        "├── income > 42000 … 2 leaves  (132 rows)",
        "approved  (208 rows)",
    ]


@pytest.mark.parametrize("model", [*(random_model(seed) for seed in range(5)), deep_model()])
def test_post_order_has_the_same_lines_in_the_graph_s_post_order(model):
    pre, post = (
        [line.lstrip("│├└┌─ ") for line in treespec.show(model, order).split("\n")]
        for order in ("pre", "post")
    )
    assert [pre[node] for node in model.tree.postorder()] == post[: len(model.tree.nodes)]


def test_the_top_of_a_large_tree_is_worded_as_all_of_it_is():
    for model in (deep_model(), *(random_model(seed, depth=6) for seed in range(5))):
        top, whole = (treespec.show(model, max_depth=depth).splitlines() for depth in (1, None))
        heads = [line.partition(" … ")[0] for line in top if line.startswith(("├", "└"))]
        lines = [line for line in whole if line.startswith(("├", "└"))]
        assert all(line.startswith(head) for head, line in zip(heads, lines, strict=True))


def test_rules_merge_bounds_sets_and_subtrees():
    assert str(treespec.rules(LENDING)) == (
        "4 rules for lend. Each row matches exactly one.\n"
        "Assumes no missing values, and no new categories.\n\n"
        "1. if   age <= 25\n   then lend = no  (10 rows, 90% right)\n   # too young\n\n"
        "2. if   25 < age <= 40\n   and  job is not none\n"
        "   then lend = yes  (10 rows, 90% right)\n\n"
        "3. if   25 < age <= 40\n   and  job is none\n   then lend = no  (8 rows, 87.5% right)\n\n"
        "4. if   age > 40\n   then lend = yes  (20 rows, 90% right)"
    )


def test_compact_rules_leave_the_longest_class_to_otherwise():
    assert table(treespec.rules(LENDING, compact=True)) == [
        ["age <= 25", "no", 10],
        ["age <= 40 and job is none", "no", 8],
        ["otherwise", "yes", 30],
    ]


def test_a_rule_that_cuts_across_leaves_claims_only_the_rows_it_is_sure_of():
    text = str(treespec.rules(LENDING, compact=True, label="no"))
    assert "then lend = no  (at least 8 rows, 87.5% of those right)" in text


def test_filters_keep_numbers_and_never_claim_an_otherwise(cli):
    assert treespec.rules(LENDING, label="yes", min_rows=11).to_frame()["rule"].tolist() == [4]
    document = json.loads(cli("rules", SPEC, "--compact", "--class", "yes", "--format", "json").out)
    assert [rule["then"] for rule in document["rules"]] == ["yes", "yes"]
    assert (document["otherwise"], document["complete"]) == (None, False)


def test_rows_with_no_prediction_are_named():
    model = treespec.loads(
        "treespec: 1\nfeatures: {x: {type: number, seen_missing: true}}\n"
        "tree: {x < 1: 5, x >= 1: 6}"
    )
    assert str(treespec.rules(model)).endswith("Otherwise no prediction")


def test_a_lone_leaf():
    model = treespec.loads("treespec: 1\ntarget: y\nfeatures: {}\ntree: {predict: 2.5, rows: 1}")
    assert treespec.show(model) == "y → 2.5  (1 row)\n"
    for compact in (False, True):
        assert table(treespec.rules(model, compact)) == [["always", 2.5, 1]]


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_lists_the_same_rules(kind):
    model = random_model(4, kind, depth=3, n_trees=2)
    book = treespec.rules(model)
    count = len(book.to_frame())
    records = list(csv.DictReader(io.StringIO(book.format("csv"), newline="")))
    assert len(records) == count and not any(r["if"].startswith(tuple("=+-@")) for r in records)
    page = MarkdownIt().enable("table").render(book.format("markdown"))
    assert page.count("<tr>") == count + len(model.trees) and "<b>" not in page


def test_an_ensemble_says_how_its_trees_combine():
    model = treespec.loads("""
treespec: 1
classes: ['no', 'yes']
features: {age: {type: number}}
combine: {method: sum, base: [-0.41], link: sigmoid}
trees:
  - tree: {age < 21 or missing: {score: -0.12}, age >= 21: {score: 0.08}}
  - tree: {score: 0.5}
""")
    for text in (str(treespec.rules(model, tree=2)), treespec.show(model, tree=2)):
        assert (
            "Add up the trees' scores, starting from -0.41. The class is yes if its probability, "
            "sigmoid(total), is above 0.5, and otherwise no."
        ) in text
        assert "Tree 2 of 2" in text and "Tree 1" not in text


def test_the_format_follows_the_file_s_name(cli, tmp_path):
    assert "Assumes no missing" in cli("rules", SPEC, "-o", tmp_path / "rules.csv").err
    assert (tmp_path / "rules.csv").read_text().startswith("rule,if,then,rows,right\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rules", "--class", "yess"], "Did you mean 'yes'?"),
        (["rules", "--format", "jsn"], "Did you mean 'json'?"),
        (["rules", "--tree", 2], "Choose from 1 to 1"),
        (["show", "--order", "in"], "Choose from 'pre', 'post'"),
    ],
)
def test_bad_options(cli, words, message):
    result = cli(*words, SPEC)
    assert (result.code, result.out) == (2, "") and message in result.err


@pytest.mark.parametrize("job", ["rules", "show", "render", "to_dot"])
def test_something_other_than_a_model(job):
    with pytest.raises(treespec.TreespecError, match="load, fit or import_model"):
        getattr(treespec, job)({"tree": 1})
