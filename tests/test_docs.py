"""The manual is true: its examples run and print what it shows, and its links lead somewhere."""

import re

import pytest

import treespec
from tests.support import manual
from tests.support.paths import ROOT
from treespec.cli.help import COMMANDS_BY_JOB

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))


@each_page
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    manual.enter_workspace(tmp_path, monkeypatch)
    manual.run_page(page.read_text("utf-8"), page.name)


def test_a_page_that_shows_other_output_fails():
    page = "```python\nprint(1 + 1)\n```\n\n```text\n{}\n```\n"
    manual.run_page(page.format(2), "page")
    with pytest.raises(AssertionError, match="page shows"):
        manual.run_page(page.format(3), "page")


def test_the_readme_shows_the_picture_that_its_commands_draw():
    model = treespec.fit(ROOT / "examples" / "applicants.csv", target="approved")
    assert (ROOT / "docs" / "applicants.svg").read_text("utf-8") == treespec.render(model)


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
