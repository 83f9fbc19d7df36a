"""Every python and sh block of every page runs, in order, beside a copy of examples/."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import treespec
from tests.support.paths import ROOT, absent

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]
BLOCK = re.compile(r"^```(python|sh|yaml)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def each_page(test):
    return pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))(
        test
    )


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "work" / "examples")
    launcher = tmp_path / "bin" / "treespec"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m treespec "$@"\n')
    launcher.chmod(0o755)
    (tmp_path / "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", f"{launcher.parent}:{os.path.dirname(sys.executable)}", ":")
    monkeypatch.chdir(tmp_path / "work")
    namespace = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            try:
                exec(compile(code, page.name, "exec"), namespace)
            except ModuleNotFoundError as error:
                absent(f"{error.name} is not installed")
        elif language == "sh":
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        elif code.startswith("treespec:"):
            assert treespec.loads(code, page.name).trees


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_every_public_name_and_command_is_documented(cli):
    api, manual = ((ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "commands.md"))
    for name in treespec.__all__:
        assert getattr(treespec, name).__doc__
        assert f"`{name}" in api
    listed = re.findall(r"^  (\S+) ", cli("--help").out.partition("Commands:")[2], re.MULTILINE)
    assert len(listed) > 10
    for name in listed:
        assert f"treespec {name}" in manual
        assert f"treespec {name}" in cli(name, "--help").out.partition("Example")[2]
