"""The page as people use it, in real browsers."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import treespec
from tests.pictures.samples import TITANIC, TRIAGE, boosted, customers, large_tree, passengers
from tests.pictures.test_svg import APPROVAL, stump
from tests.support.paths import absent
from treespec.pictures.page import trees
from treespec.text.numbers import percent_text

MAN = {"sex": "male", "ticket class": "first", "age": "30"}
CUSTOMER = {"duration": 700, "balance": 300, "campaign": 2, "age": 40, "previous": 900, "day": 510}


@pytest.mark.slow
def test_an_ensemble_shows_what_drove_the_row_and_any_tree_on_request(page):
    model = boosted()
    page.show(model)
    page.type(**CUSTOMER)
    amounts = treespec.explain(model, CUSTOMER).contributions.iloc[0]
    ranked = amounts.sort_values(key=abs, ascending=False)
    assert page.get("texts('#contributions .bars > * > :first-child')") == [
        f"{name} = {CUSTOMER[name]}" for name in ranked.index
    ]
    widths = page.get("all('#contributions .track :first-child').map((i) => i.offsetWidth)")
    assert widths == pytest.approx(list(widths[0] * abs(ranked / ranked.iloc[0])), abs=1.5)
    assert page.get("all('#importances data').map((it) => +it.value)") == pytest.approx(
        list(treespec.importances(model))
    )
    assert page.get("lit()") == [] and not re.search(r"\d{10}", page.get("text('body')"))

    page.click("summary")
    page.run("await frame(); enter(one('#tree-number'), 17);")
    leaf = list(model.trees[16].leaves())[model.apply(CUSTOMER)[16] - 1][1]
    assert page.get("text('#tree-title')") == "Tree 17 of 30"
    assert float(page.get("texts('.card.lit strong')")[-1]) == pytest.approx(leaf.score[0], 1e-3)
    assert "tree 17 alone" in page.get("text('#path')")


@pytest.mark.slow
def test_a_huge_ensemble_has_the_top_of_every_tree_and_the_row_s_leaf(page, monkeypatch):
    monkeypatch.setattr(trees, "MOST_CARDS", 100)
    model = boosted()
    page.show(model, tree=2, row=CUSTOMER)
    page.run("enter(one('#tree-number'), 5);")
    tree = model.trees[4]
    node, leaf = list(tree.leaves())[model.apply(CUSTOMER)[4] - 1]
    _, ending = page.get("texts('#path li')")
    assert ending.startswith(f"{tree.depths[node] - 1} more") and page.get("lit().length") == 2
    assert float(ending.split()[-1]) == pytest.approx(leaf.score[0], 1e-5)
    page.click(".card.lit.folded")
    assert "--tree 5" in page.get("text('#picked')")


@pytest.mark.slow
def test_rules_sort_filter_and_search_below_a_fixed_header(page):
    rules = treespec.rules(large_tree()).to_frame()
    page.show(large_tree())
    assert page.get("document.documentElement.scrollHeight") < 3 * 900
    page.run("enter(one('#rules .class-filter'), 1);")
    page.click("#rules th:nth-child(4) button")
    wanted = rules[rules["then"] == "yes"].sort_values("rows", ascending=False, kind="stable")
    assert page.get("column('#rules', 1)") == [str(number) for number in wanted["rule"][:25]]
    page.click("#rules .later")
    assert page.get("column('#rules', 1)")[0] == str(wanted["rule"].iloc[25])
    colour = "getComputedStyle(one('#rules td')).borderLeftColor"
    assert page.get(colour) == "rgb(0, 114, 178)"
    assert page.run("""reach('#rules .scroller'); one('#rules .scroller').scrollTop = 600;
        return one('#rules .scroller').scrollTop > 0 && isInSight(one('#rules th'));""")

    page.run("enter(one('#rules .search'), 'AGE > 500'); enter(one('.size-filter input'), 600);")
    found = wanted[wanted["if"].str.contains("age > 500") & (wanted["rows"] >= 600)]
    assert len(found) and page.get("column('#rules', 1)") == [str(n) for n in found["rule"]]


@pytest.mark.parametrize("width", [1200, 360])
@pytest.mark.slow
def test_a_path_is_legible_in_words_and_drawn_with_the_rest_folded(page, width):
    model = large_tree()
    page.show(model, width=width, height=740)
    assert page.get("smallestText()") >= 10 and page.get("overlaps()") == 0
    page.type(**CUSTOMER)
    steps = page.get("texts('#path li')")
    assert len(steps) > 6 and steps[-1] == model.predict(CUSTOMER)
    assert page.get("[lit().length, all('.card').length]") == [len(steps), 2 * len(steps) - 1]
    assert page.get("smallestText()") >= 10 and page.get("overlaps()") == 0

    verdict = page.get("text('#prediction')")
    page.click("#rules tbody:nth-of-type(3) button")
    number, conditions = page.get("[text('#rules .lit button'), text('#rules .lit .text')]")
    assert page.get("text('#picked')").startswith(f"Rule {number}: {conditions[:40]}")
    assert page.get("isInSight(one('#picked p')) && smallestText() >= 10")
    leaves = list(treespec.rules(model))[int(number) - 1].leaves
    assert page.get("nodes('.card.lit:not(.split)')") == sorted(leaves)
    assert page.get("[text('#prediction'), texts('#path li')]") == [verdict, steps]
    page.click("#picked button")
    assert page.get("lit().length") == len(steps)


@pytest.mark.parametrize("name", ["tree", "ensemble", "hand-written"])
@pytest.mark.slow
def test_on_a_phone_no_word_breaks_and_nothing_sticks_out(page, name):
    model, options = {
        "tree": (TITANIC, {"data": passengers(), "policy": ["never uses age"], "row": MAN}),
        "ensemble": (boosted(), {"data": customers(), "row": CUSTOMER, "tree": 2}),
        "hand-written": (TRIAGE, {}),
    }[name]
    page.show(model, width=360, height=640, **options)
    assert page.get("brokenWords()") == [] and page.get("smallestText()") >= 10
    assert page.get("document.documentElement.scrollWidth") <= 360
    assert page.get("box('#rules td.text div').width") > 250


@pytest.mark.slow
def test_on_a_phone_the_prediction_stays_in_sight_and_two_fingers_zoom(page):
    page.show(large_tree(), width=360, height=360)
    page.click("#field-5")
    page.browser.press(*"510")
    assert page.get("[one('#verdict'), one('#field-5')].every(isInSight) && scrollY > 0")
    assert page.get("text('#verdict')").startswith("subscribed = ")
    (x, y), before = page.get("reach('#view')"), page.get("box('.card').width")
    apart = [[(x + side * reach, y) for reach in range(30, 100, 10)] for side in (-1, 1)]
    page.browser.drag(*apart, pointer="touch")
    assert page.run("await frame(); return box('.card').width;") > 1.5 * before


def test_a_merged_rule_says_why_its_figure_is_not_the_leaf_s(page):
    page.show(TITANIC)
    page.type(**MAN)
    assert page.get("texts('#probabilities > *')") == [
        *("died: 64.2%", "survived: 35.8%", "of this leaf's 120 training rows")
    ]
    assert "for the 2 leaves together. Rows: 553. Right: 83.2%." in page.get("text('#path')")
    assert "2 leaves together" in page.get("text('#rules .lit')")


@pytest.mark.parametrize("sex", ["", "(another value)"])
@pytest.mark.slow
def test_lit_words_are_true_of_a_missing_or_new_value(page, sex):
    page.show(TITANIC)
    page.type(**MAN)
    assert page.get("text('.answer.lit')") == "male"
    page.type(sex=sex)
    assert page.get("text('.answer.lit')") == "not female or missing"
    assert page.get("text('#path li')") == "sex is not female or missing"
    assert "(sex is not female or missing) and" in page.get("text('#rules .lit')")
    assert page.get("texts('.missing')") == ([] if sex else ["Missing on this path: sex."])


@pytest.mark.slow
def test_the_keyboard_alone_does_it_all(page):
    page.show(large_tree(40), width=700, height=420, max_depth=3, direction="down")
    page.run("one('#field-0').focus();")
    for holding, last in [(None, "#rules tbody button"), ("Shift", "#field-0")]:
        for _ in range(38):
            page.browser.press("Tab", holding=holding)
            assert (
                page.run("""await frame();
                const it = document.activeElement;
                return isInSight(it) || [it.outerHTML.slice(0, 40), it.getBoundingClientRect().top];
            """)
                is True
            )
        assert page.get(f"document.activeElement.matches('{last}')")

    page.run("one('.card').focus();")
    page.browser.press(" ")
    assert page.get("[all('.card').length, document.activeElement.ariaExpanded]") == [1, "false"]
    page.browser.press("Enter", "+", "+", "+")
    assert page.get("all('.card').length") > 7
    page.run("one('#view').focus(); one('#view').scrollTo(0, 0);")
    page.browser.press("Right", "Down")
    page.run("for (let n = 0; n < 60 && !one('#view').scrollTop; n++) await frame();")
    assert page.get("one('#view').scrollLeft > 0 && one('#view').scrollTop > 0")


@pytest.mark.parametrize("width", [1200, 360])
@pytest.mark.slow
def test_a_long_target_covers_nothing(page, width):
    page.show(replace(APPROVAL, target="approved " * 33), width=width, height=640)
    page.type(income=50000, age=30)
    assert page.get("box('#prediction').height") < 100
    assert page.get("[one('#verdict data'), ...all('.field > label')].every(isInSight)")


@pytest.mark.slow
def test_numbers_are_short_and_claim_no_more_certainty_than_there_is(page):
    head = "treespec: 1\ntarget: y\nfeatures: {x: {type: number}}\n"
    page.show(treespec.loads(head + "tree: {x < 1: 0.30000000000000004, else: 5.123456789012345}"))
    page.click("#mode")
    page.type(x=0)
    assert page.get("[text('#verdict').replaceAll(' ', ''), texts('#rules th')]") == [
        *("y=0.3", ["Rule", "If", "Then"])
    ]
    assert page.get("column('#rules', 3)") == ["y = 0.3", "y = 5.12346"]

    leaves = "x < 1: a, 1 <= x < 2: {predict: b, counts: [1, 2324]}, "
    leaves += "else: {predict: a, counts: [15, 1]}"
    page.show(treespec.loads(f"{head}classes: [a, b]\ntree: {{{leaves}}}"), row={"x": 0})
    shares = page.get("[0, 1, 2].map((x) => (type({x}), texts('#probabilities data')))")
    assert shares == [[], ["<0.1%", ">99.9%"], [percent_text(15 / 16), percent_text(1 / 16)]]


def test_a_mistyped_number_gets_a_hint(page):
    page.show(APPROVAL)
    for typed, hint in [("42,000", "thousands"), ("30 years", "no unit"), ("0x10", "no unit")]:
        page.type(income=typed)
        assert hint in page.get("text('#problem-0')") and page.get("lit()") == []
        assert page.get("text('#verdict')").startswith("income: ")
    page.type(income="42000,5", age=" 2e1 ")
    assert page.get("[text('#problem-0'), lit()]") == ["", [0, 4, 5]]


@pytest.mark.slow
def test_levels_leaves_dragging_and_resizing(page):
    page.show(TITANIC, max_depth=1)
    assert page.get("[text('#levels-shown'), all('.card').length]") == ["1 of 3", 3]
    page.run("enter(one('#levels'), 3);")
    assert page.get("[text('#levels-shown'), all('.card').length]") == ["3 of 3", 13]
    page.click("[data-node='4']")
    assert page.get("texts('#picked li')") == [
        *("sex is female", "ticket class is third", "fare > 23.4", "died")
    ]
    assert page.get("[lit(), text('#rules .lit button')]") == [[0, 1, 2, 4], "2"]
    page.click("#picked button")

    is_whole = "one('#view').scrollWidth <= one('#view').clientWidth"
    before = page.get("box('#sheet').width")
    page.browser.resize(1000, 900)
    page.run("await frame(); await frame();")
    assert page.get("box('#sheet').width") < before and page.get(is_whole)

    page.run("for (let n = 0; n < 3; n++) one('#zoom-in').click();")
    (x, y), before = page.get("reach('.card')"), page.get("one('#view').scrollLeft")
    page.browser.drag([(x, y), (x - 20, y), (x - 40, y)])
    assert page.get("one('#view').scrollLeft") == pytest.approx(before + 40, abs=2)
    assert page.get("all('.card').length") == 13
    page.click("#fit")
    assert page.get(is_whole)


def test_the_row_lives_in_the_fragment(page):
    page.show(TITANIC)
    page.type(**MAN)
    verdict = page.get("text('#prediction')")
    assert page.get("location.hash") == "#sex=male&ticket+class=first&age=30"
    page.browser.reload()
    assert page.get("[text('#prediction'), one('#field-2').value]") == [verdict, "30"]
    page.run("location.hash = 'sex=female&ticket class=first&unknown=1'; await frame();")
    assert page.get("[text('#verdict data'), one('#field-2').value]") == ["survived", ""]
    page.click("#clear")
    assert page.get("[location.hash, lit(), one('#field-0').value]") == ["", [], ""]


def test_a_hand_written_tree_asks_one_question_at_a_time(page):
    page.show(TRIAGE)
    assert page.get("text('header .note')") == "Agreed by the ward."
    assert page.get("[text('#guide h3'), text('#guide small'), one('form').hidden]") == [
        *("breathing?", "Watch for ten seconds.", True)
    ]
    page.click("#guide .choices button")
    page.browser.press(*"8x", "Enter")
    assert "Type a number" in page.get("text('#guide .problem')")
    page.run("one('#guide input').value = '';")
    page.browser.press(*"85", "Enter")
    assert page.get("texts('#guide h3, #guide .note')") == ["triage = Red", "Give oxygen now."]
    page.click("#guide .back")
    page.click("#guide .choices button:last-child")
    page.browser.reload()
    assert page.get("texts('#guide li, #guide h3')") == [
        *("breathing = normal", "oxygen is missing", "pain?")
    ]
    page.click("#guide .choices button:nth-child(2)")
    assert page.get("text('#guide .note')") == "See within 30 minutes."


def test_a_table_gives_the_evaluation_segments_and_gains_and_a_policy_its_verdicts(page):
    table = passengers()
    page.show(TITANIC, data=table, policy=["never uses age", "never uses cabin"])
    metrics, segments = treespec.evaluate(TITANIC, table).metrics, treespec.segments(TITANIC, table)
    assert page.get("texts('.metrics dd')")[2] == f"{metrics['auc']:.4f}"
    frame = segments.to_frame()
    assert page.get("column('#segments-0', 1)") == [str(n) for n in frame["segment"]]
    assert page.get("column('#segments-0', 5)") == [str(n) for n in frame["positives"]]
    assert page.get("texts('#segments-0 td.text')") == list(frame["if"])
    points = page.get("[...one('.gains polyline').points].map(({ x, y }) => [x, y])")
    (left, bottom), (right, top) = points[0], points[-1]
    assert [(x - left) / (right - left) for x, _ in points[1:]] == pytest.approx(
        list(frame["share"].cumsum()), abs=1e-3
    )
    assert [(bottom - y) / (bottom - top) for _, y in points[1:]] == pytest.approx(
        list(frame["capture"]), abs=1e-3
    )
    assert page.get("texts('.status')") == ["broken", "proven"]
    assert page.get("text('.card')") == "sex 600 rows"


@pytest.mark.slow
def test_it_prints_on_a4_with_nothing_cut_off(page, tmp_path):
    if not shutil.which("pdftotext"):
        absent("poppler-utils is not installed")
    model = large_tree(120)
    page.show(model, data=customers(3000), policy=["never uses day"], row=CUSTOMER)
    (tmp_path / "page.pdf").write_bytes(page.browser.pdf())
    command = ["pdftotext", "-bbox", tmp_path / "page.pdf", "-"]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    words = re.findall(r'yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>', listed)
    assert max(float(right) for _, right, _, _ in words) < 595 - 30
    assert min(float(bottom) - float(top) for top, _, bottom, _ in words) > 5
    text = " ".join(word for *_, word in words)
    for wanted in ("Evaluation on", "Gains for", "Segments for", "Policy", "duration = 700;"):
        assert wanted in text
    assert text.count("subscribed = ") >= len(treespec.rules(model))
    assert "Search" not in text and "Try a row" not in text


def test_users_text_stays_text(page):
    names = ["</script><b>x</b>", "<img src=x onerror=a()>", "<!--<script>", '"><b>', "R&amp;D"]
    condition = f"{json.dumps(names[1])} is {json.dumps(names[0])}"
    spec = {"treespec": 1, "target": names[0], "classes": names[1:3], "note": names[0]}
    spec["features"] = {
        names[1]: {"type": "category", "values": names, "note": names[3]},
        "__proto__": {"type": "number"},
    }
    other = {"__proto__ < 1": names[1], "else": {"predict": names[2], "note": names[0]}}
    model = treespec.loads(json.dumps(spec | {"tree": {condition: names[1], "else": other}}))
    policy = [f"when {condition}, predict {json.dumps(names[2])}"]
    page.show(model, row={names[1]: names[0]}, policy=policy)
    assert page.get("[document.title, one('#verdict').textContent, lit()]") == [
        *(names[0], f"{names[0]} = {names[1]}", [0, 1])
    ]
    assert page.get("all('#field-0 option').slice(1, -1).map((it) => it.text)") == names
    assert names[1] in page.get("text('#policy small')") and page.get("all('b, img')") == []
    given = json.dumps([[names[1], "<b>new</b>"], ["__proto__", names[1]]])
    page.run(f"location.hash = new URLSearchParams({given}); await frame();")
    assert page.get("all('form select, form input').map((it) => it.value)") == [
        *("(another value)", names[1])
    ]
    page.click("#mode")
    assert names[1] in page.get("text('#guide')") and page.get("all('b, img')") == []


def test_a_lone_leaf_in_a_notebook_s_frame(page):
    lone = treespec.loads("treespec: 1\nfeatures: {}\ntree: {predict: 2.5, rows: 9}")
    frames = [treespec.render(model, format="html")._repr_html_() for model in (lone, APPROVAL)]
    page.browser.open("".join(frames))
    assert page.run("""const pages = all('iframe').map((it) => it.contentDocument);
        enter(pages[1].querySelector('input'), 1);
        return pages.map((it) => it.querySelector('#verdict').textContent);""") == [
        *("prediction = 2.5", "approved = no")
    ]


def test_text_in_many_scripts_fits_its_box_in_an_svg(page):
    names = [
        *("有自己的房子", "ローンの返済期間（月）", "신용 등급", "Ежемесячный доход ЖШЩ", "Ηλικία"),
        *("الدخل الشهري", "הכנסה חודשית", "WWWWMMMM@@%%", "Größe_überprüft", "x" * 90, "长" * 90),
    ]
    pictures = "".join(treespec.render(stump(name, (name, "other"))) for name in names)
    page.browser.open(f'<!DOCTYPE html><meta charset="utf-8"><body>{pictures}')
    overflowing = page.get("""all(".nodes text").filter((text) => {
        let ground = text.previousElementSibling;
        while (ground.tagName !== "rect") ground = ground.previousElementSibling;
        const [inner, outer] = [text.getBBox(), ground.getBBox()];
        return inner.x < outer.x || inner.x + inner.width > outer.x + outer.width;
    }).map((text) => text.textContent)""")
    assert overflowing == []
