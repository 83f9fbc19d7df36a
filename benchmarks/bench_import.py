"""Importing, saving and loading large ensembles."""

import importlib.util
import tempfile
from functools import partial
from pathlib import Path

import yaml

import treespec
from benchmarks.sources import estimator
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio


def main():
    rows, target = make_table("continuous", 20_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.yaml")
        sources = {n: estimator("XGBoost", n).fit(rows, target) for n in (50, 150, 500)}
        header = ["Trees", "Nodes", "Import, checked", "Save", "Load"]
        title = "Time for each node of an XGBoost model"
        print_table(title, header, (per_node(source, path) for source in sources.values()))
        header = ["File", "yaml.load with CSafeLoader", "treespec.load", "Faster"]
        print_table("Loading the 500 trees", header, [loading(path)])
    peers = [name for name in PEERS if importlib.util.find_spec(name)]
    header = ["Model", "Nodes", "treespec, checked", *peers]
    names = ("scikit-learn tree", "scikit-learn forest", "XGBoost", "LightGBM")
    fitted = ((name, estimator(name).fit(rows[:5000], target[:5000])) for name in names)
    print_table("Importing a live model", header, (beside_peers(*pair, peers) for pair in fitted))
    header = ["Steps", "Nodes", "From attributes", "Probed", "Faster", "Same predictions"]
    print_table("Folding a pipeline, checked on its rows", header, both_ways_of_folding())


def both_ways_of_folding():
    """The steps that have a fold of their own, and the same with a step that forces probing."""
    import numpy as np
    from sklearn import preprocessing
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline

    numbers, target = make_table("continuous", 5000)
    codes = np.floor(np.asarray(numbers) * 2).clip(-5, 5)
    steps = {
        "StandardScaler": (preprocessing.StandardScaler(), numbers),
        "MinMaxScaler": (preprocessing.MinMaxScaler(), numbers),
        "OneHotEncoder": (preprocessing.OneHotEncoder(sparse_output=False), codes),
        "OrdinalEncoder": (preprocessing.OrdinalEncoder(), codes),
        "TargetEncoder": (preprocessing.TargetEncoder(target_type="continuous"), codes),
    }
    for name, (step, rows) in steps.items():
        forest = RandomForestRegressor(20, max_depth=7, max_features=0.3, random_state=0)
        known = make_pipeline(step, forest).fit(rows, target)
        unknown = make_pipeline(step, preprocessing.FunctionTransformer(lambda x: x), forest)
        jobs = {
            "known": partial(treespec.import_model, known, data=rows),
            "probed": partial(treespec.import_model, unknown, data=rows),
        }
        models = [job() for job in jobs.values()]
        is_same = np.array_equal(*(model.predict(rows) for model in models))
        times = list(race(jobs, rounds=3, budget=3).values())
        cells = [*map(duration, times), ratio(*times[::-1]), "yes" if is_same else "no"]
        yield [name, f"{count_nodes(models[0]):,}", *cells]


def count_nodes(model):
    return sum(len(tree.nodes) for tree in model.trees)


def per_node(source, path):
    model = treespec.import_model(source)
    jobs = {
        "import": partial(treespec.import_model, source),
        "save": partial(treespec.save, model, path),
        "load": partial(treespec.load, path),
    }
    nodes, times = count_nodes(model), race(jobs, rounds=3, budget=3)
    return [len(model.trees), f"{nodes:,}", *(duration(taken / nodes) for taken in times.values())]


def loading(path):
    jobs = {
        "yaml": lambda: yaml.load(path.read_bytes(), yaml.CSafeLoader),
        "ours": partial(treespec.load, path),
    }
    times = race(jobs, rounds=3, budget=6)
    size = f"{path.stat().st_size / 2**20:.1f} MiB"
    return [size, *map(duration, times.values()), ratio(*times.values())]


def with_m2cgen(source):
    from m2cgen.assemblers import get_assembler_cls

    get_assembler_cls(source)(source).assemble()


def with_treelite(source):
    import treelite

    if hasattr(source, "get_booster"):
        treelite.frontend.from_xgboost(source.get_booster())
    elif hasattr(source, "booster_"):
        treelite.frontend.from_lightgbm(source.booster_)
    else:
        treelite.sklearn.import_model(source)


# Each reads a model into its own form, without checking it against the source.
PEERS = {"m2cgen": with_m2cgen, "treelite": with_treelite}


def beside_peers(name, source, peers):
    jobs = {"ours": partial(treespec.import_model, source)}
    model = jobs["ours"]()
    model.predict(make_table("continuous", 100_000)[0])  # The check's kernel compiles only once.
    for peer in peers:
        try:
            PEERS[peer](source)
        except Exception:
            continue
        jobs[peer] = partial(PEERS[peer], source)
    times = race(jobs, rounds=3, budget=3)
    cells = (duration(times[job]) if job in times else "fails" for job in ("ours", *peers))
    return [name, f"{count_nodes(model):,}", *cells]
