"""``predict --reasons`` and ``--leaf`` write, a block at a time, what Python gives."""

import io

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT
from treespec.tables import decoding

APPROVAL, APPLICANTS = ROOT / "examples" / "approval.yaml", ROOT / "examples" / "applicants.csv"
WITHOUT_WEIGHTS = """
treespec: 1
classes: [a, b]
features: {'=x': {type: number}, home: {type: category, values: [own, rent]}}
combine: {method: sum, link: sigmoid}
trees:
  - tree: {'"=x" <= 1': {score: -1}, '"=x" > 1': {score: 2}}
  - tree: {home is own: {score: 0.5}, else: {score: -0.25}}
"""
TABLE = "=x,home\n" + "0,own\n0,rent\n" * 20 + "2,boat\n,own\n" * 5


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
    (tmp_path / "m.yaml").write_text(WITHOUT_WEIGHTS)
    (tmp_path / "rows.csv").write_text(TABLE)
    return tmp_path / "m.yaml", tmp_path / "rows.csv"


def frame_of(done):
    assert done.code == 0, done.err
    return pd.read_csv(io.StringIO(done.out))


def test_reasons_and_leaves_of_a_tree(cli):
    written = frame_of(cli("predict", APPROVAL, APPLICANTS, "--reasons", 9, "--leaf"))
    expected = treespec.explain(APPROVAL, APPLICANTS).reasons(9)
    assert list(written)[5:] == ["prediction", "leaf", *expected] and expected.shape[1] == 6
    for name in expected:
        assert written[name].dropna().to_dict() == pytest.approx(expected[name].dropna().to_dict())
    assert written["leaf"].tolist() == treespec.load(APPROVAL).apply(APPLICANTS).tolist()


def test_weights_are_counted_on_the_whole_file_first(cli, files, caplog):
    done = cli("predict", *files, "--reasons", 1, "--leaf")
    assert "counted on the 45 rows" in caplog.text
    assert (done.err + caplog.text).count("'boat'") == 1
    assert done.out.splitlines()[-1] == ",own,,,1,,"
    written, expected = frame_of(done), treespec.explain(*files).reasons(1)
    np.testing.assert_allclose(written["contribution_1"], expected["contribution_1"])
    assert set(written["reason_1"].dropna()) == {"'=x"}
    leaves = written[["leaf_1", "leaf_2"]].fillna(0)
    np.testing.assert_array_equal(leaves, treespec.load(files[0]).apply(files[1]))


def test_a_pipe_needs_a_background(cli, files, monkeypatch):
    spec, rows = files
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode())))
    refused = cli("predict", spec, "-", "--reasons", 1)
    assert (refused.code, refused.out) == (2, "") and "--background" in refused.err
    piped = cli("predict", spec, "-", "--reasons", 1, "--background", rows)
    assert piped.out == cli("predict", spec, rows, "--reasons", 1).out


def test_explain_on_an_ensemble_points_to_reasons(cli, files):
    assert "--reasons" in cli("predict", *files, "--explain").err
    assert "--reasons" not in cli("predict", APPROVAL, APPLICANTS, "--explain").err


def test_no_reasons_at_all_are_refused(cli):
    done = cli("predict", APPROVAL, APPLICANTS, "--reasons", 0)
    assert done.code == 2 and "1 or more" in done.err


def test_importances_count_a_table_where_the_spec_has_no_weights(cli, files):
    spec, rows = files
    assert "--data" in cli("importances", spec).err
    variances = np.array([np.var([-1] * 40 + [2] * 5), np.var([0.5] * 20 + [-0.25] * 25)])
    written = frame_of(cli("importances", spec, "--data", rows, "--format", "csv"))
    assert written["importance"].tolist() == pytest.approx(variances / variances.sum())
    assert cli("importances", spec, "--data", rows).out.splitlines()[1] == " 13.5%  home"
