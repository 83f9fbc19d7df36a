"""Runs a page of the manual as its reader would, and compares what the page says is printed.

What a fenced block does depends on the words after its opening fence:

    python, sh           runs. The Python blocks of a page share their variables.
    sh exit=1            runs, and must end with that exit code.
    text, LANG output    is what the last block that ran has printed. ``...`` stands for any text.
    LANG file=NAME       is saved as NAME.
    yaml                 is loaded, if it is a whole spec.

Any other block, such as ``console`` for a command that cannot run here, is left alone.
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import treespec
from tests.support.paths import ROOT

_BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def enter_workspace(folder, monkeypatch):
    """Work beside a copy of examples/, with this checkout's ``treespec`` and a git identity."""
    shutil.copytree(ROOT / "examples", folder / "work" / "examples")
    launcher = folder / "bin" / "treespec"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m treespec "$@"\n')
    launcher.chmod(0o755)
    (folder / "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", f"{launcher.parent}:{os.path.dirname(sys.executable)}", ":")
    monkeypatch.chdir(folder / "work")


def run_page(markdown, name, compares_output=True):
    variables, printed = {}, None
    for words, content in _BLOCK.findall(markdown):
        language, _, role = words.partition(" ")
        if role.startswith("file="):
            Path(role.removeprefix("file=")).write_text(content, "utf-8")
        elif compares_output and (role == "output" or language == "text"):
            assert printed is not None, f"no block that runs comes before:\n{content}"
            assert is_printed(content, printed), f"{name} shows:\n{content}\nprinted:\n{printed}"
        elif language == "python":
            printed = _run_python(content, name, variables)
        elif language == "sh":
            printed = _run_shell(content, exit_code=int(role.removeprefix("exit=") or 0))
        elif language == "yaml" and content.startswith("treespec:"):
            assert treespec.loads(content, name).trees


def is_printed(shown, printed):
    # Editors strip the spaces at the ends of a page's lines.
    printed = "".join(f"{line.rstrip()}\n" for line in printed.strip("\n").splitlines())
    return doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)


def _run_python(code, name, variables):
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        exec(compile(code, name, "exec"), variables)
    return stdout.getvalue()


def _run_shell(code, exit_code):
    """What a terminal would show: stdout and stderr together."""
    done = subprocess.run(
        ["bash", "-e", "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == exit_code, f"{code}\n{done.stdout}"
    return done.stdout
