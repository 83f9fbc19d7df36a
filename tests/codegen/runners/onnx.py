"""onnxruntime."""

import json

import numpy as np

import treespec
from tests.support.paths import library


def session(content, threads=1):
    library("onnx").checker.check_model(content, full_check=True)
    runtime = library("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(content, options)


def feeds(model, rows):
    def column(feature):
        cells = [row[feature.name] for row in rows]
        if feature.kind == "text":
            return np.array(["" if cell is None else cell for cell in cells], object)
        return np.array(cells, float)

    return {name: column(feature)[:, None] for name, feature in model.features.items()}


def answers(model, rows, threads=1, matrix=False):
    runtime = session(treespec.export(model, "onnx", matrix=matrix), threads)
    given = feeds(model, rows)
    if matrix:
        order = json.loads(runtime.get_modelmeta().custom_metadata_map["features"])
        given = {"features": np.hstack([given[name] for name in order])}
    found = runtime.run(None, given)
    labels = [None if label == "" or label != label else label for label in found[0].tolist()]
    shares = [None] * len(labels)
    if model.classes:
        shares = [None if np.isnan(row).all() else row.tolist() for row in found[1]]
    results = list(zip(labels, shares, strict=True))
    return results if model.features else results * len(rows)


def run(cases, threads=1):
    return [answers(case.model, case.rows, threads) for case in cases]
