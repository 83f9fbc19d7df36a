"""How the times of ``diff``, ``check`` and ``simplify`` grow, and how little ``update`` changes
beside a fresh ``fit``."""

import logging
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import treespec
from benchmarks.timing import PUBLIC_DATA, duration, print_table, race, ratio
from treespec.model import ClassLeaf, Feature, Interval, Membership, Model, Tree
from treespec.model.floats import INF, above
from treespec.model.overlay import overlay
from treespec.model.traversal import branches_of
from treespec.prediction.metrics import headline
from treespec.tables.binding import read_truth
from treespec.tables.sources import as_table

TABLES = {
    "tables/high_diamond_ranked_10min.csv": "blueWins",
    "tables/Telco-Customer-Churn.csv": "Churn",
    "tables/titanic-train.csv": "Survived",
    "tables/bank.csv": "y",
    "tables/winequality-red.csv": "quality",
    "uci/credit-g.csv": None,
    "uci/diabetes.csv": None,
    "uci/hypothyroid.csv": None,
    "uci/car.csv": None,
}
# Accuracy on a small table is noisy, so it is split more often.
ROWS_OVER_ALL_SPLITS = 50_000


def noisy_table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(n_rows, n_columns)).round(3)
    signal = np.sin(2 * cells[:, 0]) + cells[:, 1] * cells[:, 2] + cells[:, 3:].mean(axis=1)
    frame = pd.DataFrame(cells).add_prefix("x")
    return frame.assign(y=signal + rng.normal(0, 0.7, n_rows) > 0)


def diff_times():
    frame = noisy_table(210_000, 8)
    for n_leaves in (500, 5000, 20_000):
        grow = partial(treespec.fit, target="y", max_leaves=n_leaves, prune="none")
        old = grow(frame[:200_000])
        others = {"itself": old, "refitted with 5% more rows": grow(frame)}
        for name, new in others.items():
            overlaps = sum(1 for _ in overlay(branches_of(old.tree), branches_of(new.tree)))
            job = {"diff": lambda old=old, new=new: str(treespec.diff(old, new))}
            seconds = race(job, rounds=3, budget=3)["diff"]
            pairs = old.tree.n_leaves * new.tree.n_leaves
            sizes = [f"{count:,}" for count in (n_leaves, pairs, overlaps)]
            yield name, *sizes, duration(seconds), duration(seconds / overlaps)


def wide_split(kind, n_branches, period):
    """One split, in which every ``period``-th branch predicts b."""
    if kind == "category":
        feature = Feature("x", kind, tuple(f"v{code}" for code in range(n_branches)))
        conditions = [Membership(feature, 1 << code) for code in range(n_branches)]
    else:
        feature, cuts = Feature("x"), [float(cut) for cut in range(n_branches - 1)]
        spans = zip([-INF, *map(above, cuts)], [*cuts, INF], strict=True)
        conditions = [Interval(feature, first, last) for first, last in spans]
    leaves = [ClassLeaf("ab"[code % period == 0]) for code in range(n_branches)]
    root = list(zip(conditions, leaves, strict=True))
    return Model(Tree.build(root, lambda node: node), [feature], "ab")


def wide_split_times():
    for kind in ("category", "number"):
        jobs = {
            n: partial(printed, treespec.diff, wide_split(kind, n, 2), wide_split(kind, n, 3))
            for n in (1000, 10_000)
        }
        seconds = race(jobs, rounds=3, budget=3)
        yield kind, *map(duration, seconds.values()), ratio(seconds[10_000], seconds[1000])


def printed(command, *arguments):
    return str(command(*arguments))


def forest_times():
    """Each job on ten full-depth trees, beside the time that it takes to read their spec."""
    frame = noisy_table(54_000, 20)
    columns, target = frame.drop(columns="y"), frame["y"]
    forest, retrained = (
        treespec.import_model(RandomForestClassifier(10, random_state=seed).fit(columns, target))
        for seed in (0, 1)
    )
    text = treespec.dumps(forest)
    jobs = {
        "loads": partial(treespec.loads, text),
        "diff against a copy": partial(printed, treespec.diff, forest, treespec.loads(text)),
        "diff against a retrained forest": partial(printed, treespec.diff, forest, retrained),
        "check": partial(printed, treespec.check, forest),
        "check with a policy": partial(printed, treespec.check, forest, ["never uses x3"]),
        "simplify": partial(treespec.simplify, forest),
    }
    # The budget leaves room for a second round after a first that compiles.
    seconds = race(jobs, rounds=3, budget=30)
    for name, taken in seconds.items():
        yield name, duration(taken), ratio(taken, seconds["loads"])


def changed_conditions(old, new):
    """The conditions that one tree has and the other lacks, wherever in the tree they stand."""
    one, other = (
        Counter(str(c) for _, split in model.tree.splits() for c in split.conditions)
        for model in (old, new)
    )
    return (one - other).total() + (other - one).total()


def accuracy(model, table):
    return 100 * headline(model, table, read_truth(model, table))[1]


def public_table(name, target):
    frame = pd.read_csv(PUBLIC_DATA / name, sep=None, engine="python", na_values=[" "])
    # On a few rows, the Titanic's tickets pass for numbers with typing errors.
    frame = frame.drop(columns="Ticket", errors="ignore")
    return frame, target or frame.columns[-1]


def retrainings(frame, target, growth, n_splits):
    """For each split: conditions changed by update and by fit, and each one's held-out accuracy."""
    for seed in range(n_splits):
        rows = frame.sample(frac=1, random_state=seed)
        known, held_out = rows[len(rows) // 4 :], as_table(rows[: len(rows) // 4])
        old = treespec.fit(known[: round(len(known) / growth)], target=target)
        models = treespec.update(old, known), treespec.fit(known, target=target)
        yield [changed_conditions(old, m) for m in models] + [accuracy(m, held_out) for m in models]


def stability(growth, thinning=1):
    for name, target in TABLES.items():
        frame, target = public_table(name, target)
        n_splits = max(10, ROWS_OVER_ALL_SPLITS // len(frame)) // thinning
        results = np.array(list(retrainings(frame, target, growth, n_splits)))
        differences = results[:, 2] - results[:, 3]
        difference = (
            f"{differences.mean():+.2f} ± {differences.std(ddof=1) / np.sqrt(len(differences)):.2f}"
        )
        means = [f"{mean:.1f}" for mean in results.mean(axis=0)]
        yield name.partition("/")[2], len(results), *means, difference


def flipped_segments():
    segments = [
        (
            "tables/Telco-Customer-Churn.csv",
            "Churn",
            "PaymentMethod == 'Mailed check' and tenure > 24",
        ),
        ("tables/bank.csv", "y", "job == 'technician' and age < 40"),
        ("uci/car.csv", None, "buying == 'low' and persons == '2'"),
    ]
    for name, target, segment in segments:
        frame, target = public_table(name, target)
        old, inside = treespec.fit(frame, target=target), frame.eval(segment).to_numpy()
        first, second = frame[target].value_counts().index[:2]
        frame.loc[inside, target] = frame[target].replace({first: second, second: first})
        for method, new in (
            ("update", treespec.update(old, frame)),
            ("fit", treespec.fit(frame, target=target)),
        ):
            moved = new.predict(frame) != old.predict(frame)
            fractions = [f"{moved[rows].mean():.1%}" for rows in (inside, ~inside)]
            yield segment, method, *fractions, changed_conditions(old, new)


def main():
    logging.getLogger("treespec").setLevel(logging.ERROR)
    header = ["against", "leaves", "all pairs", "overlapping", "diff and report", "per overlap"]
    print_table("Diff of a tree", header, diff_times())
    header = ["feature", "1,000 branches", "10,000 branches", "growth"]
    print_table("Diff of one wide split", header, wide_split_times())
    print_table("Reviewing a forest", ["job", "time", "against loads"], forest_times())
    if not PUBLIC_DATA.exists():
        print("The public tables are not beside the checkout, so update is not measured.")
        return
    header = ["table", "splits", "conditions changed: update", "fit"]
    header += ["held-out accuracy: update", "fit", "difference ± standard error"]
    print_table("Retraining with 5% more rows", header, stability(1.05))
    print_table("Retraining with 8 times the rows", header, stability(8, thinning=3))
    header = ["segment", "by", "its rows changed", "other rows changed", "conditions changed"]
    print_table("Retraining after one segment's labels flip", header, flipped_segments())


if __name__ == "__main__":
    main()
