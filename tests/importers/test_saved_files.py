"""Files from each release of XGBoost and LightGBM, against that release's own predictions.

fixtures/make.py makes them. Neither library is needed here.
"""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import treespec
from tests.importers.comparing import reloaded

FIXTURES = Path(__file__).with_name("fixtures")
TRAINING = FIXTURES / "training.csv"
XGBOOST = ["1.5", "1.7", "2.1", "3.0", "3.4"]
LIGHTGBM = ["2.1", "3.3", "4.7"]


def xgboost_file(release, name):
    return FIXTURES / f"xgboost-{release}" / name


def lightgbm_file(release, name):
    return FIXTURES / f"lightgbm-{release}" / name


def recorded(path):
    text = pd.read_csv(path.with_suffix(".csv"), dtype=str)
    # Python's float keeps the last digit, which the rows beside a threshold need.
    table = text.assign(**{name: text[name].map(float) for name in text if name != "town"})
    outputs = table.filter(regex=r"^out\d")
    return table.drop(columns=outputs.columns), outputs.to_numpy()


def assert_as_recorded(path, columns=slice(None), **options):
    model = reloaded(path, **options)
    rows, outputs = recorded(path)
    expected = outputs[:, columns]
    found = model.predict_proba(rows) if model.classes else model.predict(rows)[:, None]
    tolerance = 1e-12 if path.suffix == ".txt" else 1e-5
    np.testing.assert_allclose(found[:, -expected.shape[1] :], expected, tolerance)
    return model


def refused(path, message, **options):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(path, **options)


@pytest.mark.parametrize("release", XGBOOST)
def test_xgboost_forest_keeps_every_tree_its_labels_and_its_cover(release):
    path = xgboost_file(release, "forest.json")
    model = assert_as_recorded(path)
    assert model.classes == (("no", "yes") if release == "1.5" else (0, 1))
    saved = json.loads(path.read_text())["learner"]["gradient_booster"]["model"]["trees"]
    for tree, raw in zip(model.trees, saved, strict=True):
        nodes = zip(raw["sum_hessian"], raw["left_children"], strict=True)
        covers = [cover for cover, child in nodes if child < 0]
        assert sorted(leaf.weight for _, leaf in tree.leaves()) == sorted(covers)


def test_xgboost_1_3_keeps_no_column_names():
    names = {"feature_names": ["size", "debt", "member"]}
    assert assert_as_recorded(xgboost_file("1.3", "forest.json"), **names).classes == ("no", "yes")
    assert_as_recorded(xgboost_file("1.3", "marker.json"), **names)
    assert_as_recorded(xgboost_file("1.3", "sparse.json"), missing=0)


def test_xgboost_old_binary_format_is_named():
    refused(xgboost_file("1.3", "old_binary.model"), "old binary format.*save_model")


@pytest.mark.parametrize("release", XGBOOST)
def test_xgboost_missing_is_read_where_the_file_has_it(release):
    path = xgboost_file(release, "marker.json")
    assert_as_recorded(path, missing=-999)
    if release < "2":
        assert_as_recorded(path)
        refused(path, "records missing=-999", missing=-1)


@pytest.mark.parametrize("release", XGBOOST)
def test_xgboost_trained_on_a_sparse_matrix(release):
    path = xgboost_file(release, "sparse.json")
    rows, _ = recorded(path)
    complete = rows.dropna()
    refused(path, "sparse matrix.*--missing 0.*--missing nan")
    refused(path, "sparse matrix", data=complete)
    model = assert_as_recorded(path, missing=0)
    assert reloaded(path, data=csr_matrix(complete.to_numpy())) == model
    # Dense rows of 1 and NaN give the same trees.
    dense = reloaded(path, missing=math.nan)
    assert dense == reloaded(path, data=rows.replace(0, np.nan)) != model


@pytest.mark.parametrize("release", XGBOOST)
def test_xgboost_booster_that_stopped_early(release, cli):
    path = xgboost_file(release, "stopped.json")
    refused(path, "--rounds best or --rounds all")
    best = assert_as_recorded(path, slice(0, 3), rounds="best")
    assert len(best.trees) < len(assert_as_recorded(path, slice(3, 6), rounds="all").trees)
    assert cli("import", path, "--rounds", "best").out == treespec.dumps(best)


@pytest.mark.parametrize("name", ["categories.json", "categories.ubj"])
@pytest.mark.parametrize("release", XGBOOST[1:])
def test_xgboost_categories(release, name, cli):
    path = xgboost_file(release, name)
    model = assert_as_recorded(path, data=TRAINING)
    assert model.features["grade"].values == (1, 2, 3)
    assert model == reloaded(path.with_suffix(".json"), data=TRAINING)
    if release > "3.1":
        assert reloaded(path) == model
        refused(path, "Leave it out", category_codes=True)
        return
    refused(path, "--data.*--category-codes")
    refused(path, "whole training table", data=pd.read_csv(TRAINING).head(1))
    by_code = treespec.loads(cli("import", path, "--category-codes").out)
    rows, outputs = recorded(path)
    towns = {"Ayr": 0, "Bath": 1, "Cork": 2, "Derry": 3}
    codes = rows.assign(grade=rows.grade - 1, town=rows.town.map(towns))
    np.testing.assert_allclose(by_code.predict_proba(codes), outputs, 1e-5)


def test_xgboost_levels_keep_the_order_of_the_frame():
    rows = pd.read_csv(TRAINING)
    rows["grade"] = pd.Categorical.from_codes(rows.grade - 1, ["low", "mid", "high"])
    model = reloaded(xgboost_file("3.0", "categories.json"), data=rows)
    assert model.features["grade"].values == ("low", "mid", "high")


@pytest.mark.parametrize("release", XGBOOST[2:])
def test_xgboost_vector_leaves(release):
    assert_as_recorded(xgboost_file(release, "vector.json"))


@pytest.mark.parametrize("name", ["categories.txt", "zeros.txt"])
@pytest.mark.parametrize("release", LIGHTGBM)
def test_lightgbm(release, name):
    assert_as_recorded(lightgbm_file(release, name))


@pytest.mark.parametrize("release", LIGHTGBM[1:])
def test_lightgbm_random_forest(release):
    assert_as_recorded(lightgbm_file(release, "forest.txt"))


@pytest.mark.parametrize("release", LIGHTGBM)
def test_lightgbm_declared_categories_need_not_be_the_pandas_ones(release):
    path = lightgbm_file(release, "declared.txt")
    refused(path, "'grade', 'member' in doubt.*--data")
    for data in (TRAINING, pd.read_csv(TRAINING).astype({"grade": "category"})):
        assert assert_as_recorded(path, data=data).features["grade"].values == (1, 2, 3)


def test_lightgbm_without_its_last_line(tmp_path):
    def without_last_line(name):
        text = lightgbm_file("4.7", name).read_text()
        (tmp_path / name).write_text(text[: text.index("\npandas_categorical")])
        return tmp_path / name

    refused(without_last_line("categories.txt"), "cut short.*--category-codes")
    by_code = reloaded(without_last_line("categories.txt"), category_codes=True)
    assert set(by_code.features["town"].values) == {0, 1, 2, 3}
    assert reloaded(without_last_line("forest.txt")) == reloaded(lightgbm_file("4.7", "forest.txt"))


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (lightgbm_file("4.7", "forest.txt"), {"rounds": "all"}, "is for an XGBoost model"),
        (lightgbm_file("4.7", "zeros.txt"), {"missing": 0}, "is for an XGBoost model"),
        (lightgbm_file("4.7", "forest.txt"), {"category_codes": True}, "Leave it out"),
        (lightgbm_file("4.7", "categories.txt"), {"category_codes": True}, "Leave it out"),
        (xgboost_file("3.4", "forest.json"), {"category_codes": True}, "Leave it out"),
        (xgboost_file("3.4", "forest.json"), {"rounds": "best"}, "no best round"),
        (xgboost_file("3.4", "stopped.json"), {"rounds": 2}, '"best" or "all"'),
        (xgboost_file("3.4", "forest.json"), {"missing": "0"}, "must be a number"),
        ({"sky": {"blue": "a", "grey": "b"}}, {"category_codes": True}, "XGBoost or LightGBM"),
    ],
)
def test_options_that_do_not_apply(path, options, message):
    refused(path, message, **options)


def assert_same_or_refused(path, contents, tmp_path):
    whole, n_refused = treespec.import_model(path), 0
    for content in contents:
        (tmp_path / "damaged").write_bytes(content)
        try:
            assert treespec.import_model(tmp_path / "damaged") == whole, content[-200:]
        except treespec.TreespecError:
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize(
    "path",
    [
        lightgbm_file("3.3", "categories.txt"),
        lightgbm_file("4.7", "forest.txt"),
        xgboost_file("3.4", "categories.json"),
        xgboost_file("3.4", "categories.ubj"),
    ],
)
def test_a_file_that_is_cut_short_is_never_another_model(path, tmp_path):
    content = path.read_bytes()
    lengths = [*range(0, len(content), 23), *range(len(content) - 100, len(content))]
    assert_same_or_refused(path, (content[:length] for length in lengths), tmp_path)


@pytest.mark.parametrize("name", ["categories.txt", "forest.txt"])
def test_lightgbm_with_a_line_or_a_digit_lost(name, tmp_path):
    path = lightgbm_file("4.7", name)
    content = path.read_bytes()
    lines = content.splitlines(keepends=True)
    contents = [b"".join(lines[:i] + lines[i + 1 :]) for i in range(len(lines))]
    trees = range(content.index(b"Tree=0"), content.index(b"end of trees"), 7)
    contents += [content[:i] + content[i + 1 :] for i in trees]
    assert_same_or_refused(path, contents, tmp_path)


def with_one_entry_lost(node):
    """Copies of a JSON document, each without one key, or the first item of one list."""
    if isinstance(node, dict):
        for key, child in node.items():
            yield {other: value for other, value in node.items() if other != key}
            yield from ({**node, key: changed} for changed in with_one_entry_lost(child))
    elif isinstance(node, list) and node:
        yield node[1:]
        yield from ([changed, *node[1:]] for changed in with_one_entry_lost(node[0]))


@pytest.mark.parametrize(
    ("release", "name"),
    [("1.7", "marker"), ("3.0", "marker"), ("3.4", "categories"), ("3.0", "vector")],
)
def test_xgboost_with_a_part_of_its_trees_lost(release, name, tmp_path):
    path = xgboost_file(release, f"{name}.json")
    document = json.loads(path.read_text())

    def contents():
        for booster in with_one_entry_lost(document["learner"]["gradient_booster"]):
            learner = {**document["learner"], "gradient_booster": booster}
            yield json.dumps({**document, "learner": learner}).encode()

    assert_same_or_refused(path, contents(), tmp_path)
