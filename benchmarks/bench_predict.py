"""``model.predict`` beside the library that trained the model."""

import os
import tracemalloc
import warnings
from functools import partial

import treespec
from benchmarks.sources import estimator, made_up
from benchmarks.timing import duration, print_table, race, ratio

ROWS = 100_000
GOALS = {"scikit-learn tree": 3, "scikit-learn forest": 3, "XGBoost": 2, "LightGBM": 5}


def main():
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    trained = {}
    for name, mixed in [*((name, False) for name in GOALS), ("XGBoost", True), ("LightGBM", True)]:
        source = estimator(name).fit(*made_up(10_000, mixed=mixed))
        trained[name, mixed] = source, treespec.import_model(source)
    header = ["Model", "Input", "Threads", "Source", "treespec", "Faster", "Goal"]
    print_table(f"Predicting {ROWS:,} rows of 20 columns", header, batches(trained))
    header = ["Model", "Source", "treespec", "Faster", "Goal"]
    print_table("Predicting one row", header, [one_row(*trained["scikit-learn tree", False])])
    sizes = (ROWS, 10 * ROWS)
    header = ["Model", "Input", *(f"{size:,} rows" for size in sizes)]
    print_table("Peak memory beyond input and output", header, memory(trained, sizes))


def inputs(count, mixed):
    frame = made_up(count, seed=1, mixed=mixed)[0]
    if mixed:
        return {"DataFrame, gaps and categories": frame}
    return {"DataFrame": frame, "array": frame.to_numpy().copy(order="C")}


def batches(trained):
    for (name, mixed), (source, model) in trained.items():
        is_threaded = "n_jobs" in source.get_params()
        for threads in sorted({1, os.cpu_count()} if is_threaded else {1}):
            if is_threaded:
                source.set_params(n_jobs=threads)
            for kind, rows in inputs(ROWS, mixed).items():
                ours = partial(model.predict, rows, threads=threads)
                if (ours()[:5000] != source.predict(rows[:5000])).any():
                    raise AssertionError(f"treespec and {name} disagree")
                jobs = {"source": partial(source.predict, rows), "ours": ours}
                times = race(jobs, rounds=9, budget=1.5)
                yield [name, kind, threads, *figures(times), f"{GOALS[name]}x"]


def one_row(source, model, calls=1000):
    """scikit-learn takes no dict, so it gets its quickest input, a ready-made array."""
    frame = made_up(calls, seed=2)[0]
    dicts, arrays = frame.to_dict("records"), frame.to_numpy()[:, None, :]
    jobs = {
        "source": lambda: [source.predict(row) for row in arrays],
        "ours": lambda: [model.predict(row) for row in dicts],
    }
    times = {name: taken / calls for name, taken in race(jobs, budget=2).items()}
    return ["scikit-learn tree", *figures(times), "10x"]


def figures(times):
    return duration(times["source"]), duration(times["ours"]), ratio(*times.values())


def memory(trained, sizes):
    for mixed in (False, True):
        tables = [inputs(size, mixed) for size in sizes]
        for kind in tables[0]:
            model = trained["XGBoost", mixed][1]
            yield ["XGBoost", kind, *(working_memory(model, table[kind]) for table in tables)]


def working_memory(model, rows):
    """What Python and numpy allocate at the peak, less the result."""
    tracemalloc.start()
    result = model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{(peak - result.nbytes) / 2**20:.1f} MiB"
