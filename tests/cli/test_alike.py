"""What holds for every command: its help, and the flags that commands share."""

import importlib
import json
import pkgutil
import re

import pytest

from tests.support.paths import ROOT
from treespec.cli import commands
from treespec.cli.help import COMMANDS_BY_JOB

NAMES = [name for names in COMMANDS_BY_JOB.values() for name in names]
SPEC, TABLE = ROOT / "examples" / "approval.yaml", ROOT / "examples" / "applicants.csv"
REPORTS = [
    ["check", SPEC],
    ["diff", SPEC, SPEC],
    ["evaluate", SPEC, TABLE],
    ["explain", SPEC, TABLE],
    ["importances", SPEC],
    ["rules", SPEC],
    ["segments", SPEC],
]


def test_the_overview_lists_every_command_under_a_job(cli):
    modules = [
        importlib.import_module(f"{commands.__name__}.{module.name}")
        for module in pkgutil.iter_modules(commands.__path__)
    ]
    assert len(NAMES) == sum(not getattr(module, "HIDDEN", False) for module in modules)
    overview = cli("--help").out
    for job, names in COMMANDS_BY_JOB.items():
        section = overview.partition(f"{job}:\n")[2].partition("\n\n")[0]
        assert re.findall(r"^  (\S+)", section, re.MULTILINE) == list(names)


@pytest.mark.parametrize("name", NAMES)
def test_help_has_an_example_and_names_each_value(cli, name):
    text = cli(name, "--help").out
    assert f"treespec {name}" in text.partition("Example")[2]
    assert not re.search(r"--[\w-]+ None|<path>|\{[A-Z]+\}", text)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"git-setup"}))
def test_a_command_without_its_arguments_names_the_first(cli, name):
    done = cli(name)
    assert done.code == 2
    assert "Missing argument" in done.err


@pytest.mark.parametrize("words", REPORTS, ids=lambda words: words[0])
def test_a_report_takes_its_format_from_the_suffix(cli, words, tmp_path):
    assert cli(*words, "-o", tmp_path / "report.json").code == 0
    written = (tmp_path / "report.json").read_text("utf-8")
    assert json.loads(written)
    assert written == cli(*words, "--format", "json").out


@pytest.mark.parametrize("words", REPORTS, ids=lambda words: words[0])
def test_a_report_refuses_an_unknown_format_or_a_misleading_name(cli, words, tmp_path):
    assert "unknown format 'jsno'. Did you mean 'json'?" in cli(*words, "--format", "jsno").err
    assert "not in the .pdf format" in cli(*words, "-o", tmp_path / "report.pdf").err
    assert not list(tmp_path.iterdir())


def test_a_dash_as_the_output_is_stdout(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in (["show", SPEC], ["predict", SPEC, TABLE], ["simplify", SPEC]):
        assert cli(*words, "-o", "-").out == cli(*words).out != ""
    assert not list(tmp_path.iterdir())


def test_a_file_of_several_checks_says_which_spec_each_is_about(cli, tmp_path):
    other = tmp_path / "other.yaml"
    other.write_bytes(SPEC.read_bytes())
    assert cli("check", SPEC, other, "-o", tmp_path / "checks.txt").code == 0
    report = cli("check", SPEC).out
    assert (tmp_path / "checks.txt").read_text("utf-8") == (
        f"Checking {SPEC}\n\n{report}\nChecking {other}\n\n{report}"
    )
