"""Seeded tables with every kind of column."""

import numpy as np
import pandas as pd

from treespec.model.traversal import ancestry, reached_node


def mixed_table(seed, n_rows, n_classes=2, gaps=True):
    """``(features, target)``; no classes makes it a regression."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "real": rng.normal(size=n_rows),
            "tied": rng.integers(150, size=n_rows) / 10 - 3,
            "few": rng.integers(5, size=n_rows).astype(float),
            "colour": rng.choice(["red", "green", "blue", "grey", "pink"], n_rows).astype(object),
            "flag": rng.choice(["on", "off"], n_rows).astype(object),
        }
    )
    signal = frame["real"] + frame["tied"] / 4 + (frame["few"] > 2) + rng.normal(size=n_rows)
    signal += frame["colour"].isin(["red", "pink"]) * 1.5
    if gaps:
        frame = frame.mask(rng.random(frame.shape) < 0.15)
    if n_classes:
        return frame, pd.qcut(signal, n_classes, labels=False).rename("y")
    return frame, signal.rename("y")


def rows_by_node(model, frame):
    """For each node, the positions of the rows that pass through it."""
    visits = [[] for _ in model.tree.nodes]
    for position, row in enumerate(frame.to_dict("records")):
        for index in ancestry(model.tree, reached_node(model.tree, row)):
            visits[index].append(position)
    return [np.array(rows, dtype=int) for rows in visits]
