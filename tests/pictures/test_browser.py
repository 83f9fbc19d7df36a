"""The page and the SVG in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import treespec
from tests.pictures.test_svg import APPROVAL, stump
from tests.support.paths import absent
from tests.support.random_models import deep_model, random_format_2_model, random_model, random_rows
from tests.support.reference import decide, leaf_index
from treespec.model.guards import admitted
from treespec.model.traversal import ancestry, end_node

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--window-size=1200,900"),
]
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const nodes = all(".nodes > g"), fields = all("form input, form select");
const where = (test) => nodes.flatMap((node, index) => (test(node) ? [index] : []));
const lit = () => where((node) => node.classList.contains("lit"));
const shown = () => where((node) => node.getBoundingClientRect().width > 0);
const fire = (element, type) => element.dispatchEvent(new Event(type, { bubbles: true }));
const verdict = () => document.querySelector("output").value;
function type(...entries) {
  fields.forEach((field, at) => (field[field.options ? "selectedIndex" : "value"] = entries[at]));
  fire(fields[0], "input");
}
"""


@pytest.fixture
def browse(tmp_path):
    """Open a page, run the body of a function in it, and give back what that returns."""
    browser = shutil.which("chromium") or absent("Chromium is not installed")

    def run(page, script):
        probe = f"document.body.dataset.result = JSON.stringify((() => {{ {HELPERS} {script} }})())"
        file = tmp_path / "page.html"
        file.write_text(f'{page}<script type="module">{probe}</script>', encoding="utf-8")
        flags = [*FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--enable-logging=stderr"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        done = subprocess.run(
            [browser, *flags, "--dump-dom", file.as_uri()], capture_output=True, timeout=120
        )
        assert b"CONSOLE" not in done.stderr, done.stderr
        return json.loads(html.unescape(re.search(r'data-result="(.*?)"', done.stdout.decode())[1]))

    return run


def entry_for(feature, value):
    """What a person types, or which option they pick."""
    if feature.is_category:
        return 0 if value is None else feature.codes.get(value, len(feature.values)) + 1
    return "" if value is None else repr(value)


def test_the_form_folding_zoom_and_rule_table(browse):
    page = treespec.render(APPROVAL, format="html", max_depth=1)
    assert not re.search(r"\b(src|href)=|url\(|@import", page)
    seen = browse(
        page,
        """
        const seen = { atFirst: shown() };
        type("50000", "30", 0);
        seen.typed = [lit(), shown(), verdict(), all("tr.lit").map((row) => row.rowIndex)];
        type("50000", "", 0);
        seen.missing = all("#missing")[0].textContent;
        type("50000", "thirty", 0);
        seen.mistyped = [lit(), verdict()];
        all("tbody tr")[1].click();
        seen.rule = lit();
        all("[type=reset]")[0].click();
        seen.cleared = [lit(), fields[0].value];
        const left = (index) => nodes[index].getBoundingClientRect().x;
        const spread = () => left(4) - left(1);
        const before = spread();
        fire(nodes[1], "click");
        seen.folded = [shown(), spread() < before];
        const size = nodes[0].getBoundingClientRect().width;
        all("#zoom-in")[0].click();
        seen.zoom = nodes[0].getBoundingClientRect().width / size;
        return seen;
        """,
    )
    assert seen == {
        "atFirst": [0, 1, 4],
        "typed": [[0, 4, 6], [0, 1, 4, 5, 6], "approved = yes (96%)", [4]],
        "missing": "age",
        "mistyped": [[], "Correct the marked number."],
        "rule": [0, 1, 3],
        "cleared": [[], ""],
        "folded": [[0, 1, 4, 5, 6], True],
        "zoom": pytest.approx(1.3, abs=0.01),
    }


@pytest.mark.parametrize(("seed", "kind"), [(11, "tree"), (7, "multiclass")])
def test_typed_values_light_the_row_s_leaf(browse, seed, kind):
    model = random_model(seed, kind, depth=3)
    rows = random_rows(model, seed, 40)
    typed = [[entry_for(f, row[f.name]) for f in model.used_features] for row in rows]
    number = len(model.trees)
    seen = browse(
        treespec.render(model, format="html", tree=number),
        f"return {json.dumps(typed)}.map((row) => (type(...row), [lit(), verdict()]));",
    )
    assert len({path[-1] for path, _ in seen}) > 2
    for row, (path, verdict) in zip(rows, seen, strict=True):
        assert leaf_index(model.trees[-1], row) in (path[-1], None)
        assert path == ancestry(model.trees[-1], end_node(model.trees[-1], row))
        assert (verdict == "No prediction") == (decide(model, row)[0] is None)


def test_the_page_gives_no_prediction_where_the_model_gives_none(browse):
    model = random_format_2_model(0, depth=3)
    assert model.tree.has_null_leaves and model.guarded is not model
    rows = random_rows(model, 0, 60)
    typed = [[entry_for(f, row[f.name]) for f in model.used_features] for row in rows]
    seen = browse(
        treespec.render(model, format="html"),
        f"return {json.dumps(typed)}.map((row) => (type(...row), [lit(), verdict()]));",
    )
    assert len({verdict == "No prediction" for _, verdict in seen}) == 2
    for row, (path, verdict) in zip(rows, seen, strict=True):
        assert (verdict == "No prediction") == (decide(model, row)[0] is None)
        is_admitted = all(admitted(f).takes(row[f.name]) for f in model.used_features)
        assert path == (ancestry(model.tree, end_node(model.tree, row)) if is_admitted else [])


def test_the_page_claims_no_more_certainty_than_the_leaves_have(browse):
    model = treespec.loads(
        "treespec: 1\ntarget: y\nclasses: [a, b]\nfeatures: {x: {type: number}}\ntree:\n"
        "  x < 1: a\n  1 <= x < 2: {predict: b, counts: [1, 9999]}\n"
        "  else: {predict: a, counts: [7, 0]}\n"
    )
    verdicts, table = browse(
        treespec.render(model, format="html"),
        """return [
            ["0", "1", "2"].map((x) => (type(x), verdict())),
            all("tbody tr").map((row) => row.lastChild.textContent),
        ];""",
    )
    assert verdicts == ["y = a", "y = b (>99.9%)", "y = a (100%)"]
    assert table == ["", ">99.9%", "100%"]


def test_markup_in_names_stays_text(browse):
    names = ["</script><b>x</b>", "<img src=x onerror=a()>", "<!--<script>", '"><i>', "R&amp;D"]
    model = treespec.loads(
        json.dumps(
            {
                "treespec": 1,
                "target": names[0],
                "classes": names[1:3],
                "note": names[0],
                "features": {names[1]: {"type": "category", "values": names, "note": names[3]}},
                "tree": {
                    f"{json.dumps(names[1])} is {json.dumps(names[0])}": names[1],
                    "else": {"predict": names[2], "note": names[0]},
                },
            }
        )
    )
    seen = browse(
        treespec.render(model, format="html", row={names[1]: names[0]}),
        """return [
            all("b, img, td i, form i").length, document.title, verdict(), lit(),
            all("option").slice(1, -1).map((option) => option.text),
            [...nodes[0].querySelectorAll("text")].map((text) => text.textContent).join(" "),
        ];""",
    )
    assert seen == [0, names[0], f"{names[0]} = {names[1]}", [0, 1], names, names[1]]


def test_a_very_deep_tree_unfolds_to_the_row_s_leaf(browse):
    page = treespec.render(deep_model(), format="html", row={"x": 999, "y": 999})
    assert browse(page, "return [lit().length, shown().length];") == [451, 901]


def test_the_page_lays_a_tree_out_as_the_svg_does(browse):
    model = random_model(11, depth=4)
    offsets = "const at = nodes.map((node) => node.transform.baseVal[0].matrix.e);"
    page = treespec.render(model, format="html", direction="down", max_depth=9)
    drawn = re.findall(
        r"<g transform=\"translate\((\d+) ", treespec.render(model, direction="down")
    )
    assert browse(page, f"{offsets} return at.map((x) => x - at[0]);") == pytest.approx(
        [int(x) - int(drawn[0]) for x in drawn], abs=1
    )


def test_text_in_many_scripts_fits_its_box(browse):
    names = [
        *("有自己的房子", "ローンの返済期間（月）", "신용 등급", "Ежемесячный доход ЖШЩ", "Ηλικία"),
        *("الدخل الشهري", "הכנסה חודשית", "WWWWMMMM@@%%", "Größe_überprüft", "x" * 90, "长" * 90),
    ]
    pictures = "".join(treespec.render(stump(name, (name, "other"))) for name in names)
    overflowing = browse(
        f'<!DOCTYPE html><meta charset="utf-8"><body>{pictures}',
        """return all(".nodes text").filter((text) => {
            let ground = text.previousElementSibling;
            while (ground.tagName !== "rect") ground = ground.previousElementSibling;
            const [inner, outer] = [text.getBBox(), ground.getBBox()];
            return inner.x < outer.x || inner.x + inner.width > outer.x + outer.width;
        }).map((text) => text.textContent);""",
    )
    assert overflowing == []
