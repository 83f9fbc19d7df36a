"""Merges of specs as people edit them. Each is also run with its sides swapped."""

import json
import re

import pytest
import yaml

import treespec
from tests.review.material import slow
from tests.support.paths import ROOT

APPROVAL = (ROOT / "examples" / "approval.yaml").read_text()
BY_HAND = """\
# Lending rules.
treespec: 1
classes: [decline, refer, accept]
features:
  age: {type: number}  # in years
  debt: {type: number}
  history: {type: category, values: [bad, good, none, thin]}
tree:
  # The law.
  age < 18: decline
  18 <= age < 70:
    history is good: accept  # The best group.
    history is bad: decline
    else:
      debt <= 500: accept
      else: {predict: refer, note: Ask.}
  else: refer
"""
BOOSTED = """\
treespec: 2
classes: ['no', 'yes']
features:
  x: {type: number}
  z: {type: number}
combine: {method: sum, trees: 3, link: sigmoid}
trees:
  - tree:
      x < 1 or missing: {score: -0.5}
      x >= 1: {score: 0.5}
  # The second.
  - tree:
      z < 2 or missing: {score: -0.25}
      z >= 2: {score: 0.25}
  - tree: {score: 0.125}
"""
DEBT_SPLIT = "      debt <= 500: accept\n      else: {predict: refer, note: Ask.}\n"
LOWERED = "      age < 21: refer\n      else:\n" + re.sub("(?m)^ ", "   ", DEBT_SPLIT)
AGE_SPLIT = APPROVAL[APPROVAL.index("\n    age < 21") : -1]
RECOUNT = {"[2, 31]": "[3, 60]", "[40, 3]": "[80, 5]", "[6, 1]": "[9, 2]", "[5, 120]": "[7, 200]"}


def edited(text, *edits):
    for edit in edits:
        for old, new in edit.items():
            assert old in text, old
            text = text.replace(old, new)
    return text


def keeping(side, text):
    """The text with each conflict settled for one side."""
    hunk = (
        r"<{7} ours\n(?P<ours>.*?)(?:\|{7} base\n(?P<base>.*?))?={7}\n(?P<theirs>.*?)>{7} theirs\n"
    )
    return re.sub(hunk, lambda found: found[side], text, flags=re.DOTALL)


@pytest.fixture
def merge(tmp_path):
    def run(base, ours, theirs, **options):
        texts = [base, *(edited(base, s) if isinstance(s, dict) else s for s in (ours, theirs))]
        paths = [tmp_path / f"{name}.yaml" for name in ("base", "ours", "theirs")]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes((text or "").encode())
        first = base and paths[0]
        result = treespec.merge(first, paths[1], paths[2], **options)
        swapped = treespec.merge(first, paths[2], paths[1], **options)
        assert (result.model is None) == (swapped.model is None) == bool(result.conflicts)
        if result.model is not None:
            assert treespec.dumps(result.model) == treespec.dumps(swapped.model)
            assert treespec.loads(result.text) == result.model
        return result

    return run


DISJOINT = {
    "thresholds": (APPROVAL, {"42000": "40000"}, {"21": "25"}),
    "a threshold and its leaf": (APPROVAL, {"21": "25"}, {"'no', counts: [6": "'yes', counts: [6"}),
    "a threshold and missing values": (
        APPROVAL,
        {"42000": "40000"},
        {"000 or missing:": "000:", "000:\n    age": "000 or missing:\n    age"},
    ),
    "a label and a note": (
        APPROVAL,
        {"'no', counts: [6": "'yes', counts: [6"},
        {"[6, 1]}": "[6, 1], note: Few.}"},
    ),
    "a recount and a label": (APPROVAL, {"'no', counts: [6": "'yes', counts: [6"}, RECOUNT),
    "a recount and a threshold": (APPROVAL, {"42000": "40000"}, RECOUNT),
    "two thresholds of one split": (BY_HAND, {"18": "21"}, {"70": "75"}),
    "a new branch and a threshold": (
        BY_HAND,
        {"age < 70:": "age < 60:", "  else: refer": "  60 <= age < 70: accept\n  else: refer"},
        {"18": "21"},
    ),
    "values of one split": (
        BY_HAND,
        {"history is good": "history in [good, none]"},
        {"history is bad": "history in [bad, thin]"},
    ),
    "keys of one feature": (
        BY_HAND,
        {"age: {type: number": "age: {type: number, required: true"},
        {"}  # in years": ", seen_missing: true}  # in whole years"},
    ),
    "features": (
        BY_HAND,
        {"  debt: {type: number}\n": "  debt: {type: number}\n  a: {type: number}\n"},
        {"  history: {": "  b: {type: number}\n  history: {"},
    ),
    "category values": (BY_HAND, {"thin]": "thin, new]"}, {"[bad,": "[awful, bad,"}),
    "classes": (BY_HAND, {"accept]": "accept, review]"}, {"[decline,": "[block, decline,"}),
    "settings": (
        APPROVAL.replace("tree:", "training: {algorithm: cart, max_depth: 2}\ntree:"),
        {"cart": "c45"},
        {"max_depth: 2": "max_depth: 3, seed: 1"},
    ),
    "comments and what they are about": (
        BY_HAND,
        {"The law": "The law of 2020", "The best": "The safest", "Lending": "Loan"},
        {"18": "21", "good: accept": "good: refer"},
    ),
    "a lowered subtree and its threshold": (BY_HAND, {DEBT_SPLIT: LOWERED}, {"500": "900"}),
    "a lowered subtree and its note": (BY_HAND, {DEBT_SPLIT: LOWERED}, {"Ask.": "Call."}),
    "a raised subtree and its leaf": (
        edited(BY_HAND, {DEBT_SPLIT: LOWERED}),
        {LOWERED: DEBT_SPLIT},
        {"500: accept": "500: decline"},
    ),
    "a pruned subtree and a threshold above": (
        BY_HAND,
        {"else:\n" + DEBT_SPLIT: "else: refer\n"},
        {"70": "65"},
    ),
    "an else on both sides": (
        edited(BY_HAND, {"  age < 18: decline\n": ""}),
        {"18": "21"},
        {"70": "65", "  else: refer\n": "  else: decline\n"},
    ),
    "trees": (BOOSTED, {"x < 1": "x < 3", "x >= 1": "x >= 3"}, {"-0.5": "-0.75", "0.125": "1"}),
    "a removed tree and an edited one": (
        BOOSTED,
        {BOOSTED[BOOSTED.index("  - tree") : BOOSTED.index("  # The")]: "", "s: 3": "s: 2"},
        {"-0.25": "-1", "sigmoid": "sigmoid, threshold: 0.4"},
    ),
}


@pytest.mark.parametrize(("base", "ours", "theirs"), DISJOINT.values(), ids=DISJOINT)
def test_edits_to_different_things_both_survive(merge, base, ours, theirs):
    try:
        expected = edited(base, ours, theirs)
    except AssertionError:
        expected = edited(base, theirs, ours)
    assert merge(base, ours, theirs).text == expected


def respelled(style, text):
    document = yaml.safe_load(text)
    if style == "json":
        return json.dumps(document, indent=1)
    if style == "block":
        return "---\n" + yaml.safe_dump(document, sort_keys=False, indent=4) + "...\n"
    return treespec.dumps(treespec.loads(text))


@pytest.mark.parametrize("style", ["canonical", *slow("json", "block")])
@pytest.mark.parametrize("name", [name for name in DISJOINT if "both sides" not in name])
def test_spelling_makes_no_difference(merge, style, name):
    base, ours, theirs = DISJOINT[name]
    expected = merge(base, ours, theirs).model
    texts = [respelled(style, text) for text in (base, edited(base, ours), edited(base, theirs))]
    assert merge(*texts).model == expected
    if "comments" not in name and "keys of" not in name:  # Those edit a comment that has gone.
        assert merge(base, texts[1], theirs).model == expected


CLASHING = {
    "a threshold": (
        APPROVAL,
        {"21": "25"},
        {"21": "30"},
        "the split on age at income > 42000 (was age < 21 | age >= 21 or missing): ours makes it "
        "age < 25 | age >= 25 or missing; theirs makes it age < 30",
    ),
    "a label": (
        BY_HAND,
        {"18: decline": "18: refer"},
        {"18: decline": "18: accept"},
        "the prediction at age < 18 (was decline): ours makes it refer; theirs makes it accept.",
    ),
    "a note": (BY_HAND, {"Ask.": "Call."}, {"Ask.": "Write."}, "the note at 18 <= age < 70 / else"),
    "counts": (APPROVAL, {"[6, 1]": "[7, 1]"}, {"[6, 1]": "[6, 2]"}, "then recount"),
    "a comment": (BY_HAND, {"The law": "A law"}, {"The law": "Our law"}, "the comment on the node"),
    "thresholds that cross": (BY_HAND, {"18": "50"}, {"70": "40"}, "the split on age at the root"),
    "one value sent two ways": (
        BY_HAND,
        {"history is good": "history in [good, none]"},
        {"history is bad": "history in [bad, none]"},
        "the split on history",
    ),
    "a pruned subtree": (
        BY_HAND,
        {"else:\n" + DEBT_SPLIT: "else: refer\n"},
        {"500": "900"},
        "ours prunes it to refer; theirs edits it",
    ),
    "a comment in a pruned subtree": (
        BY_HAND,
        {"else:\n" + DEBT_SPLIT: "else: refer\n"},
        {"      debt <=": "      # Small.\n      debt <="},
        "ours prunes it",
    ),
    "a replaced split": (BY_HAND, {"debt <=": "age <="}, {"Ask.": "Call."}, "ours replaces it"),
    "a leaf that is split": (
        BY_HAND,
        {"  else: refer": "  else:\n    debt < 1: accept\n    else: refer"},
        {"  else: refer": "  else: decline"},
        "the leaf at else: ours splits it on debt; theirs makes it decline.",
    ),
    "a removed branch": (
        BY_HAND,
        {"    history is bad: decline\n": ""},
        {"bad: decline": "bad: refer"},
        "ours removes it; theirs changes it",
    ),
    "a copied subtree": (
        BY_HAND,
        {
            DEBT_SPLIT: LOWERED.replace(
                "21: refer", "21:\n        debt <= 500: refer\n        else: refer"
            )
        },
        {"500": "900"},
        "the split on debt",
    ),
    "a tested value": (
        BY_HAND,
        {"history is good": "history is none"},
        {"history is good": "history is thin"},
        "the split on history",
    ),
    "a test that is turned round": (
        edited(BY_HAND, {"{predict: refer, note: Ask.}": "refer"}),
        {"debt <= 500": "debt > 900"},
        {"500: accept": "500: {predict: accept, note: Small.}"},
        "the branch debt <= 500",
    ),
    "a leaf without a prediction": (
        BY_HAND,
        {"18: decline": "18: null"},
        {"18: decline": "18: {predict: decline, counts: [1, 0, 0]}"},
        "the leaf at age < 18",
    ),
    "a setting": (BOOSTED, {"d}": "d, scale: 2}"}, {"d}": "d, scale: 3}"}, "scale of combine"),
    "a removed tree": (
        BOOSTED,
        {"  - tree: {score: 0.125}\n": "", "s: 3": "s: 2"},
        {"0.125": "1"},
        "tree 3 of the base: ours removes it; theirs changes it.",
    ),
    "a score": (BOOSTED, {"-0.25": "-1"}, {"-0.25": "-2"}, "score at z < 2 or missing of tree 2"),
    "the order of classes": (
        BY_HAND,
        {"decline, refer, accept": "accept, refer, decline"},
        {"decline, refer, accept": "refer, decline, accept"},
        "classes (was [decline, refer, accept])",
    ),
    "a place in an order": (
        BY_HAND.replace("thin]", "thin], ordered: true"),
        {"thin]": "thin, a]"},
        {"thin]": "thin, b]"},
        "in their order",
    ),
}


@pytest.mark.parametrize(("base", "ours", "theirs", "said"), CLASHING.values(), ids=CLASHING)
def test_edits_to_one_thing_conflict_and_all_else_merges(merge, base, ours, theirs, said):
    own, other = {"treespec:": "# Seen.\ntreespec:"}, {"features:": "note: New.\nfeatures:"}
    result = merge(base, ours | own, theirs | other, conflict_style="diff3")
    (conflict,) = result.conflicts
    assert said in str(conflict) and str(conflict) in result.format()
    assert result.text.splitlines()[conflict.line - 1] == "<<<<<<< ours"
    for side, edit in (("ours", ours), ("theirs", theirs)):
        assert keeping(side, result.text) == edited(base, edit, own, other)


def test_markers_go_round_the_smallest_part(merge):
    result = merge(APPROVAL, {"42000": "1", "[6, 1]": "[7, 1]"}, {"42000": "2", "21": "25"})
    assert result.text.endswith(
        "<<<<<<< ours\n  income > 1:\n=======\n  income > 2:\n>>>>>>> theirs\n"
        "    age < 25: {predict: 'no', counts: [7, 1]}\n"
        "    age >= 25 or missing: {predict: 'yes', counts: [5, 120]}\n"
    )
    result = merge(BY_HAND, {"18": "19", "70": "75"}, {"18": "21"}, conflict_style="diff3")
    assert keeping("theirs", result.text) == edited(BY_HAND, {"18": "21", "70": "75"})
    assert keeping("base", result.text) == edited(BY_HAND, {"70": "75"})


def test_edits_that_do_not_load_together_conflict_at_the_declaration(merge):
    base = edited(APPROVAL, {"  age: {": "  debt: {type: number}\n  age: {"})
    result = merge(base, {"  debt: {type: number}\n": "", "42000": "1"}, {"    age ": "    debt "})
    assert "ours removes it; theirs leaves it" in str(result)
    assert "feature debt" in str(result) and "'debt' is not one of the features" in str(result)
    assert keeping("theirs", result.text) == edited(base, {"42000": "1", "    age ": "    debt "})


def test_a_new_class_reaches_the_leaves_of_the_other_side(merge):
    ours = re.sub(r"counts: \[", "counts: [1, ", edited(APPROVAL, {"['no',": "[maybe, 'no',"}))
    split = "\n      age < 9: {predict: 'no', counts: [30, 0]}\n      else: 'no'"
    base = edited(APPROVAL, {" {predict: 'no', counts: [40, 3]}": " 'no'"})
    ours = edited(ours, {" {predict: 'no', counts: [1, 40, 3]}": " 'no'"})
    result = merge(base, ours, {"missing: 'no'": "missing:" + split})
    assert result.text == edited(ours, {"missing: 'no'": "missing:" + split.replace("[", "[0, ")})


def test_reordered_classes_reorder_a_recount(merge):
    def flipped(text):
        return re.sub(r"\[(\d+|'no'), (\d+|'yes')\]", r"[\2, \1]", text)

    assert merge(APPROVAL, flipped(APPROVAL), RECOUNT).text == flipped(edited(APPROVAL, RECOUNT))


def test_new_names_reach_the_other_sides_edits(merge):
    names = {"age": "years", "refer": "review", "good": "fine"}
    theirs = {"18": "21", "500: accept": "500:\n        age < 30: refer\n        else: accept"}
    theirs |= {"history is good": "history in [good, none]"}
    result = merge(BY_HAND, names, theirs)
    assert result.text == edited(BY_HAND, theirs, names)
    assert "renamed the feature age to years, and the class refer to review" in str(result)


def test_a_new_split_that_both_sides_have_is_kept_once(merge):
    ours, theirs = {"500: accept": "500: decline"}, {"Ask.": "Call."}
    result = merge(BY_HAND, {DEBT_SPLIT: LOWERED} | ours, {DEBT_SPLIT: LOWERED} | theirs)
    assert result.text == edited(BY_HAND, {DEBT_SPLIT: LOWERED}, ours, theirs)


def test_the_format_is_one_that_holds_the_result(merge):
    base = edited(APPROVAL, {"c: 1": "c: 2", "seen_missing": "required"})
    assert merge(base, APPROVAL, {"21": "25"}).text.startswith("treespec: 1")
    assert merge(base, APPROVAL, {"[6, 1]": "[6, 1], weight: 2"}).text.startswith("treespec: 2")


def test_a_new_value_goes_where_the_other_side_sent_unlisted_ones(merge):
    split = "\n    history is good: accept\n    history in [bad, none, thin] or missing: refer"
    theirs = {"  else: refer": "  else:" + split}
    result = merge(BY_HAND, {"thin]": "thin, new]"}, theirs)
    assert result.text == edited(BY_HAND, theirs, {"thin]": "thin, new]"})
    theirs = {"  else: refer": "  else:" + split.replace(" or missing", "")}
    assert "no branch" in str(merge(BY_HAND, {"thin]": "thin, new]"}, theirs).conflicts[0])


def test_a_pruned_leaf_adds_up_a_recount(merge):
    result = merge(APPROVAL, {AGE_SPLIT: " {predict: 'yes', counts: [11, 121]}"}, RECOUNT)
    assert "income > 42000: {predict: 'yes', counts: [16, 202]}" in result.text
    assert "[80, 5]" in result.text and not result.stale


def test_stale_counts_are_reported(merge):
    assert merge(APPROVAL, {"21": "25"}, RECOUNT).stale == [
        "at income > 42000, ours changed the split after the other side's count"
    ]
    result = merge(APPROVAL, {AGE_SPLIT: " 'yes'"}, RECOUNT)
    assert "income > 42000: 'yes'" in result.text and "update --counts-only" in str(result)
    assert not merge(APPROVAL, {"21": "25"}, {"[2, 31]": "[3, 31]"}).stale
    assert not merge(APPROVAL, {"21": "25", "approved": "ok"}, {"21": "25"} | RECOUNT).stale


def test_a_forests_counts_are_its_decisions(merge):
    head = BOOSTED[: BOOSTED.index("combine")] + "combine: {method: mean, trees: 1}\ntrees:\n"
    base = head + "  - tree:\n      x < 1: {counts: [1, 2]}\n      else: {counts: [3, 1]}\n"
    assert merge(base, head + "  - tree: {counts: [9, 9]}\n", {"[1, 2]": "[5, 2]"}).conflicts


def test_trees_that_both_sides_add_are_kept_and_counted(merge):
    def grown(*scores):
        added = "".join(f"  - tree: {{score: {score}}}\n" for score in scores)
        return edited(BOOSTED, {"s: 3": f"s: {3 + len(scores)}"}) + added

    result = merge(BOOSTED, grown(1), grown(2))
    assert result.text == grown(1, 2) and "Both sides added trees" in str(result)
    result = merge(BOOSTED, grown(1, 2), "# More.\n" + grown(1))
    assert result.text == "# More.\n" + grown(1, 2) and not result.remarks


def test_equal_trees_of_different_classes_are_told_apart(merge):
    def ensemble(*trees):
        head = "treespec: 2\nclasses: [a, b, c]\nfeatures: {}\n"
        head += f"combine: {{method: sum, trees: {len(trees)}, link: softmax}}\ntrees:\n"
        return head + "".join(f"  - output: {t[0]}\n    tree: {{score: {t[1]}}}\n" for t in trees)

    base, ours = ensemble("a0", "b0", "c0"), ensemble("b0", "c0")
    assert merge(base, ours, ensemble("a0", "b1", "c0")).text == ensemble("b1", "c0")
    assert merge(base, ours, ensemble("a1", "b0", "c0")).conflicts
    result = merge(ensemble("a1", "b2"), ensemble("c1", "b2"), ensemble("a3", "b2"))
    assert result.text == ensemble("c3", "b2")


def test_two_retrained_ensembles_are_not_added_up(merge):
    def retrained(*scores):
        head = edited(BOOSTED[: BOOSTED.index("  - tree")], {"s: 3": f"s: {len(scores)}"})
        return head + "".join(f"  - tree: {{score: {score}}}\n" for score in scores)

    for ours, theirs in (((1, 2), (3, 4, 5, 6)), ((1, 2, 3, 4), (5, 6, 7, 8, 9))):
        result = merge(BOOSTED, retrained(*ours), retrained(*theirs))
        assert keeping("theirs", result.text) == retrained(*theirs)


def test_new_comments_of_both_sides_are_kept(merge):
    def comments(name):
        return {
            "  # The law.\n": f"  # The law.\n  # Says {name}.\n",
            "bad: decline": f"bad: decline  # {name}",
            "  else: refer\n": f"  else: refer\n# The end, {name}.\n",
        }

    text = merge(BY_HAND, comments("A"), comments("B")).text
    assert "  # Says A.\n  # Says B.\n  age < 18" in text and "decline  # A  # B\n" in text
    assert text.endswith("refer\n# The end, A.\n# The end, B.\n")


def test_comments_and_text_that_span_lines(merge):
    values = "values: [\n    bad,  # Worst.\n    good, none,\n    # Few records.\n    thin\n  ]"
    note = "note: |\n  One\n  # not a comment\n  x: y\n"
    base = edited(
        BY_HAND, {"values: [bad, good, none, thin]": values, "classes:": note + "classes:"}
    )
    ours, theirs = {"  One": "  Two", "18": "21"}, {"70": "75", "Worst": "Worse"}
    assert merge(base, ours, theirs).text == edited(base, ours, theirs)
    result = merge(base, {"thin\n": "thin, new\n"}, theirs)
    assert re.search(
        r"bad  # Worse\.\n.*# Few records\.\n +- thin\n +- new", result.text, re.DOTALL
    )


def test_line_ends_and_a_bom_are_kept(merge):
    def windows(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    ours, theirs = {"18": "21"}, {"70": "75"}
    expected = windows(edited(BY_HAND, ours, theirs))
    assert merge(windows(BY_HAND), ours, theirs).text == expected
    assert merge(BY_HAND, windows(edited(BY_HAND, ours)), theirs).text == expected
    assert "=======\r\n" in merge(windows(BY_HAND), ours, {"18": "19"}).text


def test_an_invisible_line_break_is_named(merge):
    pasted = APPROVAL.replace("\n    age < 21", "\u2028    age < 21")
    with pytest.raises(treespec.TreespecError, match=r"line 12: the invisible character U\+2028"):
        merge(APPROVAL, pasted, {"42000": "40000"})


def test_an_empty_file_is_no_base(tmp_path):
    (tmp_path / "base.yaml").write_text("")
    model = treespec.loads(APPROVAL)
    assert treespec.merge(tmp_path / "base.yaml", model, model).model == model


def test_without_a_base_only_equal_models_merge(merge):
    result = merge(None, "# A.\n" + APPROVAL, APPROVAL + "# B.\n")
    assert result.text == f"# A.\n{APPROVAL}# B.\n"
    result = merge(None, APPROVAL, edited(APPROVAL, {"21": "25"}))
    assert "no common base" in str(result) and keeping("ours", result.text) == APPROVAL
    assert result.text.index("<<<<<<<") == APPROVAL.index("    age < 21")


def test_rows_where_the_edits_meet_are_reported(merge):
    result = merge(BY_HAND, {"18": "16"}, {"good: accept": "good: refer"})
    (found,) = result.surprises
    assert (found.base, found.ours, found.theirs) == ("decline", "accept", "decline")
    assert (found.merged, found.undoes) == ("refer", None)
    assert "refer, which neither side gave" in str(result)
    assert "when 16 <= age < 18 and history is good" in str(result)
    result = merge(APPROVAL, {"42000": "40000"}, {"21": "18"})
    assert [(s.merged, s.undoes) for s in result.surprises] == [("yes", None), ("yes", "ours")]
    assert "undoes the change in ours" in result.format("markdown")
    assert json.loads(result.format("json"))["surprises"][1]["undoes"] == "ours"
    assert not merge(BY_HAND, {"18": "21"}, {"70": "75"}).surprises


def test_an_ensemble_is_probed_where_the_edits_meet(merge):
    result = merge(BOOSTED, {"score: 0.5": "score: 0.25"}, {"-0.25": "-0.5"})
    (found,) = result.surprises
    assert (found.ours, found.theirs, found.merged) == ("yes", "yes", "no")
    assert result.model.predict(found.example) == "no" and "were tried" in str(result)


def test_the_command(cli, tmp_path):
    paths = [tmp_path / f"{name}.yaml" for name in ("base", "ours", "theirs")]
    for path, edit in zip(paths, [{}, {"18": "21"}, {"70": "75"}], strict=True):
        path.write_text(edited(BY_HAND, edit))
    both = edited(BY_HAND, {"18": "21", "70": "75"})
    result = cli("merge", *paths)
    assert (result.code, result.out) == (0, both) and result.err.startswith("Merged.")
    assert cli("merge", *paths, "-o", paths[1]).code == 0 and paths[1].read_text() == both
    paths[2].write_text(edited(BY_HAND, {"18": "19"}))
    result = cli("merge", *paths, "-o", tmp_path / "out.yaml", "--conflict-style", "diff3")
    assert result.code == 1 and "line 10: the split on age at the root" in result.out
    assert "||||||| base" in (tmp_path / "out.yaml").read_text()
    result = cli("merge", paths[0], tmp_path / "out.yaml", paths[2], "-o", paths[1])
    assert result.code == 2 and "out.yaml, line 10" in result.err and paths[1].read_text() == both


WITH_POLICY = """\
treespec: 2
classes: [low, high]
features:
  debt: {type: number}
training: {metric: brier, policy: [probability of low never rises as debt rises]}
tree:
  debt < 5 or missing: {predict: low, proba: [0.9, 0.1]}
  debt >= 5: {predict: low, proba: [0.6, 0.4]}
"""


def test_edits_that_together_break_the_stored_policy_are_reported(merge):
    ours, theirs = {"0.9, 0.1": "0.7, 0.3"}, {"0.6, 0.4": "0.8, 0.2"}
    result = merge(WITH_POLICY, ours, theirs)
    statement = "probability of low never rises as debt rises"
    assert result.broken == result.to_dict()["broken"] == [statement]
    for form in ("text", "markdown"):
        assert f"broken: {statement}" in result.format(form)
    assert not merge(WITH_POLICY, ours, {"0.6, 0.4": "0.65, 0.35"}).broken


def test_a_broken_policy_does_not_hide_that_edits_meet(merge):
    base = APPROVAL + "training: {policy: ['when income > 42000 and age >= 21, predict yes']}\n"
    result = merge(
        base, {"<= 42000": "<= 40000", "> 42000:": "> 40000:"}, {"21:": "25:", "21 or": "25 or"}
    )
    assert "\n  broken: when" in str(result)
    assert "\nAlso, the two sides' edits meet. Check 2 regions.\n" in str(result)


@pytest.mark.parametrize("key", ["cost", "class_weight"])
@pytest.mark.parametrize(("low", "high", "new"), [("low", "high", "severe"), (10, 11, 12)])
def test_settings_by_class_follow_a_renamed_class(merge, key, low, high, new):
    base = edited(WITH_POLICY, {"low": str(low), "high": str(high)})
    result = merge(base, {str(high): str(new)}, {"brier": f"brier, {key}: {{{high}: 4}}"})
    assert {str(label): n for label, n in result.model.training[key].items()} == {str(new): 4}


def test_a_new_statement_on_a_renamed_feature_conflicts(merge):
    theirs = {"rises]": "rises, the decision never uses debt]", "brier": "auc"}
    result = merge(WITH_POLICY, {"debt": "loan"}, theirs)
    assert [conflict.subject for conflict in result.conflicts] == ["policy of training"]
    assert "names 'debt', which the other side renamed" in str(result)
    assert treespec.loads(keeping("ours", result.text)).training["metric"] == "auc"
    assert merge(WITH_POLICY, {"debt": "loan"}, {"rises]": "rises, never uses debtor]"}).model
