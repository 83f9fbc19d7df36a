"""``predict`` beside scorers that compile a model: python -m benchmarks.scorers

lleaves needs an older llvmlite than the newest numba does, so this has an environment of its own.
"""

import copy
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import treespec
from benchmarks.bench_predict import ROWS, figures
from benchmarks.sources import estimator
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race


def main():
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    trained = {}
    for name in ("XGBoost", "LightGBM", "scikit-learn forest"):
        source = estimator(name).fit(*make_table("continuous", 10_000, seed=2))
        trained[name] = source, treespec.import_model(source)
    header = ["Model", "Peer", "Its time", "treespec", "Faster"]
    print_table(f"Beside compiled scorers: {ROWS:,} rows, one thread", header, peers(trained))
    header = ["Call", "onnxruntime", "treespec", "Faster"]
    boosters = [trained[name] for name in ("XGBoost", "LightGBM")]
    print_table(
        "One row as a dict, 100 trees", header, (r for b in boosters for r in beside_onnx(*b))
    )
    print_table(
        "Each call in a new process", ["Calls", "Median", "Slowest"], first_calls(boosters[0][1])
    )


def peers(trained):
    """Each peer is given the input that suits it best, and all give probabilities."""
    rows = make_table("continuous", ROWS)[0]
    for name, peer, prepare in (
        ("LightGBM", "lleaves", compiled_by_lleaves),
        ("scikit-learn forest", "YDF", converted_by_ydf),
        ("XGBoost", "YDF", trained_by_ydf),
    ):
        source, model = trained[name]
        theirs = prepare(source, rows)
        ours = partial(model.predict_proba, rows, threads=1)
        if prepare is compiled_by_lleaves and np.abs(theirs() - ours()[:, 1]).mean() > 1e-4:
            raise AssertionError(f"treespec and {peer} disagree")
        times = race({"source": theirs, "ours": ours}, rounds=9, budget=3)
        yield [name, peer, *figures(times)]


def compiled_by_lleaves(source, rows):
    import lleaves

    with tempfile.TemporaryDirectory() as folder:
        source.booster_.save_model(path := Path(folder, "model.txt"))
        compiled = lleaves.Model(str(path))
        compiled.compile()
    return partial(compiled.predict, rows.to_numpy().copy(order="C"), n_jobs=1)


def converted_by_ydf(source, rows):
    """YDF walks the same trees, but counts their votes where scikit-learn averages them."""
    import ydf

    columns = {"features": np.ascontiguousarray(rows, np.float32)}
    return partial(ydf.from_sklearn(source).predict, columns, num_threads=1)


def trained_by_ydf(source, rows):
    """YDF imports no booster of another library's, so it trains one of the same size."""
    import ydf

    ydf.verbose(0)
    table, target = make_table("continuous", 10_000, seed=2)
    learner = ydf.GradientBoostedTreesLearner(
        "y", num_trees=100, max_depth=7, validation_ratio=0.0, early_stopping="NONE", shrinkage=0.3
    )
    columns = {name: column.to_numpy(np.float32) for name, column in rows.items()}
    return partial(learner.train(table.assign(y=target)).predict, columns, num_threads=1)


def beside_onnx(source, model, calls=2000):
    """onnxruntime takes no dict, so it gets its quickest input, a ready-made array."""
    import onnxmltools
    import onnxruntime
    from onnxmltools.convert.common.data_types import FloatTensorType

    frame = make_table("continuous", calls)[0]
    types = [("rows", FloatTensorType([None, frame.shape[1]]))]
    if is_xgboost := hasattr(source, "get_booster"):
        unnamed = copy.deepcopy(source)
        unnamed.get_booster().feature_names = None
        converted = onnxmltools.convert_xgboost(unnamed, initial_types=types)
    else:
        converted = onnxmltools.convert_lightgbm(source, initial_types=types, zipmap=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(converted.SerializeToString(), options)
    dicts = frame.to_dict("records")
    feeds = [{"rows": row} for row in frame.to_numpy(np.float32)[:, None, :].copy()]
    for method, output in zip(("predict", "predict_proba"), session.get_outputs(), strict=True):
        jobs = {
            "source": partial(each, partial(session.run, [output.name]), feeds),
            "ours": partial(each, getattr(model, method), dicts),
        }
        times = {name: taken / calls for name, taken in race(jobs, rounds=60, budget=3).items()}
        yield [f"{'XGBoost' if is_xgboost else 'LightGBM'}, {method}", *figures(times)]


def each(function, arguments):
    for argument in arguments:
        function(argument)


FIRST_CALLS = """
import sys, time, treespec
model = treespec.load(sys.argv[1])
row, times = dict.fromkeys(model.features, 0.25), []
for _ in range(200_000):
    start = time.perf_counter()
    model.predict(row)
    times.append(time.perf_counter() - start)
print(*times)
"""


def first_calls(model):
    """With an empty cache, so that the kernel compiles while the calls go on."""
    with tempfile.TemporaryDirectory() as folder:
        treespec.save(model, path := Path(folder, "model.yaml"))
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        printed = subprocess.check_output(
            [sys.executable, "-c", FIRST_CALLS, path], env=environment
        )
    times = np.array(printed.split(), float)
    for first, last in ((1, 1), (2, 100), (101, 10_000), (10_001, len(times))):
        own = times[first - 1 : last]
        yield [f"{first:,} to {last:,}", duration(np.median(own)), duration(own.max())]


if __name__ == "__main__":
    main()
