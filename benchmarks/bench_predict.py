"""``model.predict`` beside the library that trained the model."""

import os
import tracemalloc
import warnings
from functools import partial

import treespec
from benchmarks.sources import estimator
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio

ROWS = 100_000
MODELS = [
    ("scikit-learn tree", "continuous"),
    ("scikit-learn forest", "continuous"),
    ("XGBoost", "continuous"),
    ("LightGBM", "continuous"),
    ("XGBoost", "with missing values"),
    ("XGBoost", "categorical"),
    ("LightGBM", "categorical"),
]


def main():
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    trained = {}
    for name, kind in MODELS:
        source = estimator(name).fit(*make_table(kind, 10_000, seed=2))
        trained[name, kind] = source, treespec.import_model(source)
    header = ["Model", "Input", "Threads", "Source", "treespec", "Faster"]
    print_table(f"Predicting {ROWS:,} rows of 20 columns", header, batches(trained))
    header = ["Model", "Source", "treespec", "Faster"]
    print_table(
        "Predicting one row", header, [one_row(*trained["scikit-learn tree", "continuous"])]
    )
    sizes = (ROWS, 10 * ROWS)
    header = ["Model", "Input", *(f"{size:,} rows" for size in sizes)]
    print_table("Peak memory beyond input and output", header, memory(trained, sizes))


def inputs(count, kind):
    frame = make_table(kind, count)[0]
    if kind != "continuous":
        return {f"DataFrame, {kind}": frame}
    return {"DataFrame": frame, "array": frame.to_numpy().copy(order="C")}


def batches(trained):
    for (name, kind), (source, model) in trained.items():
        is_threaded = "n_jobs" in source.get_params()
        for threads in sorted({1, os.cpu_count()} if is_threaded else {1}):
            if is_threaded:
                source.set_params(n_jobs=threads)
            for form, rows in inputs(ROWS, kind).items():
                ours = partial(model.predict, rows, threads=threads)
                if (ours()[:5000] != source.predict(rows[:5000])).any():
                    raise AssertionError(f"treespec and {name} disagree")
                jobs = {"source": partial(source.predict, rows), "ours": ours}
                times = race(jobs, rounds=9, budget=1.5)
                yield [name, form, threads, *figures(times)]


def one_row(source, model, calls=1000):
    """scikit-learn takes no dict, so it gets its quickest input, a ready-made array."""
    frame = make_table("continuous", calls)[0]
    dicts, arrays = frame.to_dict("records"), frame.to_numpy()[:, None, :]
    jobs = {
        "source": lambda: [source.predict(row) for row in arrays],
        "ours": lambda: [model.predict(row) for row in dicts],
    }
    times = {name: taken / calls for name, taken in race(jobs, budget=2).items()}
    return ["scikit-learn tree", *figures(times)]


def figures(times):
    return duration(times["source"]), duration(times["ours"]), ratio(*times.values())


def memory(trained, sizes):
    for kind in ("continuous", "categorical"):
        model, tables = trained["XGBoost", kind][1], [inputs(size, kind) for size in sizes]
        for form in tables[0]:
            yield ["XGBoost", form, *(working_memory(model, table[form]) for table in tables)]


def working_memory(model, rows):
    """What Python and numpy allocate at the peak, less the result."""
    tracemalloc.start()
    result = model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{(peak - result.nbytes) / 2**20:.1f} MiB"
