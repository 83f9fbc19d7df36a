"""Rates, tables' figures, colours and notes, in every format."""

import re
import xml.etree.ElementTree as ET
from dataclasses import replace

import pandas as pd
import pytest

import treespec
from tests.pictures.samples import TITANIC, TRIAGE, boosted, customers, passengers
from tests.pictures.test_svg import APPROVAL, SPEC, nodes_of, words_of
from treespec.text.numbers import percent_text

FORMATS = ["svg", "dot", "mermaid", "markdown", "html"]


def leaves_of(svg):
    return [node for node in nodes_of(svg) if node.find("*[@class='card']").get("rx") == "9"]


def card_colours(svg, attribute):
    return [leaf.find("*[@class='card']").get(attribute) for leaf in leaves_of(svg)]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_rates_colours_notes_and_a_table_s_figures(format):
    def drawn(model, **options):
        text = treespec.render(model, format=format, **options)
        return re.sub(r"#(\d\d);", lambda code: chr(int(code[1])), text)

    assert "no: 25.5% of 208 rows" in drawn(APPROVAL, positive="no")
    assert "#123456" in drawn(APPROVAL, colour={"yes": "#123456"})
    assert "Agreed by the ward." in drawn(TRIAGE) and "Give oxygen now." in drawn(TRIAGE)
    assert "600 rows" in drawn(TITANIC, data=passengers())


def test_leaves_of_one_class_are_darker_the_higher_their_rate():
    fills = card_colours(treespec.render(TITANIC, positive="survived"), "fill")
    rates = [leaf.counts[1] / sum(leaf.counts) for _, leaf in TITANIC.tree.leaves()]
    lightness = [sum(bytes.fromhex(fill[1:])) for _, fill in sorted(zip(rates, fills, strict=True))]
    assert lightness == sorted(lightness, reverse=True) and len(set(lightness)) >= 5


@pytest.mark.parametrize(("model", "table"), [(TITANIC, passengers()), (boosted(), customers())])
def test_rates_are_those_of_the_table_s_rows(model, table):
    positive, number = model.classes[1], len(model.trees)
    leaves = model.apply(table).reshape(len(table), -1)[:, -1]
    found = (table[model.target] == positive).groupby(leaves).agg(["mean", "size"])
    svg = treespec.render(model, data=table, positive=positive, tree=number)
    said = [" ".join(words_of(leaf)) for leaf in leaves_of(svg)]
    for leaf, rate, size in found.itertuples():
        assert f"{positive}: {percent_text(rate)} of {size} row" in said[leaf - 1]


def test_rows_without_a_target_or_a_leaf_are_not_passed_off_as_others():
    model = treespec.loads(
        "treespec: 1\ntarget: y\nfeatures: {x: {type: number}}\ntree: {x < 1: 5, x >= 1: 7}"
    )
    table = pd.DataFrame({"x": [0, 0, 0, None], "y": [1, 2, None, 9]})
    words = " ".join(words_of(ET.fromstring(treespec.render(model, data=table))))
    assert "5 3 rows, mean 1.5 of 2 known targets" in words and "7 0 rows" in words
    assert "the 4 rows of the table, less 1 row with no leaf" in words
    assert "mean" not in treespec.render(model, data=table[["x"]])
    with pytest.raises(treespec.TreespecError, match="infinite"):
        treespec.render(model, data=table.assign(y=float("inf")))


def test_a_probability_that_is_set_or_expected_is_not_called_a_count():
    model = treespec.loads(
        "treespec: 2\nclasses: [a, b]\nfeatures: {}\n"
        "tree: {predict: a, counts: [6, 4], proba: [0.9, 0.1]}"
    )
    assert words_of(nodes_of(treespec.render(model))[0])[1:] == [
        *("60% of 10 rows", "probability set to 90%")
    ]
    assert "94% expected, 33 rows" in treespec.render(replace(APPROVAL, training={"fidelity": 1}))


def test_classes_named_after_colours_get_them_and_others_keep_clear():
    red, amber, green = "#d7301f", "#f0a500", "#009e60"
    assert card_colours(treespec.render(TRIAGE), "stroke") == [red, red, green, amber]
    assert "#00ff00" in card_colours(treespec.render(TRIAGE, colour={"green": "0F0"}), "stroke")
    yes, no, *_ = card_colours(treespec.render(APPROVAL, colour={"no": "blue"}), "stroke")
    assert no == "#0072b2" != yes


def test_the_command_gives_what_python_does_and_warns_once(cli, tmp_path, caplog):
    table, policy = tmp_path / "rows.csv", tmp_path / "policy.txt"
    table.write_text("income,age,housing,approved\n" + "1,30,boat,yes\n50000,40,own,no\n" * 4)
    policy.write_text("never uses age\n")
    flags = ["--data", table, "--positive", "no", "--colour", "no=red"]
    options = {"data": table, "positive": "no", "colour": {"no": "red"}}
    picture = cli("render", SPEC, *flags)
    assert caplog.text.count("boat") == 1 and picture.out == treespec.render(SPEC, **options)
    caplog.clear()
    page = cli("render", SPEC, *flags, "--format", "html", "--policy", policy)
    assert caplog.text.count("boat") == 1
    assert page.out == treespec.render(SPEC, format="html", policy=policy, **options)
    assert "rows.csv" in page.out
    assert "boat" not in page.out and tmp_path.name not in page.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--positive", "yess"], "Did you mean 'yes'?"),
        (["--colour", "red"], "Write CLASS=COLOUR"),
        (["--colour", "no=reddish"], "is not a colour"),
        (["--colour", 'no=#000"><a'], "is not a colour"),
        (["--colour", "maybe=red"], "not one of the classes"),
        (["--colour", "no=red", "--colour", "no=blue"], "twice"),
        (["--policy", SPEC], "only a page"),
    ],
)
def test_bad_options(cli, words, message):
    result = cli("render", SPEC, *words)
    assert (result.code, result.out) == (2, "") and message in result.err


@pytest.mark.parametrize("model", [TRIAGE, boosted()])
def test_a_rate_that_is_not_known_is_refused(model):
    with pytest.raises(treespec.TreespecError, match=r"no rate to show.*--data"):
        treespec.render(model, positive=model.classes[0])
