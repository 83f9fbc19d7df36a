import os
import sys

import pytest

import treespec
from tests.codegen import suite
from tests.codegen.harness import execute
from tests.codegen.suite import APPROVAL, APPROVAL_PATH
from tests.support.paths import ROOT
from treespec.codegen import languages


def test_stdout_and_a_file_hold_what_the_api_gives(cli, tmp_path):
    output = tmp_path / "approval.py"
    assert cli("export", APPROVAL_PATH, "--to", "python", "-o", output).code == 0
    shown = cli("export", APPROVAL_PATH, "--to", "python").out
    assert shown == output.read_text() == treespec.export(APPROVAL, "python")


def test_check_tells_a_stale_file_from_a_fresh_one(cli, tmp_path):
    spec, output = tmp_path / "tree.yaml", tmp_path / "tree.c"
    spec.write_text(APPROVAL_PATH.read_text())
    words = ("export", spec, "--to", "c", "-o", output)
    assert (cli(*words, "--check").code, output.exists()) == (1, False)
    cli(*words)
    assert cli(*words, "--check").code == 0
    checked_out = b"\xef\xbb\xbf" + output.read_bytes().replace(b"\n", b"\r\n")
    output.write_bytes(checked_out)
    assert cli(*words, "--check").code == 0
    spec.write_text(spec.read_text().replace("42000", "42001"))
    stale = cli(*words, "--check")
    assert (stale.code, output.read_bytes()) == (1, checked_out)
    assert "no longer matches" in stale.err


def test_a_java_class_is_named_after_its_file(cli, tmp_path):
    cli("export", APPROVAL_PATH, "--to", "java", "-o", tmp_path / "Approval.java")
    assert "public final class Approval {" in (tmp_path / "Approval.java").read_text()


def test_a_dialect_stands_for_sql(cli):
    wanted = treespec.export(APPROVAL, "sql", dialect="snowflake")
    assert cli("export", APPROVAL_PATH, "--dialect", "snowflake").out == wanted
    assert treespec.export(APPROVAL, dialect="snowflake") == wanted


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--to c|csharp|go|java"),
        (["--to", "pyhton"], "Did you mean 'python'?"),
        (["--to", "excel", "-o", "a.xlsx"], "Did you mean 'xlsx'?"),
        (["--to", "js"], "Did you mean 'javascript'?"),
        (["--to", "snowflake"], "Write --dialect snowflake"),
        (["--to", "python", "--template", "mine.j2"], "either a language"),
        (["--to", "python", "--dialect", "sqlite"], "python has no option 'dialect'"),
        (["--to", "python", "--check"], "Name it with -o"),
        (["--to", "python", "-o", APPROVAL_PATH], "would overwrite the input"),
        (["--to", "c", "--name", "my model"], "--name my_model"),
        (["--to", "java", "--name", "Row"], "cannot be the name of a Java class"),
        (["--to", "csharp", "--name", "Risk.Predict"], "cannot be the name of a C# class"),
        (["--to", "csharp", "--name", "my-risk.Model"], "part of a C# namespace's name"),
        (["--to", "r", "--name", "function"], "cannot be a name in R"),
        (["--to", "sql", "--dialect", "spark", "--column", "age"], "FEATURE=COLUMN"),
        (["--template", "absent.j2"], "cannot read absent.j2"),
    ],
)
def test_bad_input_gets_one_message(cli, words, message):
    done = cli("export", APPROVAL_PATH, *words)
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_the_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    treespec.save(suite.hostile()[2].model, tmp_path / "m.yaml")
    script = f"""import treespec
for to in {languages()}:
    options = {{"dialect": "duckdb"}} if to == "sql" else {{}}
    print(ascii(treespec.export(treespec.load({str(tmp_path / "m.yaml")!r}), to, **options)))"""
    first, second = (
        execute([sys.executable, "-c", script], ROOT, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
