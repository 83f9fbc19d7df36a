"""Output is never lost, cut short in silence, or written over something that matters."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

import treespec
from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux shell and devices")


@pytest.fixture
def shell(tmp_path):
    """Runs a line of bash beside tree.yaml and rows.csv."""
    shutil.copy(ROOT / "examples" / "approval.yaml", tmp_path / "tree.yaml")
    shutil.copy(ROOT / "examples" / "applicants.csv", tmp_path / "rows.csv")

    def run(line):
        program = f'treespec() {{ {shlex.quote(sys.executable)} -m treespec "$@"; }}'
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        words = ["bash", "-c", f"{program}\n{line}"]
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and "Exception" not in done.stderr
        return done

    return run


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("job", ["predict tree.yaml rows.csv", "export tree.yaml --to c"])
def test_stdout_that_runs_out_of_room(shell, job, unbuffered):
    # The limit would also cut short any bytecode that Python cached meanwhile.
    settings = f"PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED={unbuffered}"
    done = shell(f"ulimit -f 1; {settings} treespec {job} > out.txt")
    assert done.returncode == 2 and "The output is incomplete" in done.stderr


def test_closed_or_full_streams(shell, tmp_path):
    assert shell("treespec show tree.yaml >&-").returncode == 2
    assert shell("treespec show tree.yaml -o shown.txt >&- 2>&-").returncode == 0
    assert shell("treespec show absent.yaml 2>/dev/full").returncode == 2
    for redirection in ("2>&-", "2>/dev/full"):
        done = shell(f"treespec simplify tree.yaml {redirection}")
        assert done.returncode == 0 and done.stdout == treespec.dumps(treespec.loads(done.stdout))


@pytest.mark.parametrize("target", ["/dev/stdout >> log", "/dev/fd/3 3>> log"])
def test_a_log_is_appended_to(shell, tmp_path, target):
    assert shell(f"echo before > log; treespec show tree.yaml -o {target}").returncode == 0
    assert (tmp_path / "log").read_text() == "before\n" + treespec.show(tmp_path / "tree.yaml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cp rows.csv d; treespec fit - --target approved -o d < d", "overwrite the input"),
        ("treespec predict tree.yaml - -o rows.csv < rows.csv", "overwrite the input"),
        ("treespec predict tree.yaml rows.csv >> rows.csv", "overwrite the input"),
        ("treespec tune rows.csv --target approved -o tree.yaml --results ./tree.yaml", "both"),
        ("chmod 444 tree.yaml; treespec simplify tree.yaml -o tree.yaml", "read-only"),
    ],
)
def test_what_would_be_destroyed_is_kept(shell, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = shell(line)
    assert done.returncode == 2 and message in done.stderr
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    "words",
    [
        *("rules -o r.docx", "rules -o r.html", "rules --format csv -o r.csv.gz", "show -o t.json"),
        *("cases -o c.parquet", "simplify -o t.json", "render --format svg -o t.png"),
        *("export --to sql -o t.db", "predict DATA -o p.json", "predict DATA -o p.tsv"),
    ],
)
def test_a_name_that_promises_another_format_is_refused(cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    name, *rest = (
        ROOT / "examples" / "applicants.csv" if w == "DATA" else w for w in words.split()
    )
    result = cli(name, ROOT / "examples" / "approval.yaml", *rest)
    assert result.code == 2 and rest[-1] in result.err and not list(tmp_path.iterdir())


def test_no_spec_is_written_that_could_not_be_read(cli, tmp_path, monkeypatch):
    (source := tmp_path / "tree.json").write_text('{"x": {"a": "yes", "b": "no"}}')
    for name in ("MAX_YAML_BYTES", "reader.MAX_BYTES"):
        monkeypatch.setattr(f"treespec.spec.{name}", 50)
    result = cli("import", source, "-o", tmp_path / "tree.yaml")
    assert result.code == 2 and "too large to load again" in result.err
    assert list(tmp_path.iterdir()) == [source]
