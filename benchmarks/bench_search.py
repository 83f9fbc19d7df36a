"""Hard questions about ensembles, through ``check`` and ``diff``.

``make bench-search`` runs it beside Veritas and OR-Tools' CP-SAT, in an environment of their own.
"""

import importlib.util
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import treespec
from benchmarks.ensembles import all_trained, trained
from benchmarks.timing import PUBLIC_DATA, duration, print_table, ratio
from treespec.model import Region
from treespec.model.floats import above
from treespec.model.spelling import quoted
from treespec.model.traversal import end_node, written_path
from treespec.review.policies.proving import verdict
from treespec.review.policies.reading import read_policy

CHAINS, PEER_SECONDS = 2, 5.0


def timed(job, *arguments, **keywords):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return job(*arguments, **keywords), time.process_time() - start


def holds(model, statement):
    return verdict(model, *read_policy(statement, model)).holds


def hard_statements(ensemble, seed):
    """Conditions are added to "never predict 1" until it turns true. The last statement that is
    false and the first that is true lie either side of the edge, and are the hard ones.

    The conditions are those on the paths of a real row that is clearly of class 0, from the roots
    down. So they soon make the statement true, and leave much of the model to search.
    """
    rng, model, rows = random.Random(seed), ensemble.model, ensemble.test.dropna()
    clearest = model.predict_proba(rows)[:, 1].argsort(kind="stable")[: len(rows) // 4]
    row = rows.iloc[rng.choice(clearest)].to_dict()
    paths = [written_path(tree, end_node(tree, row)) for tree in model.trees]
    steps = [(depth + rng.random(), c) for path in paths for depth, c in enumerate(path)]
    region, statements = Region(), ["never predict 1"]
    for _, condition in sorted(steps, key=lambda step: step[0]):
        if (narrower := region.restrict(condition.with_missing(False))) != region:
            region = narrower
            statements.append(f"when {region}, never predict 1")
            if holds(model, statements[-1]) is not False:
                break
    return statements[-2:]


def hard_questions(ensembles):
    return [
        (ensemble, statement)
        for ensemble in ensembles
        for seed in range(CHAINS)
        for statement in hard_statements(ensemble, seed)
    ]


def summary(name, results):
    """``results`` are pairs of an answer, or None, and seconds."""
    seconds = [taken for _, taken in results]
    decided = sum(answer is not None for answer, _ in results)
    return [name, f"{decided} of {len(results)}", duration(median(seconds)), duration(max(seconds))]


def checked(model, statement):
    """All of ``check``, with faults and example row, on a model that has cached nothing."""
    report, seconds = timed(treespec.check, pickle.loads(pickle.dumps(model)), [statement])
    return report.verdicts[0].holds, seconds


def through_check(ensembles):
    questions = hard_questions(ensembles)
    yield summary("never predict, at the edge", [checked(e.model, s) for e, s in questions])
    forms = {
        "1 never falls, at the edge": "1 never falls as {} rises",
        "the decision never uses, at the edge": "the decision never uses {}",
        "probability never falls": "probability of 1 never falls as {} rises",
    }
    for title, form in forms.items():
        results = []
        for ensemble, statement in questions[: len(questions) : 2]:
            numbers = [f.name for f in ensemble.model.used_features if not f.is_category]
            claim = form.format(quoted(random.Random(statement).choice(numbers)))
            results.append(checked(ensemble.model, statement.replace("never predict 1", claim)))
        yield summary(title, results)


def beside_peers(ensembles):
    from benchmarks.solvers import CpSat, Veritas, nested_trees

    results = {"treespec, all of check": [], "treespec": [], "Veritas": [], "CP-SAT": []}
    for ensemble in ensembles:
        # The peers know no missing values, so these get no prediction here.
        spec = treespec.dumps(ensemble.model)
        required = re.sub(r"(: \{type: (?:number|float32))", r"\1, required: true", spec)
        ensemble = ensemble._replace(model=treespec.loads(required))
        model, trees = ensemble.model, nested_trees(ensemble.model)
        peers = {"Veritas": Veritas(*trees), "CP-SAT": CpSat(*trees)}
        for _, statement in hard_questions([ensemble]):
            results["treespec, all of check"].append(checked(model, statement))
            ours, seconds = timed(holds, model, statement)
            results["treespec"].append((ours, seconds))
            (region,) = read_policy(statement, model)[0].regions
            bounds = [(c.first, above(c.last)) for c in map(region.on, model.features.values())]
            for name, peer in peers.items():
                is_broken, seconds = timed(peer.can_be_positive, bounds, PEER_SECONDS)
                assert None in (is_broken, ours) or is_broken != ours, (name, statement)
                results[name].append((is_broken, seconds))
    for name, own in results.items():
        ratios = [
            theirs / ours for (_, theirs), (_, ours) in zip(own, results["treespec"], strict=True)
        ]
        yield [*summary(name, own), ratio(median(ratios), 1)]


def diffs(ensembles):
    for ensemble in ensembles:
        library, table = ensemble.name.split(", ")
        old, retrained = ensemble.model, trained(table, library, seed=1).model
        swapped = replace(old, trees=(old.trees[-1], *old.trees[1:-1], old.trees[0]))
        cells = [ensemble.name]
        for new in (swapped, replace(old, trees=old.trees[:-1]), retrained):
            report, seconds = timed(treespec.diff, old, new)
            answer = {True: "alike", False: "a row", None: "unknown"}[report.equivalent]
            cells.append(f"{answer}, {duration(seconds)}")
        found = abs(report.largest.new - report.largest.old)
        yield [*cells, f"{found:.3g}", f"{report.largest.ceiling:.3g}"]


def commands(ensemble):
    """The first run has an empty cache, in a copy of the package."""
    small = replace(ensemble.model, trees=ensemble.model.trees[:5])
    jobs = [("5 trees", small, "never predict 1")]
    jobs.append(("100 trees", ensemble.model, hard_statements(ensemble, 0)[-1]))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(treespec.__file__).parents[1]
        for name in ("treespec", "templates"):
            shutil.copytree(root / name, Path(folder, name), ignore=shutil.ignore_patterns("*.nb?"))
        for title, model, statement in jobs:
            treespec.save(model, Path(folder, "model.yaml"))
            Path(folder, "policy.txt").write_text(statement)
            words = [
                sys.executable,
                "-m",
                "treespec",
                "check",
                "model.yaml",
                "--policy",
                "policy.txt",
            ]
            cells = [title]
            for _ in range(2):
                start = sum(os.times()[2:4])
                done = subprocess.run(words, cwd=folder, capture_output=True)
                assert b"statement" in done.stdout, done.stderr
                cells.append(duration(sum(os.times()[2:4]) - start))
            yield cells


def main():
    if not PUBLIC_DATA.exists():
        print("Skipped: the public tables are absent.")
        return
    ensembles = list(all_trained())
    header = ["Decided", "Median", "Worst"]
    print_table("check, in CPU time", ["Statements", *header], through_check(ensembles))
    columns = ["Model", "Two trees swapped", "Last tree dropped", "Retrained"]
    print_table("diff", [*columns, "Its largest change found", "Ceiling"], diffs(ensembles[3:6]))
    print_table("treespec check", ["Model", "First run", "Later"], commands(ensembles[0]))
    if all(map(importlib.util.find_spec, ["veritas", "ortools"])):
        print_table(
            f"Numbers only, with {PEER_SECONDS:g} s for each peer, which counts as its time",
            ["Tool", *header, "Median of its time over treespec's"],
            beside_peers(all_trained(numbers_only=True)),
        )
