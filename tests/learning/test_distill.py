import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT, library
from tests.support.random_models import KINDS, random_format_2_model, random_rows

APPLICANTS = pd.read_csv(ROOT / "examples" / "applicants.csv")


def forest_and_rows(n_classes, n_rows=600):
    ensemble, rng = library("sklearn.ensemble"), np.random.default_rng(n_classes)
    rows = pd.DataFrame(rng.normal(size=(2 * n_rows, 3)).round(2), columns=["a", "b", "c"])
    score = rows.a + rows.b * (rows.c > 0) + rng.normal(size=len(rows))
    kind = ensemble.RandomForestClassifier if n_classes else ensemble.RandomForestRegressor
    y = pd.qcut(score, n_classes, labels=False) if n_classes else score
    forest = kind(10, max_depth=4, random_state=0).fit(rows[:n_rows], y[:n_rows])
    return forest, rows[:n_rows], rows[n_rows:]


@pytest.mark.parametrize("counts_only", [False, True])
def test_an_updated_tree_no_longer_claims_to_follow_the_source(counts_only):
    forest, rows, _ = forest_and_rows(2)
    tree = treespec.distill(treespec.import_model(forest), rows, max_leaves=4)
    rows = rows.assign(y=(rows.a > 0).astype(int))
    updated = treespec.update(tree, rows, target="y", counts_only=counts_only)
    assert "follows" in str(treespec.rules(tree)) and "follows" not in str(treespec.rules(updated))
    assert "fidelity" not in updated.training
    assert updated.predict_proba(rows)[:, 1].mean() == pytest.approx(rows.y.mean())


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_leaves_hold_the_mean_of_the_source_and_fidelity_holds_on_new_rows(n_classes):
    forest, rows, new = forest_and_rows(n_classes)
    model = treespec.import_model(forest)
    tree = treespec.distill(model, rows, max_leaves=6)
    assert tree.combine is None and tree.tree.n_leaves == 6
    theirs, ours = (m.predict_proba if n_classes else m.predict for m in (forest, tree))
    leaves = tree.apply(rows)
    means = pd.DataFrame(theirs(rows)).groupby(leaves).transform("mean")
    np.testing.assert_allclose(pd.DataFrame(ours(rows)), means, atol=1e-6)
    assert [leaf.rows for _, leaf in tree.tree.leaves()] == np.bincount(leaves)[1:].tolist()
    r2 = library("sklearn.metrics").r2_score(
        theirs(new), ours(new), multioutput="variance_weighted"
    )
    assert tree.training["fidelity"]["r2"] == pytest.approx(r2, abs=0.08)
    if n_classes:
        same = np.mean(forest.predict(new) == tree.predict(new))
        assert tree.training["fidelity"]["same_class"] == pytest.approx(same, abs=0.08)
    again = treespec.distill(model, rows.sample(frac=1, random_state=0), max_leaves=6, threads=1)
    assert treespec.dumps(again) == treespec.dumps(tree)
    assert treespec.loads(treespec.dumps(tree)) == tree


def test_fidelity_is_not_measured_on_the_rows_that_grew_the_tree():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.permutation(60)})
    noise = treespec.fit(rows, rng.normal(size=60), prune="none")
    tree = treespec.distill(noise, rows, max_leaves=60)
    np.testing.assert_allclose(tree.predict(rows), noise.predict(rows))
    assert tree.training["fidelity"]["r2"] < 0


def test_a_small_tree_is_recovered_with_no_needless_split():
    model = treespec.load(ROOT / "examples" / "approval.yaml")
    tree = treespec.distill(model, APPLICANTS)
    np.testing.assert_allclose(
        tree.predict_proba(APPLICANTS), model.predict_proba(APPLICANTS), atol=1e-6
    )
    assert tree.tree.n_leaves <= 6


def test_the_tree_keeps_the_models_threshold():
    forest, rows, _ = forest_and_rows(2)
    spec = treespec.dumps(treespec.import_model(forest))
    model = treespec.loads(spec.replace("method: mean", "method: mean, threshold: 0.25"))
    tree = treespec.distill(model, rows)
    assert np.array_equal(tree.predict(rows), tree.predict_proba(rows)[:, 1] > 0.25)
    assert treespec.check(tree, ignore=["needless"]).passed


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_followed(kind):
    for seed in range(4):
        model = random_format_2_model(seed, kind, awkward=False, depth=2, n_trees=2)
        rows = pd.DataFrame(random_rows(model, seed, 150))
        predicted = rows[pd.notna(model.predict(rows))]
        if len(predicted) < 5:
            with pytest.raises(treespec.TreespecError, match="predicts only"):
                treespec.distill(model, rows)
            continue
        tree = treespec.loads(treespec.dumps(treespec.distill(model, rows, max_leaves=4)))
        counted = np.bincount(tree.apply(predicted), minlength=tree.tree.n_leaves + 1)
        assert [0, *(leaf.rows for _, leaf in tree.tree.leaves())] == counted.tolist()


def test_the_command_and_the_lists_say_whose_figures_they_are(cli, tmp_path):
    forest, rows, _ = forest_and_rows(2)
    spec, data, small = tmp_path / "forest.yaml", tmp_path / "rows.csv", tmp_path / "tree.yaml"
    treespec.save(treespec.import_model(forest), spec)
    rows.to_csv(data, index=False)
    assert cli("rules", spec).out.endswith("use treespec distill.\n")
    result = cli("distill", spec, data, "--max-leaves", 4, "--min-samples-leaf", "20%", "-o", small)
    assert result.code == 0 and "get the model's class" in result.err
    assert min(leaf.rows for _, leaf in treespec.load(small).tree.leaves()) >= 120
    assert "mean probabilities" in cli("rules", small).out
    listed = cli("segments", small).out
    assert "model expects" in listed and "interval" not in listed


@pytest.mark.parametrize(
    ("n_classes", "policy"),
    [
        (2, ["probability of 1 never rises as b rises", "when a <= -1, predict 1"]),
        (3, ["never uses a"]),
        (0, ["prediction never rises as b rises", "predict at most 0.5"]),
    ],
)
def test_the_tree_keeps_a_policy_that_the_model_breaks(n_classes, policy):
    forest, rows, _ = forest_and_rows(n_classes, n_rows=200)
    model = treespec.import_model(forest)
    assert not any(verdict.holds for verdict in treespec.check(model, policy).verdicts)
    tree = treespec.distill(model, rows, max_leaves=8, policy=policy)
    assert 1 < tree.tree.n_leaves <= 8
    assert treespec.check(treespec.loads(treespec.dumps(tree)), policy).passed
    assert sum(leaf.rows for _, leaf in tree.tree.leaves()) == len(rows)
