import io
import json
import re
import shutil
import subprocess
from functools import partial

import pydot
import pytest

import treespec
from tests.pictures.test_svg import APPROVAL, stump
from tests.support.paths import absent, library
from tests.support.random_models import KINDS, deep_model, random_format_2_model, random_model

NAMES = ["R&D", 'size 5"', "09:30", "<b>", "a\\nb\\", "&amp;", "\\N", "年龄", "*a*", "#35;", "`x`"]


def laid_out(model, **options):
    """What real Graphviz draws, as its JSON."""
    if not shutil.which("dot"):
        absent("Graphviz is not installed")
    source = treespec.render(model, format="dot", **options).encode()
    return json.loads(
        subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, check=True).stdout
    )


def drawn_text(part):
    return [step["text"] for step in part["_ldraw_"] if step["op"] == "T"]


@pytest.mark.parametrize("name", NAMES)
def test_graphviz_draws_names_unchanged(name):
    assert drawn_text(laid_out(stump(name, ("a", "b")))["objects"][0]) == [name, "8 rows"]


@pytest.mark.parametrize("kind", KINDS[::2])
@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_graphviz_accepts_awkward_models(make, kind):
    model = make(2, kind, depth=3)
    assert len(laid_out(model)["objects"]) == len(model.trees[0].nodes)


def test_graphviz_accepts_a_label_beyond_its_string_limit():
    graph = laid_out(stump("town", tuple(f"town{number}" for number in range(4000))))
    assert drawn_text(graph["edges"][0])[-1].endswith("town1999")


@pytest.mark.parametrize("seed", range(10))
def test_dot_text_is_that_of_the_pydot_graph(seed):
    model = random_format_2_model(seed, depth=3)
    assert treespec.render(model, format="dot") == treespec.to_dot(model).to_string()


def test_to_dot_gives_a_pydot_graph():
    graph = treespec.to_dot(APPROVAL, direction="right")
    assert isinstance(graph, pydot.Dot) and graph.get("rankdir") == "LR"
    edges = {(int(edge.get_source()), int(edge.get_destination())) for edge in graph.get_edges()}
    assert edges == set(APPROVAL.tree.graph.edges)
    assert len(treespec.to_dot(deep_model()).get_edges()) == 900


@pytest.mark.parametrize("name", NAMES)
def test_mermaid_has_markup_only_as_character_codes(name):
    title = re.search(
        r'n0\["<b>(.*)</b>', treespec.render(stump(name, ("a", "b")), format="mermaid")
    )[1]
    assert not re.search(r'["<>&*`\\]', title)
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), title) == name


def test_markdown_fences_the_mermaid(tmp_path):
    treespec.render(APPROVAL, tmp_path / "tree.md")
    mermaid = treespec.render(APPROVAL, format="mermaid")
    assert f"```mermaid\n{mermaid}```" in (tmp_path / "tree.md").read_text(encoding="utf-8")
    assert 'n4 ---|"≥ 21"| n6(' in mermaid


def test_png_is_the_svg_at_twice_the_size():
    library("resvg_py")
    image = library("PIL.Image").open(io.BytesIO(treespec.render(APPROVAL, format="png")))
    width = re.search(r'width="(\d+)"', treespec.render(APPROVAL))[1]
    assert image.width == 2 * int(width)
    colours = {colour[:3] for _, colour in image.getcolors(1 << 20)}
    assert {(0xE6, 0x9F, 0x00), (0x00, 0x72, 0xB2), (0x1B, 0x24, 0x30)} <= colours


def test_png_names_the_font_to_install_and_writes_nothing(tmp_path, monkeypatch):
    resvg = library("resvg_py")
    latin_only = [f"{library('matplotlib').get_data_path()}/fonts/ttf/DejaVuSans.ttf"]
    draw = partial(resvg.svg_to_bytes, skip_system_fonts=True, font_files=latin_only)
    monkeypatch.setattr(resvg, "svg_to_bytes", draw)
    with pytest.raises(treespec.TreespecError, match=r"'年龄'\. Install Noto Sans CJK"):
        treespec.render(stump("年龄", ("é", "ж")), tmp_path / "tree.png")
    assert not list(tmp_path.iterdir())


def test_a_png_too_large_is_refused():
    library("resvg_py")
    with pytest.raises(treespec.TreespecError, match="--max-depth"):
        treespec.render(deep_model(), format="png")
