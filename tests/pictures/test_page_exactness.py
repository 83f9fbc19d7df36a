"""The page's predictions, paths and contributions against Python's, on edge rows."""

import json
import random
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.pictures.samples import boosted, customers, large_tree
from tests.support.random_models import (
    KINDS,
    close_vote,
    deep_model,
    random_format_2_model,
    random_rows,
)
from treespec.model import Combine
from treespec.model.calibration import PiecewiseCalibration, SigmoidCalibration
from treespec.model.guards import admitted
from treespec.model.traversal import ancestry, reached_node
from treespec.pictures.page import trees
from treespec.text.numbers import percent_text

READ_EACH_ROW = """
// Each change of address is reported to the driver, which is slow.
history.replaceState = () => {};
const seen = [];
for (const entries of ROWS) {
  all("form input, form select").forEach((field, at) => {
    enter(field, field.options ? field.options[entries[at]].value : entries[at]);
  });
  await settled();
  const numbers = (selector, key) => Object.fromEntries(all(selector).map(key));
  const bars = "#contributions-section:not([hidden]) .bars > div";
  seen.push({
    outcome: one("#verdict data")?.value ?? text("#verdict"),
    shares: numbers("#probabilities data", (it) => [it.dataset.code, [+it.value, it.innerText]]),
    amounts: numbers(bars, (it) => [it.dataset.field, +it.lastChild.value]),
    base: +one("#contributions .remark data")?.value,
    lit: lit(),
  });
}
return seen;
"""
CASES = {
    **{kind: (kind, lambda model: True) for kind in KINDS},
    "guards and null leaves": ("tree", lambda m: m.tree.has_null_leaves and m.guarded is not m),
    "missing range": ("regression", lambda m: any(f.missing_range for f in m.used_features)),
    "sigmoid calibration": ("binary", lambda m: type(m.combine.calibration) is SigmoidCalibration),
    "piecewise": ("forest", lambda m: type(m.combine.calibration) is PiecewiseCalibration),
    "threshold": ("vote", lambda m: m.combine.threshold != 0.5 and not m.combine.calibration),
    "step": ("binary", lambda m: m.combine.link == "step"),
    "expm1": ("boosted regression", lambda m: m.combine.link == "expm1"),
    "mean of scores": ("multiclass", lambda m: m.combine.method == "mean"),
}


def weighed(model):
    """With a weight on every leaf, which contributions need. Some are 0."""
    rng = random.Random(0)
    trees = [
        tree.with_leaves([n._replace(weight=rng.choice([0, 0.5, 3, 40])) for _, n in tree.leaves()])
        for tree in model.trees
    ]
    return replace(model, trees=trees)


@cache
def case(name):
    """The first random model of the case that has some size, and decides differently for rows."""
    kind, is_wanted = CASES[name]
    for seed in count():
        model = random_format_2_model(seed, kind, depth=3)
        if is_wanted(model) and len(model.used_features) > 2:
            rows = random_rows(model, seed, 24)
            predicted = [model.predict(row) for row in rows]
            if len(set(predicted) - {None}) > 1 and predicted.count(None) < 16:
                return weighed(model), rows


def entry_for(feature, value):
    """What a person types, or the position of the option that they pick."""
    if feature.is_category:
        return 0 if value is None else feature.codes.get(value, len(feature.values)) + 1
    return "" if value is None else repr(value)


def compare(page, model, rows, positive=None, data=None):
    """Gives, for each row, whether it had a prediction."""
    number, features = len(model.trees), model.used_features
    page.show(model, tree=number, positive=positive, data=data)
    typed = [[entry_for(f, row[f.name]) for f in features] for row in rows]
    seen = page.run(READ_EACH_ROW.replace("ROWS", json.dumps(typed)))
    frame = pd.DataFrame(rows, dtype=object)
    explained = treespec.explain(model, frame, positive, background=data).to_frame()
    tree, root = model.trees[-1], sum(own.n_nodes for own in model.trees[:-1])
    for row, got, (_, expected) in zip(rows, seen, explained.iterrows(), strict=True):
        is_admitted = all(admitted(f).takes(row[f.name]) for f in features)
        path = ancestry(tree, reached_node(tree, row)) if is_admitted else []
        assert [node - root for node in got["lit"]] == path
        predicted = model.predict(row)
        if predicted is None:
            assert (got["outcome"], got["shares"], got["amounts"]) == ("No prediction", {}, {})
            continue
        if model.classes is None:
            assert float(got["outcome"]) == pytest.approx(predicted, rel=1e-14, abs=1e-15)
        else:
            assert model.classes[int(got["outcome"])] == predicted
            probabilities = model.predict_proba(row)
            assert got["shares"] or set(probabilities) <= {0, 1}
            for code, (share, text) in got["shares"].items():
                assert share == pytest.approx(probabilities[int(code)], abs=1e-14)
                assert text == percent_text(share)
        wanted = [expected[f.name] for f in features]
        slack = 1e-11 * (np.abs(wanted).sum() + abs(expected["base"])) + 1e-15
        amounts = [got["amounts"].get(str(field), 0) for field in range(len(features))]
        assert amounts == pytest.approx(wanted, abs=slack)
        assert got["base"] == pytest.approx(expected["base"], abs=slack)
    return [got["outcome"] != "No prediction" for got in seen]


QUICK = ("multiclass", "guards and null leaves")


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in CASES],
)
def test_every_kind_of_model(page, name):
    has_prediction = compare(page, *case(name))
    assert any(has_prediction)
    assert name != "guards and null leaves" or not all(has_prediction)


def test_many_different_numbers_are_unpacked(page):
    """More than a byte can name."""
    rows = customers(3).drop(columns="subscribed").to_dict("records")
    assert all(compare(page, boosted(40), rows))


def test_the_page_of_an_ensemble_grows_by_few_bytes_a_node(monkeypatch):
    monkeypatch.setattr(trees, "MOST_CARDS", 0)
    tree = large_tree().tree
    tree = tree.with_leaves(leaf._replace(predict=None) for _, leaf in tree.leaves())
    forests = (replace(large_tree(), trees=[tree] * n, combine=Combine("mean")) for n in (2, 12))
    small, large = (len(treespec.render(forest, format="html")) for forest in forests)
    assert (large - small) / (10 * tree.n_nodes) < 25


def test_a_tied_vote_goes_to_the_class_voted_for_first(page):
    model = close_vote(12, 4)[0]
    assert all(compare(page, weighed(model), [{"x": value} for value in range(12)]))


def test_the_positive_class_is_the_one_explained(page):
    model, rows = case("sigmoid calibration")
    assert any(compare(page, model, rows[:8], positive=model.classes[0]))


def test_weights_that_the_spec_lacks_are_counted_on_the_table(page):
    model, table = boosted(2, has_weights=False), customers(3000)
    rows = table.drop(columns="subscribed").head(4).to_dict("records")
    assert all(compare(page, model, rows, data=table))


@pytest.mark.slow
def test_a_very_deep_tree(page):
    assert all(compare(page, deep_model(), [{"x": 999, "y": 999}]))
