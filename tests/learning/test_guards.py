"""Many-valued categories, repeated rows and groups."""

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import public
from tests.support.random_tables import mixed_table
from treespec.learning.folds import k_fold_split, shuffled, train_test_split
from treespec.learning.grower.chance import chance_fraction
from treespec.learning.grower.structures import ROWS, SUMS, WEIGHT
from treespec.learning.preparing import Roles, prepare
from treespec.learning.settings import Settings


def dataset(X, y, **roles):
    return prepare(X, Roles(y, **roles), Settings(), 1).data


def zip_codes(n_rows, n_values):
    return np.char.add("z", np.random.default_rng(9).integers(n_values, size=n_rows).astype(str))


def coarse_table(n_rows, sizes, is_noisy=True):
    """Columns with so few values that rows repeat by chance."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"c{i}": rng.integers(size, size=n_rows) for i, size in enumerate(sizes)})
    signal = X.sum(axis=1) + is_noisy * rng.normal(size=n_rows) * np.max(sizes) / 2
    return X, signal > signal.quantile(0.85)


@pytest.mark.parametrize("n_values", [40, 400])
@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (2, {}),
        (4, {}),
        (0, {}),
        (2, {"metric": "accuracy"}),
        (2, {"class_weight": {1: 8}}),
        (3, {"class_weight": {0: 0.05, 1: 5}}),
        (0, {"weights": np.random.default_rng(0).lognormal(size=1500)}),
        (2, {"prune": "none", "max_depth": 3}),
    ],
)
def test_a_noise_category_does_not_win(n_classes, settings, n_values):
    X, y = mixed_table(0, 1500, n_classes)
    model = treespec.fit(X.assign(zip=zip_codes(1500, n_values)), y, **settings)
    assert "zip" in model.features and "zip" not in model.tree.features
    assert "real" in model.tree.features


def test_a_real_effect_of_many_values_is_used_in_regression():
    rng = np.random.default_rng(0)
    shops, x = rng.integers(60, size=800), rng.normal(size=800)
    y = x + 2 * rng.normal(size=60)[shops] + rng.normal(size=800)
    model = treespec.fit({"x": x, "shop": shops}, y, categorical="shop")
    assert set(model.tree.features) == {"x", "shop"}


def test_a_category_with_many_values_wins_where_it_matters():
    X, _ = mixed_table(0, 1500)
    zips = zip_codes(1500, 150)
    y = np.char.endswith(zips, "3") | np.char.endswith(zips, "7")
    model = treespec.fit(X.assign(zip=zips), y ^ (np.random.default_rng(0).random(1500) < 0.05))
    assert list(model.tree.features) == ["zip"]
    lookup = treespec.fit({"zip": zips[:100]}, y[:100], prune="none", keep="zip")
    assert (lookup.predict({"zip": zips[:100]}) == y[:100]).all()


@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_copies_of_the_whole_table_do_not_swell_the_tree(n_classes):
    rows, once, thrice = np.tile(np.arange(500), 3), 0, 0
    for seed in range(5):  # One table's size moves by a factor of two with its folds alone.
        X, y = mixed_table(seed, 500, n_classes, gaps=False)
        once += treespec.fit(X, y).tree.n_leaves
        thrice += treespec.fit(X.iloc[rows], y.iloc[rows]).tree.n_leaves
    assert thrice <= 2 * once


@pytest.mark.parametrize("sizes", [None, [2, 3, 4, 5, 6], [2, 3, 4, 5, 6, 7]])
@pytest.mark.parametrize("is_random", [False, True])
def test_oversampling_costs_little_and_the_leaves_count_every_row(sizes, is_random):
    X, y = coarse_table(6000, sizes) if sizes else mixed_table(0, 6000, 0)
    y = y if sizes else y > y.quantile(0.9)
    rare = np.flatnonzero(y[:2000])
    extra = np.random.default_rng(0).choice(rare, 9 * len(rare)) if is_random else rare.repeat(9)
    rows = np.concatenate([np.arange(2000), extra])
    losses = []
    for seed in range(3):
        plain, oversampled = (
            treespec.fit(X.iloc[own], y.iloc[own], seed=seed) for own in (rows[:2000], rows)
        )
        before, after = (
            treespec.evaluate(model, X[2000:], y[2000:]).metrics["auc"]
            for model in (plain, oversampled)
        )
        losses.append(before - after)
    assert np.mean(losses) < 0.03
    counts = [leaf.counts for _, leaf in oversampled.tree.leaves()]
    assert np.sum(counts, axis=0).tolist() == np.bincount(y.iloc[rows]).tolist()
    assert treespec.check(oversampled).passed


@pytest.mark.parametrize("is_noisy", [False, True])
@pytest.mark.parametrize("sizes", [[30], [2, 2], [2, 3, 4, 5], [5, 6, 7]])
def test_chance_repeats_are_spread_over_the_folds(sizes, is_noisy):
    assert dataset(*coarse_table(3000, sizes, is_noisy)).n_cases > 0.97 * 3000


def test_public_tables_with_copies_and_with_chance_repeats():
    wine = treespec.fit(public("tables/winequality-red.csv"), target="quality")
    assert wine.tree.n_leaves < 20
    vote = pd.read_csv(public("uci/vote.csv"))
    X, y = vote.iloc[:, :-1], vote.iloc[:, -1]
    assert vote.duplicated().sum() > 90 and dataset(X, y).fold_groups is None


def test_a_group_for_each_row_says_that_repeats_are_no_copies():
    X, y = mixed_table(0, 200, gaps=False)
    X, y = pd.concat([X, X]), pd.concat([y, y])
    assert (dataset(X, y).n_groups, dataset(X, y, group=np.arange(400)).n_cases) == (200, 400)


def customers():
    """Ten rows for each customer, whose age and income tell who it is and nothing else."""
    rng = np.random.default_rng(0)
    who = np.arange(100).repeat(10)
    frame = pd.DataFrame(rng.normal(size=(100, 2))[who], columns=["age", "income"])
    frame["spent"], frame["y"] = rng.normal(size=1000), rng.integers(2, size=100)[who]
    return frame.assign(customer=np.char.add("c", who.astype(str)))


def test_a_group_cannot_be_learned_by_heart(cli, tmp_path):
    frame = customers()
    assert treespec.fit(frame, target="y", drop="customer").tree.n_leaves > 15
    model = treespec.fit(frame, target="y", group="customer")
    assert model.tree.n_leaves <= 3
    assert model.training["group"] == "customer" and "customer" not in model.features
    tuning = treespec.tune(frame, target="y", group="customer", test_size=0.3)
    assert max(tuning.results["accuracy"].max(), tuning.test.metrics["accuracy"]) < 0.75
    frame.to_csv(tmp_path / "rows.csv", index=False)
    result = cli("fit", tmp_path / "rows.csv", "--target", "y", "--group", "customer")
    assert treespec.loads(result.out) == model


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_noise_category_that_a_customer_keeps_does_not_win(n_classes):
    rng, who = np.random.default_rng(0), np.arange(600).repeat(6)
    income, habit = rng.normal(size=(2, 600))[:, who]
    frame = pd.DataFrame({"customer": who, "zip": zip_codes(600, 150)[who]})
    frame["income"] = income + rng.normal(size=len(who)) / 10
    score = income + 3 * habit + rng.normal(size=len(who)) / 2
    frame["y"] = pd.qcut(score, n_classes, labels=False) if n_classes else score
    model = treespec.fit(frame, target="y", group="customer")
    assert set(model.tree.features) == {"income"}
    again = treespec.fit(frame.sample(frac=1, random_state=0), target="y", group="customer")
    assert treespec.dumps(again) == treespec.dumps(model)


def test_groups_count_only_against_a_category_that_their_rows_share():
    frame = customers().assign(home=zip_codes(100, 5).repeat(10), shop=zip_codes(1000, 5))
    data = dataset(frame[["home", "shop", "spent", "customer", "y"]], "y", group="customer")
    assert data.design_effects == pytest.approx([10, 1, 1], abs=0.2)


def test_a_noise_category_gets_no_credit_where_the_class_is_very_rare():
    rng, credited = np.random.default_rng(0), 0
    y = np.arange(10_000) < 50
    for _ in range(150):
        sizes = np.bincount(values := rng.integers(2000, size=len(y)))
        groups = np.zeros((len(sizes), SUMS + 2), np.int64)
        groups[:, ROWS] = groups[:, WEIGHT] = sizes
        groups[:, SUMS] = np.bincount(values, y)
        groups[:, SUMS + 1] = sizes - groups[:, SUMS]
        credited += chance_fraction(groups[sizes > 0], groups.sum(axis=0), 1.0) < 1
    assert credited <= 2


def test_folds_keep_groups_whole_and_rows_without_one_apart():
    frame = customers()
    frame.loc[:49, "customer"] = None
    data = dataset(frame, "y", group="customer")
    rows, who = shuffled(data, 0), frame["customer"]
    splits = [k_fold_split(rows, 5, fold, data.fold_groups) for fold in range(5)]
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(1000))
    for train, test in [*splits, train_test_split(data, 0.2, 0)]:
        assert set(who[train].dropna()).isdisjoint(who[test])
        assert 0 < who[test].isna().sum() < 50


@pytest.mark.parametrize(
    ("n_classes", "settings"), [(2, {}), (0, {"weights": "w"}), (3, {"group": "g", "cost": {0: 3}})]
)
def test_row_order_and_threads_change_nothing(n_classes, settings):
    X, y = mixed_table(0, 900, n_classes)
    rng = np.random.default_rng(0)
    frame = X.assign(y=y, zip=zip_codes(900, 40), w=rng.random(900), g=rng.integers(200, size=900))
    frame = pd.concat([frame, *[frame[y <= y.quantile(0.2)]] * 4])
    first, second = (
        treespec.dumps(treespec.fit(rows, target="y", threads=threads, **settings))
        for rows, threads in ((frame, 1), (frame.sample(frac=1, random_state=0), 3))
    )
    assert first == second


def test_a_real_effect_spread_over_too_many_values_does_not_spoil_the_tree():
    areas = {"with": [], "without": []}
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(12_000, 2)).round(1), columns=["a", "b"])
        codes = rng.integers(1000, size=len(X))
        log_odds = -3.3 + 0.8 * X.a + 0.4 * X.b + 1.2 * rng.normal(size=1000)[codes]
        y = (rng.random(len(X)) < 1 / (1 + np.exp(-log_odds))).to_numpy()
        for name, table in (("with", X.assign(zip=pd.Categorical(codes))), ("without", X)):
            model = treespec.fit(table[:6000], y[:6000], keep=list(table))
            areas[name].append(treespec.evaluate(model, table[6000:], y[6000:]).metrics["auc"])
    assert np.mean(areas["with"]) > np.mean(areas["without"]) - 0.01
