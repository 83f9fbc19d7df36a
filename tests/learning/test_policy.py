"""Fitting, tuning and updating with a policy."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import treespec
from tests.support.random_policies import assert_counts_are_true
from treespec.errors import ModelError, OptionError, SpecError

RISES = "probability of yes never falls as income rises"
MINORS = "when age < 18, predict no"


def applicants(n_rows=600, seed=0, youngest=10):
    """Approval rises with income but for a dip, falls with debt, and favours men."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.integers(0, 10, n_rows),
            "debt": rng.integers(0, 5, n_rows),
            "age": rng.integers(youngest, 70, n_rows),
            "sex": rng.choice(["f", "m"], n_rows),
        }
    )
    score = table.income - table.debt - 6 * table.income.isin([6, 7]) + 3 * (table.sex == "m")
    return table.assign(y=np.where(score + rng.normal(0, 1, n_rows) > 2, "yes", "no"))


def fit(table, policy, **options):
    return treespec.fit(table, target="y", policy=policy, **{"prune": 0.004} | options)


def leaves(model):
    return [leaf for _, leaf in model.tree.leaves()]


def accuracy(model, table):
    return np.mean(model.predict(table) == table["y"])


def test_a_monotone_tree_mostly_has_the_rates_of_its_own_rows():
    table = applicants()
    assert not treespec.check(fit(table, None), [RISES]).passed
    model = fit(table, [RISES])
    assert treespec.check(model).passed and model.training["policy"] == [RISES]
    overridden = [leaf for leaf in leaves(model) if leaf.proba]
    assert len(overridden) < model.tree.n_leaves / 4 and all(
        RISES in leaf.note for leaf in overridden
    )
    assert set(model.tree.features) >= {"income", "debt", "sex"}
    assert_counts_are_true(model, table)


def test_a_policy_that_never_binds_changes_no_split():
    table, sized = applicants(), {"prune": "none", "max_leaves": 9}
    free, kept = fit(table, None, **sized), fit(table, ["probability of yes is at most 1"], **sized)
    assert kept.tree == free.tree


def test_a_forbidden_best_threshold_gives_way_to_another():
    x = np.repeat(np.arange(3), 100)
    rates = np.array([0.5, 0.0, 0.45])[x]
    table = pd.DataFrame(
        {"income": x, "y": np.where(np.arange(300) % 100 < 100 * rates, "yes", "no")}
    )
    assert str(fit(table, None, max_leaves=2).tree.condition(1)).startswith("income <= 0")
    assert str(fit(table, [RISES]).tree.condition(1)).startswith("income <= 1")


def test_never_uses_is_the_tree_without_that_column():
    table = applicants()
    for algorithm in ("cart", "c4.5"):
        model = fit(table, ["never uses sex"], algorithm=algorithm)
        assert model.tree == fit(table, None, algorithm=algorithm, drop="sex").tree
        assert "sex" in model.features


def test_a_feature_is_used_where_the_policy_allows():
    model = fit(applicants(), ["when age >= 60, never uses sex"])
    assert treespec.check(model).passed
    assert not treespec.check(model, ["never uses sex"]).passed


def test_one_condition_stands_at_the_top_even_if_no_row_meets_it():
    model = fit(applicants(youngest=21), [MINORS])
    assert str(model.tree.condition(1)) == "age < 18"
    assert model.tree.leaf(1)[:2] == ("no", (0, 0)) and MINORS in model.tree.leaf(1).note


def test_a_statement_overrides_only_its_own_rows(caplog):
    table = applicants()
    model = fit(table, ["when age < 30 and debt <= 1, predict no"])
    free = table[(table.age >= 30) | (table.debt > 1)]
    assert accuracy(model, free) > accuracy(fit(table, None), free) - 0.03
    assert "The policy overrides what the rows say" in caplog.text
    assert_counts_are_true(model, table)


def test_a_bound_on_a_probability_leaves_the_counts_true():
    table = applicants()
    model = fit(table, ["when debt >= 3, probability of yes is at most 20%"])
    capped = [leaf for leaf in leaves(model) if leaf.proba]
    assert capped and all(leaf.proba == (0.8, 0.2) and leaf.predict == "no" for leaf in capped)
    rates = table["y"].eq("yes").groupby(model.apply(table)).mean()
    assert np.allclose(
        sorted(treespec.segments(model, positive="yes").to_frame()["rate"]), sorted(rates)
    )


def test_a_capped_number_has_its_mean_beside_it():
    table = applicants().assign(y=lambda rows: rows.income * 10.5)
    model = fit(table, ["predict at most 50", "y never falls as income rises"], task="regression")
    assert np.allclose(model.predict(table), table["y"].clip(upper=50))
    assert leaves(model)[-1].mean == pytest.approx(table["y"][table["y"] > 50].mean())


@pytest.mark.parametrize("bound", ["at least 1e200", "at most -1e308"])
def test_a_number_too_large_to_square_is_refused(bound):
    table = applicants(60).assign(y=lambda rows: rows.income * 10.5)
    with pytest.raises(OptionError, match="too far from the target's values"):
        fit(table, [f"when age > 30, predict {bound}"])
    assert treespec.check(fit(table, ["predict at most 1e308"])).passed


def test_cost_picks_the_labels_that_the_policy_leaves_free():
    table = applicants()
    plain, costly = (fit(table, [RISES, MINORS], cost=cost) for cost in (None, {"yes": 9}))
    assert treespec.check(costly).passed
    assert (costly.predict(table) == "yes").sum() > (plain.predict(table) == "yes").sum()


@pytest.mark.parametrize(
    ("clashing", "row"),
    [
        ([MINORS, "when income > 5, predict yes"], "age = 17, income = 6"),
        (
            [
                "when income < 2, predict yes",
                "when income > 5 and debt > 3, predict no",
                "yes never falls as income rises",
            ],
            "debt = 4",
        ),
        (
            [
                "never uses sex",
                "when sex is f, predict no",
                "when age > 60 and sex is m, predict yes",
            ],
            "age = 61",
        ),
        (
            [
                "probability of yes is at least 60%",
                "when debt > 3, probability of no is at least 50%",
            ],
            "debt = 4",
        ),
    ],
)
def test_contradictions_are_refused_with_a_row(clashing, row):
    with pytest.raises(OptionError, match="contradicts itself") as refusal:
        fit(applicants(60), ["probability of yes never rises as debt rises", *clashing])
    problem, *named = str(refusal.value).split("\n  ")
    assert row in problem and sorted(named) == sorted(clashing)


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ([RISES], {"algorithm": "c4.5"}, "C4.5 can keep only"),
        ([MINORS], {"drop": "age"}, "depends on 'age', which is not among the columns"),
        (["never uses income, debt, age or sex"], {}, "leaves no column"),
        ([MINORS, "when age > 60, predict yes"], {"max_leaves": 1}, "max_leaves is 1, but"),
        (3, {}, "must be a list of statements"),
    ],
)
def test_what_cannot_be_kept_is_refused(policy, options, message):
    with pytest.raises(OptionError, match=message):
        fit(applicants(60), policy, **options)


def test_tune_scores_each_size_as_fit_would_and_skips_those_without_room():
    table, policy = applicants(300), [RISES, MINORS, "when age > 65, predict yes"]
    tuning = treespec.tune(
        table, target="y", policy=policy, grid={"max_leaves": [1, 3, 9]}, folds=3
    )
    assert sorted(tuning.results["max_leaves"]) == [3, 9] and tuning.plot()
    alone = treespec.tune(table, target="y", policy=policy, grid={"max_leaves": [3]}, folds=3)
    assert alone.results["brier"][0] == tuning.results.set_index("max_leaves")["brier"][3]
    assert len(treespec.check(tuning.model).verdicts) == 3 and treespec.check(tuning.model).passed


def test_the_estimators_take_a_policy():
    table = applicants(200)
    X = table.drop(columns="y")
    classifier = clone(treespec.TreeClassifier(policy=[MINORS], prune=0.01)).fit(X, table["y"])
    assert set(classifier.predict(X.assign(age=12))) == {"no"}
    regressor = treespec.TreeRegressor(policy=["predict at least 3"], prune=0.01)
    assert regressor.fit(X, table["income"]).predict(X).min() == 3


def test_the_commands_keep_and_check_a_stored_policy(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = applicants(200)
    table.to_csv("rows.csv", index=False)
    (tmp_path / "policy.txt").write_text("# Nobody.\npredict no\n")

    def run(words):
        return cli(*words.split())

    said = run("fit rows.csv --target y --policy policy.txt --prune 0.02 -o tree.yaml").err
    # The folds obey the policy too, and so get just the rows that say no.
    assert f"Accuracy by 10-fold cross-validation: {100 * table['y'].eq('no').mean():.1f}%" in said
    assert "proven to keep" in said and "proven: predict no" in run("check tree.yaml").out
    spec = tmp_path / "tree.yaml"
    spec.write_text(spec.read_text().replace("predict: 'no'", "predict: 'yes'", 1))
    assert run("check tree.yaml --ignore label").code == 1
    (tmp_path / "policy.txt").write_text(MINORS)
    assert run("update tree.yaml rows.csv --policy policy.txt -o tree.yaml").code == 0
    updated = treespec.load(spec)
    assert updated.training["policy"] == [MINORS] and updated.note is None
    assert treespec.check(updated).passed and "yes" in updated.predict(table)


def test_update_adds_a_statement_with_one_split():
    table = applicants(youngest=21)
    old = fit(table, None)
    new = treespec.update(old, table, policy=[MINORS])
    assert new.tree.n_leaves == old.tree.n_leaves + 1
    assert (new.predict(table) == old.predict(table)).all()


def test_update_does_not_trade_the_policy_for_a_better_fit():
    table = applicants(900)
    old = fit(table[:850], [RISES])
    assert treespec.update(old, table).tree.stops == old.tree.stops


def test_update_follows_a_change_within_the_policy():
    old = fit(applicants(), [RISES], prune=0.015)
    table = applicants(seed=1)
    table.loc[table.age > 50, "y"] = "no"
    new = treespec.update(old, table)
    assert treespec.check(new).passed and (new.predict(table[table.age > 50]) == "no").mean() > 0.9


def test_update_takes_a_feature_out():
    table = applicants()
    for policy in (
        ["never uses sex"],
        ["never uses sex", RISES],
        ["when age > 30, never uses sex"],
    ):
        new = treespec.update(fit(table, None, prune=0.015), table, policy=policy)
        assert treespec.check(new).passed
        assert accuracy(new, table) > accuracy(fit(table, policy, prune=0.015), table) - 0.05


def test_update_refuses_a_policy_that_a_noted_label_breaks():
    spec = (
        "treespec: 1\ntarget: y\nclasses: ['no', 'yes']\nfeatures:\n  age: {type: number}\n"
        "tree:\n  age < 30: {predict: 'yes', note: A pilot.}\n  else: 'no'\n"
    )
    model, table = treespec.loads(spec), applicants(100).assign(y="no")
    with pytest.raises(ModelError, match="its note keeps it as it is"):
        treespec.update(model, table, policy=[MINORS])
    kept = treespec.update(model, table, policy=["yes never rises as age rises"])
    assert kept.tree.leaf(1).predict == "yes" and kept.tree.leaf(1).note == "A pilot."


def test_a_leaf_with_no_rows_names_the_statement_that_set_its_label():
    statement, table = "when age < 18 and debt > 0, predict no", applicants(youngest=21)
    model = fit(table[table.debt > 0], [statement])
    empty = [leaf for leaf in leaves(model) if not leaf.n_rows]
    assert empty and all(leaf.predict == "no" and statement in leaf.note for leaf in empty)


def test_fit_says_when_never_uses_names_no_column(caplog):
    fit(applicants(60), ["never uses sex"], drop="sex")
    assert "no such column" not in caplog.text
    fit(applicants(60), ["never uses gender"])
    assert "The policy names 'gender', but the table has no such column" in caplog.text


def test_a_monotone_category_is_told_of_the_ordered_option():
    with pytest.raises(SpecError, match="--ordered"):
        fit(applicants(60), ["yes never falls as sex rises"])


def test_simplify_does_not_break_a_stored_policy():
    table = applicants()
    table.loc[table.index % 4 > 0, "y"] = "no"  # So every leaf has one label.
    model = fit(table, ["when debt >= 4, probability of yes is at most 1%"], max_leaves=5)
    assert treespec.check(treespec.simplify(model)).verdicts[0].holds
    with pytest.raises(OptionError, match=r"would break the spec's policy.*--keep-probabilities"):
        treespec.simplify(model, keep_probabilities=False)


def test_import_refuses_names_that_would_change_a_stored_policy(tmp_path):
    path, policy = (
        tmp_path / "table.csv",
        [MINORS, "y never falls as income rises", "never uses zip"],
    )
    treespec.rules(fit(applicants(), policy, max_leaves=5)).save(path, "table")
    names = list(treespec.import_model(path).features)

    def renaming(old, new):
        return {"feature_names": [new if name == old else name for name in names]}

    for options in (renaming("age", "years"), renaming("debt", "zip"), {"class_names": ["n", "y"]}):
        with pytest.raises(OptionError, match="the new names would change"):
            treespec.import_model(path, **options)
    model = treespec.import_model(path, **renaming("debt", "loans"))
    assert model.training["policy"] == policy
    assert all(verdict.holds for verdict in treespec.check(model).verdicts)
