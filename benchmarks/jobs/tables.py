"""Predicting from each kind of table, loading specs, and reading and writing decision tables."""

import csv
from functools import partial
from pathlib import Path

import treespec
from benchmarks.bench_decision_tables import written
from benchmarks.jobs import Job, inputs


def save_arff(table, path):
    attributes = "".join(
        f"@attribute {name} {'numeric' if column.dtype.kind in 'if' else 'string'}\n"
        for name, column in table.items()
    )
    rows = table.to_csv(index=False, header=False, na_rep="?")
    Path(path).write_text(f"@relation accounts\n{attributes}@data\n{rows}")


SAVERS = {
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "quoted.csv.gz": lambda table, path: table.to_csv(
        path,
        index=False,
        sep=";",
        decimal=",",
        quoting=csv.QUOTE_ALL,
        compression={"method": "gzip", "compresslevel": 1},
    ),
    "rows.parquet": lambda table, path: table.to_parquet(path),
    "rows.xlsx": lambda table, path: table.to_excel(path, index=False),
    "rows.arff": save_arff,
}


def predict(name, n_rows, flags=""):
    """The function reads the file too, since that is most of the job. It writes nothing."""
    model = inputs.tree(64)
    treespec.save(model, "tree.yaml")
    SAVERS[name](inputs.accounts(n_rows), name)
    return f"predict tree.yaml {name} {flags} -o out.csv", lambda: model.predict(name)


def load_edited(n_trees):
    """One comment sends a batch of the trees through the YAML parser."""
    inputs.accounts(10).to_csv("rows.csv", index=False)
    text = treespec.dumps(inputs.ensemble(n_trees)).removesuffix("\n") + "  # Checked.\n"
    Path("model.yaml").write_text(text)
    return "predict model.yaml rows.csv", lambda: treespec.loads(text).predict("rows.csv")


def import_written(n_rows):
    Path("table.csv").write_text(written(n_rows, filled=0.25, n_keys=3))
    return "import table.csv --target y", lambda: treespec.import_model("table.csv", target="y")


def import_learned(name, n_leaves):
    treespec.rules(inputs.tree(n_leaves)).save(name, "table")
    return f"import {name}", lambda: treespec.import_model(name)


def write_table(name, n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "tree.yaml")
    words = f"rules tree.yaml --format table -o {name}"
    return words, lambda: treespec.rules(model).save(name, "table")


JOBS = [
    Job("`predict`, CSV", "rows", 100, 20_000, partial(predict, "plain.csv")),
    Job(
        "`predict --proba --leaf`, quoted CSV in gzip with decimal commas",
        "rows",
        100,
        10_000,
        partial(predict, "quoted.csv.gz", flags="--proba --leaf"),
    ),
    Job("`predict`, Parquet", "rows", 100, 20_000, partial(predict, "rows.parquet")),
    Job("`predict`, Excel", "rows", 100, 600, partial(predict, "rows.xlsx")),
    Job("`predict`, ARFF", "rows", 100, 5000, partial(predict, "rows.arff")),
    Job("`predict` of 10 rows, with an edited spec", "trees", 5, 100, load_edited),
    Job("`import`, a tariff", "rows", 10, 200, import_written),
    Job("`import`, a tree's table in Excel", "rows", 16, 200, partial(import_learned, "t.xlsx")),
    Job("`rules --format table`, CSV", "leaves", 16, 200, partial(write_table, "t.csv")),
    Job("`rules --format table`, Excel", "leaves", 16, 200, partial(write_table, "t.xlsx")),
]
