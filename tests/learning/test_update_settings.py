"""``update`` keeps to what ``training`` records."""

import numpy as np
import pandas as pd
import pytest

import treespec
from treespec.errors import DataError

GRADES = list("ABCDEFG")


def loans(rate_of, n_rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.integers(0, 7, n_rows) for name in ("late", "cards")})
    return table.assign(y=np.where(rng.random(n_rows) < rate_of(table), "bad", "good"))


def by_late(table, last_safe=3):
    return np.where(table.late > last_safe, 0.3, 0.03)


def conditions(model):
    return {str(split.conditions[0].with_missing(False)) for _, split in model.tree.splits()}


@pytest.fixture(scope="module")
def old():
    model = treespec.fit(loans(by_late), target="y")
    assert conditions(model) == {"late <= 3"}
    assert {leaf.predict for _, leaf in model.tree.leaves()} == {"good"}
    return model


def test_a_split_for_probabilities_stays(old):
    assert conditions(treespec.update(old, loans(by_late, seed=1))) == {"late <= 3"}


def test_it_follows_rates_where_no_label_changes(old):
    table = loans(lambda rows: by_late(rows) * np.where(rows.cards > 2, 1.5, 0.2), seed=1)
    new = treespec.update(old, table)
    assert conditions(new) == {"late <= 3", "cards <= 2"}
    assert set(new.predict(table)) == {"good"}


def test_a_moved_threshold_is_whole(old):
    new = treespec.update(old, loans(lambda rows: by_late(rows, 1), seed=1))
    assert conditions(new) == {"late <= 1"} and new.tree.n_leaves == 2


def test_a_threshold_moves_along_an_ordered_category():
    def graded(table):
        return table.assign(late=[GRADES[code] for code in table.late])

    model = treespec.fit(graded(loans(by_late)), target="y", ordered={"late": GRADES})
    new = treespec.update(model, graded(loans(lambda rows: by_late(rows, 1), seed=1)))
    assert (conditions(model), conditions(new)) == ({"late <= D"}, {"late <= B"})


@pytest.mark.parametrize("metric", ["brier", "accuracy"])
def test_labels_go_by_cost(metric):
    model = treespec.fit(loans(by_late), target="y", cost={"bad": 10}, metric=metric)
    table = loans(lambda rows: by_late(rows, 1), seed=1)
    new = treespec.update(model, table)
    assert ((new.predict(table) == "bad") == (table.late > 1)).all()
    assert treespec.check(new).passed and new.training == model.training


def test_a_fraction_of_the_new_rows_stays_in_each_leaf():
    model = treespec.fit(loans(by_late, 600), target="y", min_samples_leaf=0.2)
    new = treespec.update(model, loans(lambda rows: 0.03 + 0.8 * (rows.late == 6), seed=1))
    assert conditions(new) == {"late <= 4"}
    assert min(leaf.n_rows for _, leaf in new.tree.leaves()) >= 600


def test_a_group_counts_as_one_case():
    def visits(seed):
        """Each customer's 30 rows share an outcome that no feature explains."""
        rng = np.random.default_rng(seed)
        customers = pd.DataFrame({"age": rng.permutation(60), "y": rng.choice(["a", "b"], 60)})
        rows = customers.rename_axis("customer").reset_index().loc[np.repeat(np.arange(60), 30)]
        return rows.assign(minutes=rng.random(len(rows)))

    model = treespec.fit(visits(0), target="y", group="customer", prune=0.3)
    model = treespec.loads(treespec.dumps(model).replace("prune: 0.3", "prune: 0.002"))
    assert treespec.update(model, visits(1)).tree.n_leaves == 1
    assert treespec.update(model, visits(1), group=np.arange(1800)).tree.n_leaves > 5
    with pytest.raises(DataError, match="no column 'customer'"):
        treespec.update(model, visits(1).drop(columns="customer"))


def test_an_older_spec_is_not_regrown_for_probabilities():
    """As the first release wrote it: pruned for accuracy, with thresholds between whole numbers."""
    table = loans(lambda rows: np.where(rows.late > 3, 0.9, 0.05 * rows.cards))
    model = treespec.loads(
        "treespec: 1\ntarget: y\nclasses: [bad, good]\n"
        "features:\n  late: {type: number}\n  cards: {type: number}\ntraining: {algorithm: cart}\n"
        "tree:\n  late <= 3.5 or missing: good\n  late > 3.5: bad\n"
    )
    assert treespec.fit(table, target="y").tree.n_leaves > 2
    new = treespec.update(model, table)
    assert conditions(new) == {"late <= 3.5"} and new.training == model.training
    assert treespec.dumps(new).startswith("treespec: 1")
