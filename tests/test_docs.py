"""The manual is true: its examples run and print what it shows, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import treespec
from tests.support import manual
from tests.support.paths import ROOT
from treespec.cli.help import COMMANDS_BY_JOB

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))


def stale_pictures(page, workspace):
    """The pictures that a page shows, but that its examples did not write in ``workspace``.

    A picture that has a spec of the same name beside it must be that spec's picture instead.
    """
    stale = []
    for path in re.findall(r"!\[.*?\]\((.*?)\)", page.read_text("utf-8")):
        shown = page.parent / path
        if (spec := shown.with_suffix(".yaml")).exists():
            drawn = [treespec.render(spec).encode()]
        else:
            drawn = [file.read_bytes() for file in workspace.rglob(f"*{shown.suffix}")]
        if shown.read_bytes() not in drawn:
            stale.append(path)
    return stale


@each_page
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    manual.enter_workspace(tmp_path, monkeypatch)
    manual.run_page(page.read_text("utf-8"), page.name)
    assert not stale_pictures(page, Path.cwd())


def test_a_page_that_shows_other_output_fails():
    page = "```python\nprint(1 + 1)\n```\n\n```text\n{}\n```\n"
    manual.run_page(page.format(2), "page")
    with pytest.raises(AssertionError, match="page shows"):
        manual.run_page(page.format(3), "page")


def test_a_page_that_shows_another_picture_fails(tmp_path):
    page, workspace = tmp_path / "page.md", tmp_path / "work"
    workspace.mkdir()
    page.write_text("![Current](a.svg) and ![stale](b.svg)")
    for path, text in {"a.svg": "new", "b.svg": "old", "work/tree.svg": "new"}.items():
        (tmp_path / path).write_text(text)
    assert stale_pictures(page, workspace) == ["b.svg"]


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    folders = [ROOT / "treespec", ROOT / "templates", ROOT / "tests"]
    paths = [path.as_posix() for folder in folders for path in (folder, *folder.rglob("*"))]
    named = re.findall(r"`([a-z_/.]+(?:\.py|\.js|\.j2|/))`", page)
    assert len(named) > 50
    for name in named:
        assert any(path.endswith(f"/{name.rstrip('/')}") for path in paths), name


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_public_name_and_command_is_documented():
    api, commands = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "commands.md")
    )
    for name in treespec.__all__:
        assert getattr(treespec, name).__doc__
        assert f"`{name}" in api
    for job, names in COMMANDS_BY_JOB.items():
        section = commands.partition(f"## {job}\n")[2].partition("\n## ")[0]
        assert set(re.findall(r"^\| `treespec ([\w-]+)", section, re.MULTILINE)) == set(names)
