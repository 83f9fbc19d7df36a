import runpy

from tests.support.paths import ROOT, library, public


def test_the_example_reaches_its_accuracy(tmp_path, monkeypatch):
    library("sklearn")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["", str(public("tables/high_diamond_ranked_10min.csv"))])
    found = runpy.run_path(str(ROOT / "examples" / "league_of_legends.py"))
    test = found["test"]
    assert (found["tuning"].model.predict(test) == test["blueWins"]).mean() >= 0.71
    assert len(list(tmp_path.iterdir())) == 3
