"""Fitting, tuning and distilling."""

import treespec
from benchmarks.jobs import Job, inputs


def written(n_rows):
    table = inputs.accounts(n_rows)
    table.to_csv("rows.csv", index=False)
    return table


def fit(flags="", target="bad", **keywords):
    def prepare(n_rows):
        table = written(n_rows)
        words = f"fit rows.csv --target {target} {flags} -o tree.yaml"
        return words, lambda: treespec.fit(table, target=target, **keywords)

    return prepare


def grouped(n_rows):
    table = inputs.accounts(n_rows).assign(customer=lambda rows: rows.index // 4)
    table.to_csv("rows.csv", index=False)
    words = "fit rows.csv --target bad --group customer --metric auc -o tree.yaml"
    return words, lambda: treespec.fit(table, target="bad", group="customer", metric="auc")


def gains(n_rows):
    table = written(n_rows)

    def function():
        return treespec.explain_fit(treespec.fit(table, target="bad"), table)

    return "fit rows.csv --target bad --explain -o tree.yaml", function


def pruning_path(n_rows):
    table = written(n_rows)
    words = "fit rows.csv --target bad --pruning-path --results path.csv --plot path.svg -o t.yaml"
    return words, lambda: treespec.pruning_path(table, target="bad").plot()


def tune(n_rows):
    table = written(n_rows)
    words = "tune rows.csv --target bad --test-size 0.2 -o tree.yaml"
    return words, lambda: treespec.tune(table, target="bad", test_size=0.2)


def distill(n_rows):
    table, model = written(n_rows), inputs.ensemble(100)
    treespec.save(model, "model.yaml")
    return "distill model.yaml rows.csv -o tree.yaml", lambda: treespec.distill(model, table)


SIZES = "rows", 500, 10_000
JOBS = [
    Job("`fit`", *SIZES, fit()),
    Job("`fit`, regression", *SIZES, fit(target="score")),
    Job("`fit --algorithm id3`", *SIZES, fit("--algorithm id3 --bins 5", algorithm="id3", bins=5)),
    Job("`fit --algorithm c4.5`", *SIZES, fit("--algorithm c4.5", algorithm="c4.5")),
    Job("`fit --group --metric auc`", *SIZES, grouped),
    Job("`fit --explain`", *SIZES, gains),
    Job("`fit --pruning-path`", *SIZES, pruning_path),
    Job("`tune`", *SIZES, tune),
    Job("`distill`, from 100 trees", *SIZES, distill),
]
