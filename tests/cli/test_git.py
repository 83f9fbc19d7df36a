import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.paths import ROOT

SPEC = (ROOT / "examples" / "approval.yaml").read_text()
EDITED = SPEC.replace("42000", "40000")
RULE = "when 40000 < income <= 42000 and housing is not own and age >= 21"


def git(*words, code=0):
    done = subprocess.run(["git", *words], capture_output=True, encoding="utf-8")
    assert done.returncode == code, done.stderr
    return done.stdout


def commit(message="change"):
    git("add", "-A")
    git("commit", "-qm", message)


@pytest.fixture
def repo(tmp_path, tmp_path_factory, monkeypatch):
    """A repository with one spec in models/, untouched by the user's own git settings."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    settings |= {"XDG_CONFIG_HOME": str(tmp_path), "GIT_CEILING_DIRECTORIES": str(tmp_path)}
    for name, value in (settings | {"PYTHONPATH": str(ROOT)}).items():
        monkeypatch.setenv(name, value)
    # git starts Python again and again, which is quicker if it may keep its bytecode.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
    root = tmp_path / "the repo"
    (root / "models").mkdir(parents=True)
    monkeypatch.chdir(root)
    git("init", "-qb", "main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.org")
    (root / "models" / "tree.yaml").write_text(SPEC)
    commit()
    return root


def test_diff_reads_revisions_from_any_folder(repo, cli, monkeypatch):
    (repo / "models" / "tree.yaml").write_text(EDITED)
    assert RULE in cli("diff", "HEAD:models/tree.yaml", "models/tree.yaml").out
    monkeypatch.chdir("models")
    for old in ("HEAD:tree.yaml", "main:./tree.yaml", "HEAD:models/tree.yaml", ":tree.yaml"):
        assert RULE in cli("diff", old, "tree.yaml").out
    for wrong in ("HEAD:other.yaml", "nowhere:tree.yaml", "--batch:x"):
        result = cli("diff", "--", wrong, "tree.yaml")
        assert result.code == 2 and "neither a file nor a REV:path" in result.err


def test_git_diff_shows_the_report_and_git_log_no_counts(repo, cli, monkeypatch):
    monkeypatch.chdir("models")
    assert cli("git-setup").code == 0
    assert git("status", "--porcelain") == ""
    (repo / "models" / "tree.yaml").write_text(EDITED.replace("[5, 120]", "[6, 125]"))
    assert RULE in git("diff")
    commit()
    log = git("log", "-p", "-1")
    assert "+  income > 40000:" in log and "counts" not in log
    assert "[6, 125]" in git("diff", "--no-ext-diff", "--no-textconv", "HEAD~")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"# Agreed in March.\n{SPEC}", "+# Agreed in March."),
        (SPEC.replace("[5, 120]", "[6, 125]"), "+# Counts are left out; their checksum is"),
    ],
)
def test_git_show_is_never_empty(repo, cli, text, shown):
    assert cli("git-setup").code == 0
    (repo / "models" / "tree.yaml").write_text(text)
    commit()
    assert shown in git("show")


def test_setup_is_repeatable_and_undo_restores_everything(repo, cli):
    files = [repo / ".git" / "config", repo / ".git" / "info" / "attributes"]
    files[1].parent.mkdir(exist_ok=True)
    files[1].write_text("*.png binary")
    before = [file.read_bytes() for file in files]
    cli("git-setup")
    once = [file.read_bytes() for file in files]
    cli("git-setup")
    assert before != once == [file.read_bytes() for file in files]
    for _ in range(2):
        assert cli("git-setup", "--undo").code == 0
        assert [file.read_bytes() for file in files] == before


def test_added_renamed_unreadable_and_deleted_specs_never_abort_git(repo, cli):
    cli("git-setup")
    (repo / "-new é.yml").write_text(SPEC.replace("age", "years"))
    git("add", "-A")
    assert "+    years < 21" in git("diff", "--cached")
    commit()
    git("mv", "models/tree.yaml", "moved.yaml")
    (repo / "moved.yaml").write_text(EDITED)
    renamed = git("diff", "HEAD")
    assert "rename to moved.yaml" in renamed and RULE in renamed
    commit()
    (repo / "moved.yaml").write_text(EDITED + "<<<<<<< ours\n")
    (repo / "-new é.yml").unlink()
    shown = git("diff")
    assert "moved.yaml, line 15: this is a merge-conflict marker" in shown
    assert "+<<<<<<< ours" in shown and "deleted file mode" in shown
    commit()
    assert "+<<<<<<< ours" in git("log", "-p", "-1")


def test_a_merge_conflict_does_not_abort_git(repo, cli):
    cli("git-setup")
    for branch, threshold in (("one", "1"), ("other", "2")):
        git("checkout", "-qb", branch, "main")
        (repo / "models" / "tree.yaml").write_text(SPEC.replace("42000", threshold))
        commit()
    git("merge", "one", code=1)
    assert "Unmerged path" in git("diff", "--cached")


def test_an_edit_that_decides_nothing_still_shows_its_text(repo, cli):
    cli("git-setup")
    (repo / "models" / "tree.yaml").write_text(SPEC + "# reviewed\n")
    shown = git("diff")
    assert "No decision changes" in shown and "+# reviewed" in shown
    (repo / "models" / "tree.yaml").write_text(SPEC.replace("42000", "42000.0001"))
    shown = git("diff")
    assert "only where thresholds were rounded" in shown and "+  income > 42000.0001" in shown


def test_other_yaml_is_left_alone(repo, cli):
    (repo / ".gitattributes").write_text("secret.yaml diff=vault\n")
    for name in ("secret.yaml", "ci [1] *.yml"):
        (repo / name).write_text("a: 1\n")
    commit()
    cli("git-setup")
    settings = git("check-attr", "diff", "secret.yaml", "ci [1] *.yml").splitlines()
    assert [line.rpartition(": ")[2] for line in settings] == ["vault", "unspecified"]
    (repo / "came later.yaml").write_text("a: 1\r\nb: 2")
    (repo / "wide é.yaml").write_text("a: 1\n", encoding="utf-16")
    commit()
    (repo / "came later.yaml").write_text("a: 3\r\nb: 2")
    (repo / "wide é.yaml").write_text("a: 2\n", encoding="utf-16")
    shown = git("diff")
    cli("git-setup", "--undo")
    assert shown == git("diff")


def test_files_in_the_repository_are_never_run(repo, cli):
    for module in ("treespec", "yaml", "typer"):
        (repo / f"{module}.py").write_text("open('ran', 'w')")
    odd = repo / "$(touch ran).yaml"
    odd.write_text(SPEC)
    commit()
    cli("git-setup")
    odd.write_text(EDITED)
    assert RULE in git("diff")
    assert not (repo / "ran").exists()


def test_git_goes_on_when_python_has_gone(repo, cli, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(repo / "gone" / "python"))
    cli("git-setup")
    (repo / "models" / "tree.yaml").write_text(EDITED)
    assert "Repeat treespec git-setup" in git("diff")
    assert "+treespec: 1" in git("log", "-p")


def test_setup_outside_a_repository(repo, cli, monkeypatch):
    (repo.parent / "bare").mkdir()
    monkeypatch.chdir(repo.parent / "bare")
    result = cli("git-setup")
    assert result.code == 2 and "Run this inside a git repository" in result.err


def test_the_pre_commit_hooks_run_as_written(repo, cli):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    check, export = (hook["entry"].split()[1:] for hook in hooks)
    (repo / "ci.yml").write_text("steps: []\n")
    assert cli(*check, "ci.yml", "models/tree.yaml").code == 0
    args = ["models/tree.yaml", "--to", "python", "-o", "tree.py"]
    cli("export", *args)
    assert cli(*export, *args).code == 0
    (repo / "models" / "tree.yaml").write_text(
        EDITED.replace("'yes', counts: [2,", "'no', counts: [2,")
    )
    assert (cli(*check, "models/tree.yaml").code, cli(*export, *args).code) == (1, 1)


def test_the_example_review(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = ROOT / "examples" / "review" / "review.sh"
    done = subprocess.run(["sh", script], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("3 of 3 statements proven") == 2
    assert "no → yes" in done.stdout.partition("git --no-pager diff")[2]
    assert "broken: when age <= 17, predict no" in done.stdout


def test_yaml_that_came_later_keeps_its_colours(repo, cli):
    cli("git-setup")
    (repo / "later.yaml").write_text("a: 1\n")
    git("add", "-A")
    shown = git("-c", "color.ui=always", "diff", "--cached")
    assert "+++ b/later.yaml\n\x1b[36m@@" in shown and "\x1b[32ma: 1" in shown
