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
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import treespec
from benchmarks.ensembles import all_trained, trained
from benchmarks.timing import PUBLIC_DATA, duration, print_table, ratio
from treespec.model import Region
from treespec.model.floats import above
from treespec.model.spelling import quoted
from treespec.model.traversal import reached_node, written_path
from treespec.review.examples import Examples
from treespec.review.policies.proving import verdict
from treespec.review.policies.reading import read_policy
from treespec.search import Outcomes, find
from treespec.search.layout import own_layout

CHAINS, PEER_SECONDS = 2, 3.0


def timed(job, *arguments, **keywords):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return job(*arguments, **keywords), time.process_time() - start


def holds(model, statement, examples=None):
    return verdict(model, *read_policy(statement, model), examples).holds


def search_alone(model, region):
    """Just what a peer is asked: no statement to read, and no believable row to choose."""
    found, is_complete = find(Outcomes(model, [region]).decision_in([1]))
    return False if found else is_complete or None


def from_the_roots(ensemble, row, rng):
    """The conditions on the row's paths, a level at a time."""
    paths = [written_path(tree, reached_node(tree, row)) for tree in ensemble.model.trees]
    steps = [(depth + rng.random(), c) for path in paths for depth, c in enumerate(path)]
    return [condition for _, condition in sorted(steps, key=lambda step: step[0])]


def most_telling_first(ensemble, row, rng):
    """All that the paths say of one feature at a time. Next comes the one whose value in the row
    most lowers the highest probabilities among shuffled rows, so that few features are named."""
    model, conditions = ensemble.model, from_the_roots(ensemble, row, rng)
    shuffled = ensemble.train.apply(
        lambda column: column.sample(500, random_state=rng.randrange(1000)).reset_index(drop=True)
    )

    def with_value(name):
        return shuffled.assign(**{name: pd.Series(row[name], shuffled.index, shuffled[name].dtype)})

    def highest(name):
        return np.sort(model.predict_proba(with_value(name))[:, 1])[-25:].mean()

    names = list(dict.fromkeys(condition.feature.name for condition in conditions))
    while names:
        names.remove(best := min(names, key=highest))
        shuffled = with_value(best)
        yield from (condition for condition in conditions if condition.feature.name == best)


ORDERS = {"from the roots down": from_the_roots, "most telling first": most_telling_first}


def hard_statements(ensemble, order, seed):
    """Conditions are added to "never predict 1" until it turns true. The last statement that is
    false and the first that is true lie either side of the edge.

    The conditions are those on the paths of a real row that is clearly of class 0.
    """
    rng, model, rows = random.Random(seed), ensemble.model, ensemble.test.dropna()
    clearest = model.predict_proba(rows)[:, 1].argsort(kind="stable")[: len(rows) // 4]
    row = rows.iloc[rng.choice(clearest)].to_dict()
    region, statements = Region(), ["never predict 1"]
    for condition in order(ensemble, row, rng):
        if (narrower := region.restrict(condition.with_missing(False))) != region:
            region = narrower
            statements.append(f"when {region}, never predict 1")
            if holds(model, statements[-1]) is not False:
                break
    return statements[-2:]


def hard_questions(ensembles, order):
    return [
        (ensemble, statement)
        for ensemble in ensembles
        for seed in range(CHAINS)
        for statement in hard_statements(ensemble, order, seed)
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
    for title, order in ORDERS.items():
        questions = hard_questions(ensembles, order)
        yield summary(f"never predict, {title}", [checked(e.model, s) for e, s in questions])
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


def beside_peers(ensembles, order):
    """Each tool converts a model once, which is timed apart, and then gets all its questions. Only
    "all of check" starts from nothing each time."""
    from benchmarks.solvers import CpSat, Veritas, nested_trees

    results, conversions = defaultdict(list), defaultdict(list)
    for ensemble in ensembles:
        # The peers know no missing values, so these get no prediction here.
        spec = treespec.dumps(ensemble.model)
        required = re.sub(r"(: \{type: (?:number|float32))", r"\1, required: true", spec)
        ensemble = ensemble._replace(model=treespec.loads(required))
        model, peers = ensemble.model, {}
        conversions["treespec"].append(timed(own_layout, model)[1])
        examples = Examples([model])  # The statements of a policy share these.
        trees, shared_seconds = timed(nested_trees, model)
        for name, make in (("Veritas", Veritas), ("CP-SAT", CpSat)):
            peers[name], seconds = timed(make, *trees)
            conversions[name].append(shared_seconds + seconds)
        for _, statement in hard_questions([ensemble], order):
            results["treespec, all of check"].append(checked(model, statement))
            ours, seconds = timed(holds, model, statement, examples)
            results["treespec"].append((ours, seconds))
            (region,) = read_policy(statement, model)[0].regions
            results["treespec, search alone"].append(timed(search_alone, model, region))
            bounds = [(c.first, above(c.last)) for c in map(region.on, model.features.values())]
            for name, peer in peers.items():
                is_broken, seconds = timed(peer.can_be_positive, bounds, PEER_SECONDS)
                assert None in (is_broken, ours) or is_broken != ours, (name, statement)
                results[name].append((is_broken, seconds))
    for name, own in results.items():
        cells = [
            *summary(name, own),
            duration(median(conversions[name])) if name in conversions else "",
        ]
        for base in ("treespec", "treespec, search alone"):
            pairs = zip(own, results[base], strict=True)
            cells.append(ratio(median(theirs / ours for (_, theirs), (_, ours) in pairs), 1))
        yield cells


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


def commands(ensemble, forest):
    """In a copy of the package that starts with no compiled code."""
    small = replace(ensemble.model, trees=ensemble.model.trees[:5])
    jobs = [("5 trees", small, "never predict 1")]
    jobs += [
        (one.name, one.model, hard_statements(one, from_the_roots, 0)[-1])
        for one in (ensemble, forest)
    ]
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
    print_table("treespec check", ["Model", "First run", "Later"], commands(*ensembles[3:6:2]))
    if all(map(importlib.util.find_spec, ["veritas", "ortools"])):
        numeric = list(all_trained(numbers_only=True))
        for title, order in ORDERS.items():
            print_table(
                f"Numbers only, {title}; a peer stops after {PEER_SECONDS:g} s",
                [
                    "Tool",
                    *header,
                    "Once for a model",
                    "Median time over treespec's",
                    "Over the search's",
                ],
                beside_peers(numeric, order),
            )
