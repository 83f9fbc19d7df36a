"""Listing a tree."""

import treespec
from benchmarks.jobs import Job, inputs


def segments(n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "tree.yaml")
    return "segments tree.yaml", lambda: str(treespec.segments(model))


JOBS = [Job("`segments`", "leaves", 16, 1000, segments)]
