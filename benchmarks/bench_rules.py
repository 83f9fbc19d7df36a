"""How short rules are, and how soon they come."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, export_text

import treespec
from benchmarks.timing import PUBLIC_DATA, duration, print_table, race, ratio
from treespec.model.floats import shortest_threshold

SPEC = Path(__file__).parents[1] / "examples" / "approval.yaml"
# Every public table with two or more columns of categories and 250 rows or more.
TABLES = {
    "tables/titanic-train.csv": ("Survived", ["PassengerId", "Name", "Ticket", "Cabin"], {}),
    "tables/Telco-Customer-Churn.csv": ("Churn", ["customerID"], {"na_values": " "}),
    "tables/bank.csv": ("y", [], {"sep": ";"}),
    "tables/adult.data": (None, [], {"header": None, "skipinitialspace": True}),
    **{
        f"uci/{name}.csv": (None, [], {})
        for name in (
            "breast-cancer",
            "car",
            "credit-g",
            "hypothyroid",
            "mushroom",
            "soybean",
            "vote",
        )
    },
}


def noisy_tree(leaves):
    """A scikit-learn tree with that many leaves, and the same as a model."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(8 * leaves, 12)).round(3)).add_prefix("feature_")
    signal = rows.iloc[:, :4].sum(axis=1) + random.normal(scale=2, size=len(rows))
    fitted = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    fitted.fit(rows, np.where(signal > 0, "yes", "no"))
    return fitted, treespec.import_model(fitted)


def conditions_in(path):
    """Conditions in the raw paths, the default list and the compact list of a depth-6 tree."""
    target, dropped, options = TABLES[path]
    frame = pd.read_csv(PUBLIC_DATA / path, **options).rename(columns=str).drop(columns=dropped)
    labels = frame.pop(target or frame.columns[-1])
    categories = list(frame.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    pipeline = make_pipeline(
        make_column_transformer((encoder, categories), remainder="passthrough"),
        DecisionTreeClassifier(max_depth=6, random_state=0),
    ).fit(frame, labels)
    nodes = pipeline[-1].tree_
    raw = int((nodes.compute_node_depths() - 1)[nodes.children_left < 0].sum())
    model = treespec.import_model(pipeline)
    return raw, *(sum(len(r.region) for r in treespec.rules(model, c)) for c in (False, True))


def lengths():
    counts = {Path(path).stem: conditions_in(path) for path in TABLES}
    counts["all"] = np.sum(list(counts.values()), axis=0)
    for name, (raw, default, compact) in counts.items():
        yield name, raw, f"{default} ({default / raw:.2f})", f"{compact} ({compact / raw:.2f})"


def speeds(leaves):
    fitted, model = noisy_tree(leaves)

    def afresh(job):
        """A command meets each threshold for the first time, so no round may remember them."""
        return lambda: (shortest_threshold.cache_clear(), job())

    jobs = {
        "export_text": lambda: export_text(fitted, max_depth=500),
        "show": afresh(lambda: treespec.show(model)),
        "rules": afresh(lambda: str(treespec.rules(model))),
    }
    theirs, *ours = race(jobs, rounds=15).values()
    (compact,) = race({"": lambda: str(treespec.rules(model, compact=True))}, rounds=3).values()
    compared = [f"{duration(own)} ({ratio(theirs, own)})" for own in ours]
    return f"{leaves:,}", duration(theirs), *compared, duration(compact)


def forest_speeds():
    """Each listing of a forest, beside export_text on each of its trees."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 20))
    labels = rows[:, :4].sum(axis=1) + random.normal(scale=2, size=len(rows)) > 0
    forest = RandomForestClassifier(25, random_state=0).fit(rows, labels)
    model = treespec.import_model(forest)
    jobs = {
        "export_text": lambda: [export_text(tree, max_depth=500) for tree in forest.estimators_],
        "show": lambda: treespec.show(model),
    }
    for name in ("text", "markdown", "csv", "json"):
        jobs[f"rules, {name}"] = lambda name=name: treespec.rules(model).format(name)
    best = race(jobs, rounds=3)
    for name, seconds in best.items():
        yield name, duration(seconds), ratio(best["export_text"], seconds)


def start_up():
    def running(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    jobs = {
        "ours": running("-m", "treespec", "rules", SPEC),
        "theirs": running("-c", "import sklearn.tree"),
    }
    ours, theirs = race(jobs).values()
    yield duration(ours), duration(theirs), f"{ours / theirs:.2f}x"


def main():
    print_table(
        "Start-up",
        ["treespec rules", "import sklearn.tree", "ratio"],
        start_up(),
    )
    if PUBLIC_DATA.is_dir():
        print_table(
            "Conditions for depth-6 one-hot trees",
            ["table", "raw paths", "rules", "rules --compact"],
            lengths(),
        )
    print_table(
        "Time to list a tree",
        ["leaves", "scikit-learn export_text", "show", "rules", "rules --compact"],
        map(speeds, (5, 50, 500, 5000)),
    )
    print_table("Time to list a forest of 25 trees", ["job", "time", "as fast"], forest_speeds())
