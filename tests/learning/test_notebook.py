"""The notebook guide shows what it really prints, and its exercise ends in a good, small tree."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT, public

NOTEBOOK = ROOT / "docs" / "guides" / "textbook.ipynb"
REAL_MATCHES = "tables/high_diamond_ranked_10min.csv"
make_matches = runpy.run_path(str(ROOT / "examples" / "make_matches.py"))["make_matches"]


def copy_notebook(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "docs" / "guides").mkdir(parents=True)
    return shutil.copyfile(NOTEBOOK, folder / "docs" / "guides" / NOTEBOOK.name)


def run_notebook(path):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(path.parent / "ipython")}
    command = [sys.executable, "-m", "tests.support.notebooks", path]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def shown(path):
    """The text of every output. For a picture, that is the words and numbers in it."""
    texts = []
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "image/svg+xml" in data:
                picture = ElementTree.fromstring("".join(data["image/svg+xml"]))
                texts.append(" ".join(label.text or "" for label in picture.findall(".//{*}text")))
            else:
                texts.append("".join(output.get("text") or data["text/plain"]))
    return texts


def final_scores(path):
    (table,) = [text for text in shown(path) if "fully grown" in text]
    header, *lines = table.splitlines()
    rows = {name: map(float, own) for name, *own in (line.rsplit(maxsplit=4) for line in lines)}
    return pd.DataFrame(map(list, rows.values()), list(rows), header.split())


def assert_small_and_about_as_good_as_any(scores):
    final = scores.loc["binned, tuned, pruned"]
    assert final["leaves"] < 10
    assert final["accuracy"] >= scores["accuracy"].max() - 0.01
    assert final["auc"] >= scores["auc"].max() - 0.01
    assert scores["accuracy"].idxmin() == "fully grown"


def test_the_stored_outputs_are_the_real_ones(tmp_path):
    run_notebook(path := copy_notebook(tmp_path))
    remedy = "To store the new ones: python -m tests.support.notebooks docs/guides/textbook.ipynb"
    assert shown(path) == shown(NOTEBOOK), remedy
    assert_small_and_about_as_good_as_any(final_scores(path))


@pytest.mark.slow
def test_the_real_matches_give_what_the_notebook_says(tmp_path):
    real, path = public(REAL_MATCHES), copy_notebook(tmp_path)
    assert sorted(pd.read_csv(real, nrows=0)) == sorted(make_matches(1))
    shutil.copy(real, path.parent)
    path.write_text(path.read_text("utf-8").replace("# matches = ", "matches = "), "utf-8")
    run_notebook(path)
    scores = final_scores(path)
    assert_small_and_about_as_good_as_any(scores)
    assert scores.loc["binned, tuned, pruned", "leaves"] == 7
    accuracies = scores.loc[["binned, tuned, pruned", "one split", "fully grown"], "accuracy"]
    assert accuracies.round(2).tolist() == [0.73, 0.72, 0.64]


@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_script_runs_the_exercise_on_a_file(is_real, tmp_path, monkeypatch):
    matches = pd.read_csv(public(REAL_MATCHES)) if is_real else make_matches()
    monkeypatch.chdir(tmp_path)
    matches.to_csv("matches.csv", index=False)
    monkeypatch.setattr("sys.argv", ["league_of_legends.py", "matches.csv"])
    test = runpy.run_path(str(ROOT / "examples" / "league_of_legends.py"))["variables"]["test"]
    model = treespec.load("league.yaml")
    assert set(model.tree.features) == {"gold lead", "experience lead", "dragon lead"}
    assert (model.predict(test) == test["winner"]).mean() >= 0.71
    assert (tmp_path / "league.svg").exists() and (tmp_path / "league-tuning.svg").exists()
