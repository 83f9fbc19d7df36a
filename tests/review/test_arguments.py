"""What ``diff``, ``check`` and ``merge`` take, beside a clean spec and plain numbers."""

import pickle

import numpy as np
import pytest

import treespec
from tests.support.paths import ROOT

LIGHTGBM = ROOT / "examples" / "boosted" / "first.txt"


def ensemble(*cuts, more=""):
    trees = "".join(
        f"  - tree:\n      x <= {cut} or missing: {{score: 1}}\n      x > {cut}: {{score: 2}}\n"
        for cut in cuts
    )
    combine = f"combine: {{method: sum, trees: {len(cuts)}{more}}}"
    return f"treespec: 2\nfeatures:\n  x: {{type: number}}\n{combine}\ntrees:\n{trees}"


@pytest.mark.parametrize("number", [np.float32(2), np.float16(2), np.int8(2)], ids=repr)
def test_numpy_numbers_count_as_plain_ones(number):
    old, new = treespec.loads(ensemble(1, 2)), treespec.loads(ensemble(1, 3))
    assert treespec.check(old, ["predict at most 4"], effort=number).passed
    report = treespec.diff(old, new, tolerance=number, effort=number)
    assert report.format("json") == treespec.diff(old, new, tolerance=2, effort=2).format("json")


def test_a_base_of_zero_is_no_change():
    def edits(more):
        return treespec.diff(*map(treespec.loads, (ensemble(1), ensemble(1, more=more)))).edits

    assert not edits(", base: [0]") and edits(", base: [0.5]")


@pytest.mark.parametrize("content", [LIGHTGBM.read_bytes(), pickle.dumps([1.5])], ids=len)
def test_another_library_s_file_is_sent_to_import(content, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(treespec.TreespecError, match="make a spec of it with treespec import"):
        treespec.check(tmp_path / "model")


@pytest.mark.parametrize("kind", ["number", "float32"])
def test_a_merge_of_large_ensembles_is_what_its_text_says(kind, tmp_path, use_arrays):
    """The versions share the trees that they have in common, unless those mean something else."""
    use_arrays(True)
    texts = [ensemble(0.1, 0.2, 0.3, 0.1), ensemble(0.1, 0.5, 0.3, 0.1), ensemble(0.1, 0.2, 0.3, 7)]
    texts[1] = texts[1].replace("number", kind)
    paths = [tmp_path / name for name in ("base", "ours", "theirs")]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    merged = treespec.merge(*paths)
    assert merged.model == treespec.loads(merged.text)
    assert merged.model == treespec.loads(ensemble(0.1, 0.5, 0.3, 7).replace("number", kind))
