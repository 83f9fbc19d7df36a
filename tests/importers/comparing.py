"""Holding an import against its source, with none of the importer's own checking."""

import warnings

import numpy as np
import pandas as pd

import treespec


def reloaded(source, **options):
    text = treespec.dumps(treespec.import_model(source, **options))
    model = treespec.loads(text)
    assert treespec.dumps(model) == text
    return model


def trial_rows(model, rows, with_missing=True, unseen=True):
    """Real rows, edge rows, a missing value in each column and an unseen value in each category.

    ``with_missing`` may list the only columns that can have missing values.
    """
    edges = treespec.cases(model, limit=3000)[list(model.features)]
    plain = rows.astype({name: object for name in rows if rows[name].dtype.kind not in "fiu"})
    parts = [plain, edges]
    for name in rows:
        is_text = plain[name].dtype == object
        parts += [plain.head(20).assign(**{name: odd}) for odd in [np.nan, "new"][: 1 + is_text]]
    trial = pd.concat(parts, ignore_index=True)
    for name in rows:
        cells, stand_in = trial[name], plain[name].dropna().iloc[0]
        feature = model.features.get(name)
        if feature is not None and feature.is_category:
            if not unseen:
                cells = cells.where(cells.isin(feature.values) | cells.isna(), stand_in)
        elif plain[name].dtype != object:
            cells = cells.astype(float).clip(-3e38, 3e38)
        cells = cells.where(
            cells.notna(),
            np.nan if with_missing is True or name in (with_missing or ()) else stand_in,
        )
        trial[name] = cells.astype(object if plain[name].dtype == object else float)
    return trial


def like(trial, rows):
    """The trial rows with the training rows' pandas categories, where unseen is missing."""
    levels = {n: rows[n].dtype for n in rows if isinstance(rows[n].dtype, pd.CategoricalDtype)}
    known = {n: trial[n].where(trial[n].isin(t.categories)) for n, t in levels.items()}
    return trial.assign(**known).astype(levels)


def assert_same(
    source, rows, with_missing=True, unseen=True, tolerance=1e-9, prepare=like, **options
):
    """Import, save and load; demand the source's own answers on every trial row."""
    model = reloaded(source, **options)
    trial = trial_rows(model, rows, with_missing, unseen)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = np.ravel(source.predict(prepare(trial, rows)))
        if model.classes is None:
            np.testing.assert_allclose(model.predict(trial), theirs, tolerance, tolerance)
        else:
            assert model.predict(trial).tolist() == theirs.tolist()
            shares = source.predict_proba(prepare(trial, rows))
            np.testing.assert_allclose(model.predict_proba(trial), shares, tolerance, tolerance)
    return model


def conditions(model):
    return {str(c) for tree in model.trees for _, split in tree.splits() for c in split.conditions}


def varied_rows(model, rows, rng):
    """Real rows; then each with one cell replaced by an edge value, or by one that is odd."""
    edges, parts = treespec.cases(model, limit=600), [rows]
    for name, feature in model.features.items():
        odd = [np.nan, 0, -1, -0.5, -999, 1e-9, 1e9]
        if feature.is_category:
            odd = [np.nan, "new" if feature.kind == "text" else 77]
        values = pd.Series([*edges[name].dropna().unique(), *odd], dtype=object)
        if rows[name].dtype == bool:
            values = pd.Series([False, True])
        elif rows[name].dtype.kind in "fiu":
            values = values.astype(float).clip(-1e30, 1e30)
            values = values.astype(np.float32 if rows[name].dtype == np.float32 else float)
        chosen = rows.iloc[rng.integers(len(rows), size=len(values))].reset_index(drop=True)
        parts.append(chosen.assign(**{name: values}))
    return [part.reset_index(drop=True) for part in parts]


def assert_same_where_answered(source, rows, tolerance=1e-9, prepare=like, **options):
    """As ``assert_same``, for steps that may raise: the spec may abstain only where they do."""
    model = reloaded(source, **options)
    n_compared = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pending = varied_rows(model, rows, np.random.default_rng(0))
        while pending:
            part = pending.pop()
            try:
                theirs = np.ravel(source.predict(prepare(part, rows).copy()))
            except (ValueError, TypeError, KeyError):
                # The odd values come last, and are the likeliest cause.
                cut = len(part) - 7 if len(part) > 14 else len(part) // 2
                pending += [part[:cut], part[cut:]] if cut else []
                continue
            n_compared += len(part)
            part = like(part, rows) if prepare is like else part
            ours = model.predict(part)
            if model.classes is None:
                np.testing.assert_allclose(ours, theirs, tolerance, tolerance)
            else:
                assert ours.tolist() == theirs.tolist()
                shares = source.predict_proba(prepare(part, rows).copy())
                np.testing.assert_allclose(model.predict_proba(part), shares, tolerance, tolerance)
    assert n_compared > len(rows)
    return model
