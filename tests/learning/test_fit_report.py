import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT

APPLICANTS = ROOT / "examples" / "applicants.csv"


@pytest.mark.parametrize(
    "keywords",
    [{}, {"algorithm": "c4.5"}, {"prune": "none"}, {"policy": ["when age < 18, predict no"]}],
    ids=str,
)
def test_the_tree_is_that_of_fit(keywords):
    report = treespec.fit_report(APPLICANTS, target="approved", **keywords)
    assert report.model == treespec.fit(APPLICANTS, target="approved", **keywords)
    assert report.to_frame().set_index("metric")["value"].to_dict() == report.metrics
    assert f"cross-validation: {report.metrics['accuracy']:.1%} ±" in str(report)


def test_the_command_prints_it(cli, tmp_path):
    report = treespec.fit_report(APPLICANTS, target="approved")
    done = cli("fit", APPLICANTS, "--target", "approved", "--explain", "-o", tmp_path / "tree.yaml")
    assert str(report) in done.err and done.out == report.gains()


def test_a_target_of_one_column_keeps_its_name():
    frame = pd.read_csv(APPLICANTS)
    model = treespec.fit(frame.drop(columns="approved"), frame[["approved"]])
    assert model == treespec.fit(frame, target="approved")


@pytest.mark.parametrize(
    ("keywords", "remedy"),
    [
        ({"max_depth": [2, 3]}, r"grid=\{'max_depth': \[2, 3\]\}"),
        ({"cv": 3}, "Use 'folds'"),
        ({"tes_size": 0.2}, "Did you mean 'test_size'"),
    ],
)
def test_tune_says_which_keyword_was_meant(keywords, remedy):
    with pytest.raises(treespec.TreespecError, match=remedy):
        treespec.tune(APPLICANTS, target="approved", **keywords)
