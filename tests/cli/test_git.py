import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import treespec
from tests.support.paths import ROOT
from treespec.cli.git.drivers import text_without_counts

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


def test_python_and_every_command_read_revisions(repo, cli):
    old, path = "HEAD:models/tree.yaml", repo / "models" / "tree.yaml"
    path.write_text(EDITED)
    assert treespec.load(old) == treespec.loads(SPEC)
    assert RULE in treespec.diff(old, path).format()
    assert treespec.merge(old, old, path).text == EDITED
    assert cli("check", "--only-specs", old).code == 0
    assert cli("simplify", old, "-o", path).code == 0
    assert treespec.diff(old, path).equivalent
    with pytest.raises(treespec.TreespecError, match="neither a file nor a REV:path"):
        treespec.check("HEAD:other.yaml")


def test_a_file_with_a_colon_in_its_name_is_not_a_revision(repo):
    (repo / "HEAD:models").mkdir()
    (repo / "HEAD:models" / "tree.yaml").write_text(EDITED)
    assert treespec.load("HEAD:models/tree.yaml") == treespec.loads(EDITED)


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


def test_the_checksum_has_a_line_of_its_own(tmp_path):
    (tmp_path / "tree.yaml").write_text(SPEC.rstrip())
    assert b"}\n# Counts are left out" in text_without_counts(tmp_path / "tree.yaml")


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


@pytest.mark.slow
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


TREE = "models/tree.yaml"
OLDER = SPEC.replace("21", "25")
BOTH = EDITED.replace("21", "25")


def diverge(ours, theirs):
    """Commit some files to the branch "other", and others to main. Each is {path: text}."""
    git("branch", "other")
    for branch, files in (("other", theirs), ("main", ours)):
        git("checkout", "-q", branch)
        for path, text in files.items():
            Path(path).write_bytes(text.encode())
        commit(branch)


def merging(*words):
    return subprocess.run(["git", *words], capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
def test_git_keeps_both_edits(repo, cli, monkeypatch, verb):
    cli("git-setup")
    diverge({TREE: EDITED}, {TREE: OLDER})
    monkeypatch.chdir("models")
    done = merging(verb, "other")
    assert done.returncode == 0 and (repo / TREE).read_text() == BOTH
    assert "when 40000 < income <= 42000 and 21 <= age < 25 and housing is own" in done.stderr
    assert git("status", "--porcelain") == ""


def test_a_conflict_follows_gits_style_and_marker_size(repo, cli):
    (repo / ".gitattributes").write_text("*.yaml conflict-marker-size=9\n")
    commit()
    cli("git-setup")
    git("config", "merge.conflictStyle", "diff3")
    diverge({TREE: BOTH}, {TREE: SPEC.replace("42000", "50000")})
    done = merging("merge", "other")
    assert done.returncode == 1 and "line 9: the split on income at the root" in done.stderr
    assert git("status", "--porcelain") == f"UU {TREE}\n"
    text = (repo / TREE).read_text()
    assert "  income > 40000:\n||||||||| base\n  income > 42000:\n=========\n" in text
    assert text.endswith(OLDER[OLDER.index("    age < 25") :])
    assert "merge-conflict marker" in cli("show", TREE).err


def test_a_spec_that_both_sides_add_after_setup(repo, cli):
    cli("git-setup")
    odd = "$(touch ran) it's 100%A.yml"
    diverge({odd: EDITED, "same.yaml": "# A.\n" + SPEC}, {odd: OLDER, "same.yaml": SPEC + "# B.\n"})
    assert "no common base" in merging("merge", "other").stderr
    assert git("diff", "--name-only", "--diff-filter=U", "-z") == odd + "\0"
    assert (repo / odd).read_text().count("<<<<<<< ours") == 2 and not (repo / "ran").exists()
    assert (repo / "same.yaml").read_text() == f"# A.\n{SPEC}# B.\n"


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_later_spec_with_crlf_in_a_second_work_tree(repo, cli, monkeypatch, autocrlf):
    cli("git-setup")
    git("config", "core.autocrlf", autocrlf)
    base, ours, theirs, both = (text.replace("\n", "\r\n") for text in (SPEC, EDITED, OLDER, BOTH))
    (repo / "later.yml").write_bytes(base.encode())
    commit()
    diverge({"later.yml": ours}, {"later.yml": theirs})
    git("worktree", "add", "-q", "../second", "other")
    monkeypatch.chdir("../second")
    git("merge", "main")
    assert Path("later.yml").read_bytes() == both.encode()


def test_a_side_that_does_not_load_is_never_merged_cleanly(repo, cli):
    cli("git-setup")
    diverge({TREE: OLDER}, {TREE: SPEC.replace("target:", "targte:")})
    done = merging("merge", "other")
    assert done.returncode == 1 and f"their {TREE}, line 2" in done.stderr
    assert (repo / TREE).read_text() == OLDER.replace("target:", "targte:")


def test_lines_that_merge_but_do_not_load_conflict(repo, cli):
    (repo / TREE).write_text(base := SPEC.replace("features:", "features:\n  debt: {type: number}"))
    commit()
    cli("git-setup")
    diverge({TREE: SPEC}, {TREE: base.replace("    age ", "    debt ")})
    done = merging("merge", "other")
    assert done.returncode == 1 and "'debt' is not one of the features" in done.stderr


def test_a_clone_without_setup_is_told_how_to_merge(repo, cli):
    diverge({TREE: EDITED}, {TREE: OLDER})
    git("merge", "other", code=1)
    advice = cli("show", TREE).err
    assert "treespec git-setup" in advice and "git checkout --merge" in advice
    assert cli("merge", f":1:{TREE}", f":2:{TREE}", f":3:{TREE}").out == BOTH
    cli("git-setup")
    git("checkout", "--merge", TREE)
    assert (repo / TREE).read_text() == BOTH


def test_setup_upgrades_a_clone_that_has_only_the_diff_driver(repo, cli):
    block = "# begin treespec git-setup\n*.yaml diff=treespec\n# end treespec git-setup\n"
    (repo / ".git" / "info").mkdir(exist_ok=True)
    (repo / ".git" / "info" / "attributes").write_text(block + "*.png binary\n")
    git("config", "diff.treespec.textconv", "cat")
    diverge({TREE: EDITED}, {TREE: OLDER})
    cli("git-setup")
    git("merge", "other")
    assert (repo / TREE).read_text() == BOTH
    cli("git-setup", "--undo")
    assert "treespec" not in git("config", "--local", "--list")
    assert (repo / ".git" / "info" / "attributes").read_text() == "*.png binary\n"


@pytest.mark.parametrize("is_later", [False, True])
def test_other_yaml_merges_as_before(repo, cli, is_later):
    if is_later:
        cli("git-setup")
    rules = ["union.yaml merge=union", "never.yaml -merge", "own.yaml merge=own"]
    (repo / ".gitattributes").write_text("\n".join(rules))
    git("config", "merge.own.driver", "echo %P %L > %A")
    names = ["clean.yaml", "clash.yml", "union.yaml", "never.yaml", "own.yaml"]
    base = "a: 1\nb: 2\nc: 3\nd: 4\n"
    for name in names:
        (repo / name).write_text(base)
    commit()
    if not is_later:
        cli("git-setup")
    theirs = {name: base.replace("1" if name in names[1:3] else "4", "9") for name in names}
    diverge(dict.fromkeys(names, base.replace("1", "5")), theirs)

    def outcome():
        git("merge", "other", code=1)
        found = git("status", "--porcelain"), [(repo / name).read_text() for name in names]
        git("merge", "--abort")
        return found

    with_setup = outcome()
    cli("git-setup", "--undo")
    assert with_setup == outcome()


def test_a_merge_loses_nothing_when_python_has_gone(repo, cli, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(repo / "gone" / "python"))
    cli("git-setup")
    (repo / "later.yaml").write_text("a: 1\nb: 2\nc: 3\n")
    commit()
    ours = {TREE: OLDER, "later.yaml": "a: 5\nb: 2\nc: 3\n"}
    diverge(ours, {TREE: "# Seen.\n" + SPEC, "later.yaml": "a: 1\nb: 2\nc: 9\n"})
    assert "Repeat treespec git-setup" in merging("merge", "other").stderr
    assert git("status", "--porcelain") == f"M  later.yaml\nUU {TREE}\n"
    assert (repo / TREE).read_text() == "# Seen.\n" + OLDER
