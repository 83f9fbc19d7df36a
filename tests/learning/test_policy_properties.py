"""Any tree that is fitted or updated with any policy keeps it."""

import numpy as np
import pytest

import treespec
from tests.support.random_policies import (
    CLASSES,
    assert_counts_are_true,
    broken_rules,
    is_possible,
    random_policy,
    random_table,
)
from treespec.errors import OptionError

TASKS = ("two", "number", "three", "two", "stars")


def seeds(quick, slow):
    cases = [*quick, *(pytest.param(seed, marks=pytest.mark.slow) for seed in slow)]
    return pytest.mark.parametrize("seed", cases)


def random_options(rng, task, table):
    options = {"task": "regression" if task == "number" else "classification"}
    options["prune"] = ["auto", "none", 0.002, 0.01][rng.choice(4, p=[0.1, 0.3, 0.3, 0.3])]
    for name, value in (("max_leaves", 12), ("max_depth", 5), ("min_samples_leaf", 4), ("bins", 5)):
        if rng.random() < 0.3:
            options[name] = value
    if rng.random() < 0.3:
        table["w"], options["weights"] = rng.uniform(0.1, 3, len(table)), "w"
    if task != "number":
        cost = {CLASSES[task][0]: 3}
        for name, value in (("algorithm", "id3"), ("cost", cost), ("metric", "accuracy")):
            if rng.random() < 0.2:
                options[name] = value
    return options


def assert_keeps(model, rules, table, ignore=()):
    model = treespec.loads(treespec.dumps(model))
    report = treespec.check(model, ignore=ignore)
    assert len(report.verdicts) == len(rules)
    assert report.passed, str(report)
    assert not broken_rules(model, rules)
    assert_counts_are_true(model, table)


def fitted_or_refused(table, rules, task, options):
    """The model; or None, once a refusal has proved right."""
    try:
        return treespec.fit(table, target="y", policy=[rule.text for rule in rules], **options)
    except OptionError as error:
        if "apart takes" not in str(error):
            assert "contradicts itself" in str(error)
            named = [rule for rule in rules if rule.text in str(error).split("\n  ")]
            assert task not in ("two", "number") or not is_possible(named, task)
        return None


@seeds(quick=range(25), slow=range(25, 60))
def test_a_fitted_tree_keeps_its_policy(seed):
    rng, task = np.random.default_rng(seed), TASKS[seed % len(TASKS)]
    table, rules = random_table(rng, task), random_policy(rng, task)
    options = random_options(rng, task, table)
    model = fitted_or_refused(table, rules, task, options)
    if model is None:
        return
    assert_keeps(model, rules, table)
    assert model.tree.n_leaves <= options.get("max_leaves", np.inf)
    assert model.tree.depth <= options.get("max_depth", np.inf)
    if seed % 3 == 0:
        again = fitted_or_refused(table.sample(frac=1, random_state=0), rules, task, options)
        assert treespec.dumps(again) == treespec.dumps(model)


@seeds(quick=range(100, 110), slow=[*range(110, 130), 511])
def test_an_updated_tree_keeps_its_policy(seed):
    """The old tree keeps the same policy, or none. The new rows follow another law."""
    rng, task = np.random.default_rng(seed), TASKS[seed % len(TASKS)]
    table, rules = random_table(rng, task), random_policy(rng, task)
    options = random_options(rng, task, table) | {"prune": 0.01}
    if (old := fitted_or_refused(table, rules, task, options)) is None:
        return
    assert treespec.dumps(treespec.update(old, table)) == treespec.dumps(old)
    new_rows = random_table(rng, task, 240)
    if "weights" in options:
        new_rows["w"] = rng.uniform(0.1, 3, len(new_rows))
    if seed % 2:
        recounted = treespec.update(old, new_rows, counts_only=True)
        assert treespec.diff(old, recounted).equivalent
        assert_keeps(recounted, rules, new_rows, ignore=["label", "needless"])
        updated = treespec.update(old, new_rows)
    else:
        options.pop("max_leaves", None), options.pop("max_depth", None)
        free = treespec.fit(table, target="y", **options)
        updated = treespec.update(free, new_rows, policy=[rule.text for rule in rules])
    assert_keeps(updated, rules, new_rows)
    assert updated.tree.n_leaves <= options.get("max_leaves", np.inf)
