"""Drawing a model in each format."""

from functools import partial

import treespec
from benchmarks.jobs import Job, inputs


def picture(suffix, n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "tree.yaml")
    return f"render tree.yaml -o tree.{suffix}", lambda: treespec.render(model, f"tree.{suffix}")


def page_on_data(n_rows):
    model, rows = inputs.tree(100), inputs.accounts(n_rows, seed=1)
    treespec.save(model, "tree.yaml")
    rows.to_csv("rows.csv", index=False)
    words = "render tree.yaml --data rows.csv -o tree.html"
    return words, lambda: treespec.render(model, "tree.html", data=rows)


def ensemble_page(n_trees):
    model = inputs.ensemble(n_trees)
    treespec.save(model, "model.yaml")
    return "render model.yaml -o model.html", lambda: treespec.render(model, "model.html")


JOBS = [
    *(
        Job(f"`render` to .{suffix}", "leaves", 16, 500, partial(picture, suffix))
        for suffix in ("svg", "dot", "mmd", "html")
    ),
    Job("`render` to .png", "leaves", 4, 10, partial(picture, "png")),
    Job("`render --data` to .html", "rows", 100, 10_000, page_on_data),
    Job("`render` of a booster to .html", "trees", 3, 30, ensemble_page),
]
