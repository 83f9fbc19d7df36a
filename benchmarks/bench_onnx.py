"""ONNX beside skl2onnx and onnxmltools, and the time to write PMML and workbooks."""

import copy
from functools import partial

import numpy as np
import onnx
import onnxmltools
import onnxruntime
import skl2onnx
from lightgbm import LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier

import treespec
from benchmarks.sources import estimator
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio

TRAINING_ROWS, BATCH_ROWS, CALLS = 5000, 10_000, 200


def sources():
    """Each model's name, the kind of table that it learns, and its estimator."""
    for name in ("scikit-learn tree", "scikit-learn forest", "XGBoost", "LightGBM"):
        yield name, "continuous", estimator(name)
    yield "forest, full depth", "continuous", RandomForestClassifier(random_state=0)
    yield "forest, 7 classes", "multiclass", estimator("scikit-learn forest")
    yield "LightGBM, 7 classes", "multiclass", estimator("LightGBM", trees=30)
    yield "LightGBM, regression", "regression", LGBMRegressor(n_jobs=1, verbose=-1)


def trained():
    models = {}
    for name, kind, source in sources():
        source.fit(*make_table(kind, TRAINING_ROWS))
        models[name] = source, treespec.import_model(source)
    return models


def main(models=None):
    models = models or trained()
    header = ["Model", "Their time", "treespec", "Faster"]
    print_table("Writing ONNX, from a model in memory", header, writing(models))
    header = ["Model", "Rows", "Theirs: a matrix", "treespec", "Faster"]
    title = "Labels and probabilities in onnxruntime, one thread"
    print_table(title, [*header, "Theirs: named inputs", "treespec", "Faster"], scoring(models))
    print_table("Writing PMML and workbooks", ["Model", "Nodes", "PMML", "xlsx"], others(models))


def converted(source):
    """The peer's file, with one float32 matrix for input and without its slow ZipMap."""
    shape, library = [None, source.n_features_in_], type(source).__module__.partition(".")[0]
    if library == "sklearn":
        types = [("rows", skl2onnx.common.data_types.FloatTensorType(shape))]
        options = {"zipmap": False}
        return skl2onnx.convert_sklearn(source, initial_types=types, options=options)
    types = [("rows", FloatTensorType(shape))]
    if library == "xgboost":
        return onnxmltools.convert_xgboost(source, initial_types=types)
    return onnxmltools.convert_lightgbm(source, initial_types=types, zipmap=False)


def convertible(source):
    """onnxmltools cannot read XGBoost's column names."""
    if hasattr(source, "get_booster"):
        source = copy.deepcopy(source)
        source.get_booster().feature_names = None
    return source


def with_named_inputs(proto, names):
    """The peer's model behind the Concat that its converter writes for a ColumnTransformer."""
    proto = copy.deepcopy(proto)
    column = partial(onnx.helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
    del proto.graph.input[:]
    proto.graph.input.extend(column(name, shape=[None, 1]) for name in names)
    proto.graph.node.insert(0, onnx.helper.make_node("Concat", names, ["rows"], axis=1))
    if all(opset.domain for opset in proto.opset_import):
        proto.opset_import.add(domain="", version=13)
    return proto


def writing(models):
    for name, (source, model) in models.items():
        jobs = {
            "theirs": lambda source=convertible(source): converted(source).SerializeToString(),  # noqa: B008
            "ours": partial(treespec.export, model, "onnx"),
        }
        times = race(jobs, budget=1)
        yield [name, *map(duration, times.values()), ratio(*times.values())]


def session(content):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(content, options)


def feeds(rows):
    """The input of each kind of file, ready made."""
    return {
        "matrix": {"rows": np.ascontiguousarray(rows, np.float32)},
        "our matrix": {"features": np.ascontiguousarray(rows, np.float64)},
        "named": {name: rows[[name]].to_numpy(np.float32, copy=True) for name in rows},
        "our named": {name: rows[[name]].to_numpy(copy=True) for name in rows},
    }


def scoring(models):
    table = make_table("continuous", BATCH_ROWS, seed=2)[0]
    singles = [feeds(table[row : row + 1]) for row in range(CALLS)]
    for name, (source, model) in models.items():
        theirs = converted(convertible(source))
        sessions = {
            "matrix": session(theirs.SerializeToString()),
            "our matrix": session(treespec.export(model, "onnx", matrix=True)),
            "named": session(with_named_inputs(theirs, list(table)).SerializeToString()),
            "our named": session(treespec.export(model, "onnx")),
        }
        batch = feeds(table)
        for key in ("our matrix", "our named"):
            if not np.array_equal(sessions[key].run(None, batch[key])[0], model.predict(table)):
                raise AssertionError(f"the ONNX of {name} and predict disagree")
        for n_rows, calls in ((1, singles), (BATCH_ROWS, [batch])):
            jobs = {key: partial(run_each, own, key, calls) for key, own in sessions.items()}
            times = [taken / len(calls) for taken in race(jobs, rounds=15, budget=1).values()]
            yield [name, f"{n_rows:,}", *compared(*times[:2]), *compared(*times[2:])]


def compared(theirs, ours):
    return duration(theirs), duration(ours), f"{theirs / ours:.2f}x"


def run_each(runtime, key, calls):
    for call in calls:
        runtime.run(None, call[key])


def others(models):
    for name, (_, model) in models.items():
        formats = ["pmml"] if model.combine else ["pmml", "xlsx"]
        times = race({to: partial(treespec.export, model, to) for to in formats}, budget=0.5)
        n_nodes = sum(tree.n_nodes for tree in model.trees)
        yield [name, f"{n_nodes:,}", *map(duration, times.values()), ""][:4]
