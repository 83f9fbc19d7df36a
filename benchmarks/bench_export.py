"""Exporting, and the speed of what is exported, against m2cgen and tl2cgen."""

import contextlib
import ctypes
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import m2cgen
import numpy as np
import tl2cgen
import treelite
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

import treespec
from benchmarks.timing import duration, print_table, race, ratio
from treespec.codegen import languages
from treespec.codegen.sql.dialects import DIALECTS
from treespec.model.floats import shortest_threshold

N_FEATURES, N_TRAINING, N_ROWS = 20, 1500, 5000

# Each library's code gets its rows in its own layout, and is called from a loop in C.
_OUR_LOOP = """
#include "model.c"
void score(const struct model_row *rows, int count, double *out) {
    for (int i = 0; i < count; i++) model_%s(rows + i, out + i * %d);
}"""
_THEIR_LOOP = """
#include "main.c"
void score(union Entry *rows, int count, double *out) {
    memset(out, 0, sizeof *out * count * %d);
    for (int i = 0; i < count; i++) predict(rows + i * %d, 0, out + i * %d);
}"""


def sources():
    """By name: a fitted scikit-learn model, and rows that it has not seen."""
    size = N_TRAINING + N_ROWS
    labelled = make_classification(size, N_FEATURES, n_informative=8, flip_y=0.05, random_state=0)
    measured = make_regression(size, N_FEATURES, noise=10, random_state=0)
    models = {
        "forest of 100 trees": (RandomForestClassifier(100, random_state=0), labelled),
        "regression forest of 100": (
            RandomForestRegressor(100, max_depth=6, random_state=0),
            measured,
        ),
        "single tree": (DecisionTreeClassifier(random_state=0), labelled),
    }
    return {
        name: (source.fit(x[:N_TRAINING], y[:N_TRAINING]), x[N_TRAINING:].astype("f4").astype("f8"))
        for name, (source, (x, y)) in models.items()
    }


def expected(source, rows):
    return getattr(source, "predict_proba", source.predict)(rows).reshape(len(rows), -1)


def compare(jobs, per=1, rounds=5):
    theirs, ours = race(jobs, rounds, budget=4).values()
    return duration(theirs / per), duration(ours / per), ratio(theirs, ours)


def export_times(source, language):
    model = treespec.import_model(source)

    def ours():
        shortest_threshold.cache_clear()
        treespec.export(model, language)

    theirs = getattr(m2cgen, f"export_to_{language.replace('csharp', 'c_sharp')}")
    return compare({"m2cgen": lambda: theirs(source), "treespec": ours}, rounds=3)


def target_times(source):
    """For each target, an export against the ``dumps`` of the same model."""
    model = treespec.import_model(source)
    targets = {language: {"to": language} for language in languages() if language != "sql"}
    # Databricks is Spark, and the forest is beyond the limits of the other two.
    dialects = [name for name in DIALECTS if name not in ("databricks", "sqlserver", "bigquery")]
    targets |= {dialect: {"to": "sql", "dialect": dialect} for dialect in dialects}
    for name, options in targets.items():
        export = partial(treespec.export, model, **options)
        yield name, *compare({"dumps": partial(treespec.dumps, model), "export": export}, rounds=2)


def command_times(source, folder):
    """Whole commands, from a saved model to Python in a file."""
    (folder / "model.pickle").write_bytes(pickle.dumps(source))
    treespec.save(treespec.import_model(source), folder / "model.yaml")
    commands = {
        "m2cgen": [folder / "model.pickle", "--language", "python"],
        "treespec": ["export", folder / "model.yaml", "--to", "python"],
    }

    def job(name):
        command = [sys.executable, "-m", name, *commands[name]]
        return lambda: subprocess.run(command, check=True, capture_output=True)

    return compare({name: job(name) for name in commands}, rounds=2)


def python_times(source, rows):
    model, rows, theirs, ours = treespec.import_model(source), rows[:1000], {}, {}
    exec(m2cgen.export_to_python(source), theirs)
    exec(treespec.export(model, "python"), ours)
    score, predict = theirs["score"], ours.get("predict_proba", ours["predict"])
    lists = rows.tolist()
    dicts = [dict(zip(model.features, row, strict=True)) for row in lists]
    jobs = {"m2cgen": lambda: [*map(score, lists)], "treespec": lambda: [*map(predict, dicts)]}
    for job in jobs.values():
        np.testing.assert_allclose(np.reshape(job(), (len(rows), -1)), expected(source, rows))
    return compare(jobs, len(rows), rounds=15)


def c_times(source, rows, folder):
    model, wanted = treespec.import_model(source), expected(source, rows)
    width = wanted.shape[1]
    (folder / "model.c").write_text(treespec.export(model, "c"))
    used = [list(model.features).index(feature.name) for feature in model.used_features]
    with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):  # Its progress notes.
        tl2cgen.generate_c_code(treelite.sklearn.import_model(_as_forest(source)), folder, {})
    loops = {
        "tl2cgen": (_THEIR_LOOP % (width, N_FEATURES, width), rows),
        "treespec": (
            _OUR_LOOP % ("predict_proba" if model.classes else "predict", width),
            np.ascontiguousarray(rows[:, used]),
        ),
    }
    jobs = {name: _compiled(folder / name, *loop, wanted) for name, loop in loops.items()}
    return compare(jobs, len(rows), rounds=15)


def _as_forest(source):
    """treelite imports forests only."""
    if hasattr(source, "estimators_"):
        return source
    forest = RandomForestClassifier(1)
    vars(forest).update(vars(source), estimators_=[source])
    return forest


def _compiled(stem, loop, rows, wanted):
    stem.with_suffix(".c").write_text(loop)
    flags = ["-std=c99", "-O3", "-shared", "-fPIC", "-fno-semantic-interposition"]
    subprocess.run(["gcc", *flags, f"{stem}.c", "-lm", "-o", f"{stem}.so"], check=True)
    score, found = ctypes.CDLL(f"{stem}.so").score, np.empty_like(wanted)

    def job():
        score(ctypes.c_void_p(rows.ctypes.data), len(rows), ctypes.c_void_p(found.ctypes.data))

    job()
    np.testing.assert_allclose(found, wanted)
    return job


def main():
    models = sources()

    def table(title, rival, measure):
        rows = ((name, *measure(*model)) for name, model in models.items())
        print_table(title, ["model", rival, "treespec", "ratio"], rows)

    with tempfile.TemporaryDirectory() as scratch:

        def folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        table("Export to Python", "m2cgen", lambda source, _: export_times(source, "python"))
        table("Export to C", "m2cgen", lambda source, _: export_times(source, "c"))
        table("Export to C#", "m2cgen", lambda source, _: export_times(source, "csharp"))
        table("Export to R", "m2cgen", lambda source, _: export_times(source, "r"))
        rows = target_times(models["forest of 100 trees"][0])
        print_table("Every target, on the forest", ["target", "dumps", "export", "ratio"], rows)
        table("The export command", "m2cgen", lambda source, _: command_times(source, folder()))
        table("Exported Python, per row", "m2cgen", python_times)
        table("Exported C, per row", "tl2cgen", lambda *model: c_times(*model, folder()))
