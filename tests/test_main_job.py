"""The command line, from a table to a spec, rules, a picture and code."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from xml.etree import ElementTree

import pandas as pd
import pytest

import treespec
from tests.support.paths import LOANS, ROOT, absent
from tests.support.random_models import deep_model

MAIN_JOB = [
    ["fit", str(LOANS), "--target", "类别", "--algorithm", "id3", "-o", "tree.yaml"],
    ["rules", "tree.yaml", "-o", "rules.txt"],
    ["render", "tree.yaml", "-o", "tree.svg"],
    ["export", "tree.yaml", "--to", "python", "-o", "tree.py"],
    ["predict", "tree.yaml", str(LOANS), "-o", "out.csv"],
]


def check_main_job(folder):
    loans = pd.read_csv(LOANS)
    predict = runpy.run_path(str(folder / "tree.py"))["predict"]
    assert [predict(row) for row in loans.to_dict("records")] == loans["类别"].tolist()
    assert pd.read_csv(folder / "out.csv")["prediction"].equals(loans["类别"])
    assert "有自己的房子 is 是" in (folder / "rules.txt").read_text("utf-8")
    assert "有工作" in "".join(ElementTree.parse(folder / "tree.svg").getroot().itertext())


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the package's files as they are now."""
    if not shutil.which("git"):
        absent("git is not installed")
    copy = tmp_path_factory.mktemp("repository")
    for folder in ("treespec", "templates"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    isolated = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *words], cwd=copy, env=isolated, check=True)
    return copy


@pytest.mark.xdist_group("installs")
@pytest.mark.parametrize("way", ["wheel", "git", "editable"])
def test_installed_outside_the_checkout(way, repository, tmp_path):
    """The new environment borrows this one's libraries, but not its treespec."""
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(tmp_path / "env")
    paths = builder.ensure_directories(tmp_path / "env")
    site = sysconfig.get_path("purelib", "venv", {"base": paths.env_dir})
    borrowed = [path for path in sys.path if path.endswith("-packages")]
    with open(os.path.join(site, "zz_borrowed.pth"), "w") as file:
        file.write("\n".join(borrowed))
    clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run(*words):
        done = subprocess.run(words, cwd=tmp_path, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    source = {"git": [f"git+{repository.as_uri()}"], "editable": ["-e", str(repository)]}.get(way)
    if way == "wheel":
        # With no flag, build makes the wheel from the source archive, which tests that too.
        run(paths.env_exe, "-m", "build", "--no-isolation", "-o", "dist", str(repository))
        source = list((tmp_path / "dist").glob("*.whl"))
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(paths.env_exe, "-m", "pip", "install", *offline, *source)
    found = run(paths.env_exe, "-c", "import treespec; print(treespec.__file__)")
    assert found.startswith(str(repository if way == "editable" else tmp_path))
    for words in MAIN_JOB:
        run(os.path.join(paths.bin_path, "treespec"), *words)
    check_main_job(tmp_path)


def test_from_the_checkouts_root_with_no_heavy_import_for_rules():
    script = (
        "import sys; from treespec.cli.app import main\n"
        "try: main(['rules', 'examples/approval.yaml'])\n"
        "finally: print(sorted({'numpy', 'pandas', 'numba', 'networkx'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert "housing is own" in printed
    assert printed.endswith("[]\n")


def test_a_tree_450_levels_deep_in_every_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = deep_model(450)
    treespec.save(model, "deep.yaml")
    treespec.save(deep_model(449), "other.yaml")
    rows = pd.DataFrame({"x": range(460), "y": range(460)})
    rows.assign(label=model.predict(rows)).to_csv("rows.csv", index=False)
    for words in [
        "show deep.yaml --order post",
        "rules deep.yaml --compact",
        *(f"render deep.yaml -o deep.{kind}" for kind in ("svg", "dot", "html")),
        "export deep.yaml --to python -o deep.py",
        "predict deep.yaml rows.csv --explain",
        "check deep.yaml",
        "simplify deep.yaml -o simple.yaml",
        "cases deep.yaml -o cases.csv",
        "update deep.yaml rows.csv -o updated.yaml",
        "diff deep.yaml simple.yaml",
    ]:
        assert cli(*words.split()).code == 0, words
    assert "Accuracy  1.0000" in cli("evaluate", "deep.yaml", "rows.csv").out
    assert len(json.loads(cli("rules", "deep.yaml", "--format", "json").out)["rules"]) > 400
    assert cli("diff", "deep.yaml", "other.yaml").code == 1
    assert runpy.run_path("deep.py")["predict"]({"x": 459, "y": 459}) == "a"


APPROVAL = (ROOT / "examples" / "approval.yaml").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("", "fit absent.csv --target y", "cannot read absent.csv"),
        ("", "rules absent.yaml", "cannot read absent.yaml"),
        ("age,approved\n1,a\n", "fit in --target aproved", "Did you mean 'approved'?"),
        ("", "fit in --target y", "is empty"),
        ("x,y\n", "fit in --target y", "has no rows"),
        ("x,y\n1,a\n", "fit in --target y -o in", "would overwrite the input"),
        (APPROVAL.replace("age >= 21", "age >= 20"), "rules in -o out", "in, line 14: 'age >= 20"),
        (
            APPROVAL.replace("  income >", "=======\n  income >"),
            "show in",
            "line 12: this is a merge",
        ),
    ],
)
def test_bad_input_gives_exit_2_and_one_message(
    content, words, message, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text(content)
    result = cli(*words.split())
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert os.listdir() == ["in"]
    assert (tmp_path / "in").read_text() == content
