from xml.etree import ElementTree

import joblib
import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import library
from tests.support.random_tables import mixed_table
from treespec.learning.folds import k_fold_split, shuffled, train_test_split
from treespec.learning.preparing import Roles, prepare
from treespec.learning.settings import Settings

GRID = {"max_depth": [1, 3, None], "min_samples_split": [2, 40]}


def dataset(X, y):
    return prepare(X, Roles(y), Settings(), 1).data


@pytest.mark.parametrize(
    ("n_classes", "more"),
    [
        (3, {"criterion": ["gini", "entropy"], "max_leaves": [5, None]}),
        (3, {"algorithm": ["id3", "c4.5"], "prune": ["auto"], "min_samples_leaf": [1, 5]}),
        (0, {"min_gain": [0, 0.2]}),
    ],
)
def test_scores_equal_those_of_fitting_every_combination_afresh(n_classes, more):
    X, y = mixed_table(4, 240, n_classes)
    tuning = treespec.tune(
        X, y, grid=GRID | more, folds=3, metric="accuracy" if n_classes else None
    )
    data = dataset(X, y)
    rows = shuffled(data, 0)
    for choice, verdict in tuning.ranked:
        losses = []
        for fold in range(3):
            train, test = k_fold_split(rows, 3, fold, data.fold_groups)
            model = treespec.fit(X.iloc[train], y.iloc[train], **{"prune": "none"} | choice)
            errors = model.predict(X.iloc[test]) - y.iloc[test]
            losses += list(errors != 0 if n_classes else errors**2)
        assert verdict.loss == pytest.approx(np.mean(losses)), choice
    assert tuning.model == treespec.fit(X, y, **{"prune": "none"} | tuning.best)
    assert tuning.results[tuning.metric].iloc[0] == pytest.approx(
        tuning.results[tuning.metric].agg("max" if n_classes else "min")
    )


def test_rows_set_aside_guide_nothing():
    X, y = mixed_table(4, 500, 2)
    training, test = train_test_split(dataset(X, y), 0.2, 0)
    assert y.iloc[test].value_counts().tolist() == [50, 50]
    grid = GRID | {"bins": [4, None]}
    with_test = treespec.tune(X, y, grid=grid, test_size=0.2)
    without = treespec.tune(X.iloc[training], y.iloc[training], grid=grid)
    assert with_test.model == without.model
    pd.testing.assert_frame_equal(with_test.results, without.results)
    accuracy = np.mean(with_test.model.predict(X.iloc[test]) == y.iloc[test])
    assert with_test.test.metrics["accuracy"] == accuracy


def test_values_may_be_numpys_a_percentage_or_repeated():
    X, y = mixed_table(4, 100)
    plain = treespec.tune(X, y, grid={"max_depth": [1, 2]}, folds=3, test_size=0.2)
    grid = {"max_depth": np.array([1, 2, 2])}
    other = treespec.tune(X, y, grid=grid, folds=np.int64(3), test_size="20%")
    assert str(other) == str(plain)


def test_the_printed_columns_line_up_under_long_values():
    printed = str(treespec.tune(*mixed_table(4, 100), grid={"prune": [0, 0.0012345, "none"]}))
    table = printed.split("\n\n")[1].splitlines()
    assert len(table) == 4 and len(set(map(len, table))) == 1


def test_folds_are_stratified_and_follow_the_seed():
    X, y = mixed_table(4, 300, 3)
    data = dataset(X, y)
    held_out = [k_fold_split(shuffled(data, 0), 5, fold)[1] for fold in range(5)]
    assert sorted(np.concatenate(held_out)) == list(range(300))
    assert all(np.bincount(y[rows]).tolist() == [20, 20, 20] for rows in held_out)
    assert set(k_fold_split(shuffled(data, 1), 5, 0)[1]) != set(held_out[0])


def test_on_a_local_dask_cluster():
    distributed = library("distributed")
    X, y = mixed_table(4, 200, 2)
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        remote = treespec.tune(X, y, grid=GRID)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    pd.testing.assert_frame_equal(remote.results, treespec.tune(X, y, grid=GRID).results)


def test_the_command_writes_spec_table_and_plots(cli, tmp_path):
    X, y = mixed_table(4, 300, 2)
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    result = cli(
        *("tune", tmp_path / "rows.csv", "--target", "y", "--max-depth", "1..3,none"),
        *("--criterion", "gini,entropy", "--min-samples-leaf", 5, "--test-size", "25%"),
        *("-o", tmp_path / "best.yaml"),
    )
    assert result.code == 0
    assert "best of 8 combinations" in result.out
    assert "On the rows set aside" in result.out
    assert treespec.load(tmp_path / "best.yaml").training["min_samples_leaf"] == 5
    assert len(pd.read_csv(tmp_path / "best-tuning.csv")) == 8
    assert len(ElementTree.parse(tmp_path / "best-tuning.svg").findall(".//{*}circle")) == 6


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"grid": {"max_dept": [1]}}, "Did you mean 'max_depth'"),
        ({"grid": {"max_depth": []}}, "0 combinations"),
        ({"grid": {"max_depth": [1]}, "max_depth": 2}, "both fixed and in the grid"),
        ({"grid": {"min_samples_split": range(2, 10**12)}}, "combinations"),
        ({"grid": [{"max_depth": [1]}]}, "must be a dict"),
        ({"test_size": 20}, "fraction of the rows"),
        ({"test_size": 0.001}, "of 50 rows sets none aside"),
        ({"folds": 1}, "from 2 up"),
        ({"folds": 500}, "too few"),
    ],
)
def test_bad_options(keywords, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.tune(*mixed_table(0, 50), **keywords)
