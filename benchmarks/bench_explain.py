"""Contributions beside each library's own and shap's, and the time of a counterfactual."""

import statistics
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.pipeline import Pipeline

import treespec
from benchmarks.ensembles import TABLES, all_trained, trained
from benchmarks.timing import duration, print_table, race, ratio

N_ROWS, N_COUNTERFACTUALS = 10_000, 10
# What a person cannot change.
FIXED = {
    "adult": ["age", "race", "sex", "country", "fnlwgt"],
    "Telco": ["gender", "SeniorCitizen", "Partner", "Dependents"],
    "credit-g": ["age", "personal_status", "foreign_worker", "num_dependents"],
}


def unprepared(model):
    """The same trees, without anything that an earlier call has worked out."""
    return replace(model, check=False)


def as_shap_takes(ensemble, rows):
    """The trees and their input. shap reads no pipeline, and its encoder's time is not counted."""
    if not isinstance(ensemble.source, Pipeline):
        return ensemble.source, rows
    encoder, forest = ensemble.source
    encoded = pd.DataFrame(encoder.transform(rows), columns=encoder.get_feature_names_out())
    return forest, encoded


def library_contributions(source, rows):
    """Shape (rows, features), from the library itself on one thread, or from shap for a forest."""
    if isinstance(source, xgboost.XGBModel):
        matrix = xgboost.DMatrix(rows, enable_categorical=True, nthread=1)
        return source.get_booster().predict(matrix, pred_contribs=True)[:, :-1]
    if hasattr(source, "booster_"):
        return source.booster_.predict(rows, pred_contrib=True, num_threads=1)[:, :-1]
    return shap.TreeExplainer(source).shap_values(rows, check_additivity=False)[:, :, 1]


def many_rows(ensemble, n_rows):
    rows = pd.concat([ensemble.test, ensemble.train])
    rows = rows.sample(n_rows, replace=len(rows) < n_rows, random_state=0)
    source, their_rows = as_shap_takes(ensemble, rows)
    found = {}

    def ours():
        found["ours"] = treespec.explain(unprepared(ensemble.model), rows, threads=1).contributions

    def theirs():
        found["theirs"] = library_contributions(source, their_rows)

    times = race({"ours": ours, "theirs": theirs}, rounds=3, budget=3)
    difference = np.abs(found["ours"][list(their_rows)].to_numpy() - found["theirs"]).max()
    durations = map(duration, times.values())
    return [ensemble.name, *durations, ratio(times["theirs"], times["ours"]), f"{difference:.0e}"]


def one_row(ensemble):
    """Reading the row is a good part of so small a job, so here a forest's encoder is counted."""
    row = ensemble.test.iloc[:1]
    source, _ = as_shap_takes(ensemble, row)
    encode = ensemble.source[0].transform if isinstance(ensemble.source, Pipeline) else lambda x: x
    prepared = shap.TreeExplainer(source)
    jobs = [
        lambda: treespec.explain(unprepared(ensemble.model), row).contributions,
        lambda: shap.TreeExplainer(source).shap_values(encode(row), check_additivity=False),
        lambda: treespec.explain(ensemble.model, row).contributions,
        lambda: prepared.shap_values(encode(row), check_additivity=False),
    ]
    ours, theirs, ours_again, theirs_again = race(dict(enumerate(jobs)), 20, budget=0.5).values()
    return [
        *(ensemble.name, duration(ours), duration(theirs), ratio(theirs, ours)),
        *(duration(ours_again), duration(theirs_again), ratio(theirs_again, ours_again)),
    ]


def counterfactuals(ensemble, count=N_COUNTERFACTUALS):
    """The first held-out rows of each predicted class. Every second one has fixed columns."""
    source, test = ensemble.source, ensemble.test
    predicted = source.predict(test)
    positions = [*np.flatnonzero(predicted == 0)[:count], *np.flatnonzero(predicted == 1)[:count]]
    times, answers, n_confirmed = [], [], 0
    for number, position in enumerate(positions):
        fixed = FIXED[ensemble.name.rpartition(", ")[2]] if number % 2 else []
        row, to = test.iloc[[position]], 1 - predicted[position]

        def ask(row=row, to=to, fixed=fixed):
            answers.append(treespec.counterfactual(ensemble.model, row, to, fixed, ensemble.train))

        times.append(race({"ours": ask}, rounds=1)["ours"])
        if answers[-1].row is not None:
            changed = pd.DataFrame([answers[-1].row])
            changed = changed.astype(test.select_dtypes("category").dtypes.to_dict())
            n_confirmed += source.predict(changed)[0] == to
    found = [answer for answer in answers if answer.row is not None]
    return [
        *(ensemble.name, duration(statistics.median(times)), duration(max(times))),
        f"{sum(answer.is_proven for answer in answers)} of {len(answers)}",
        f"{n_confirmed} of {len(found)}",
        max(len(answer.changes) for answer in found),
    ]


def main(n_rows=N_ROWS):
    warnings.filterwarnings("ignore", "LightGBM binary classifier")  # From shap, at every call.
    ensembles = list(all_trained())
    bare = [trained(table, "forest", numbers_only=True) for table in TABLES]
    bare = [forest._replace(name=f"{forest.name} as numbers") for forest in bare]
    treespec.explain(ensembles[0].model, ensembles[0].test)  # Compile, or load what was compiled.
    print_table(
        f"Contributions of {n_rows:,} rows on one thread, preparation included",
        ["Model", "treespec", "Its library, or shap", "Ratio", "Largest difference"],
        (many_rows(ensemble, n_rows) for ensemble in ensembles),
    )
    print_table(
        "Contributions of one row of a frame",
        ["Model", "treespec", "shap", "Ratio", "treespec, prepared", "shap, prepared", "Ratio"],
        map(one_row, ensembles + bare),
    )
    counterfactuals(ensembles[2], count=2)  # Likewise.
    print_table(
        "Counterfactuals, with the training rows as data",
        ["Model", "Median", "Worst", "Proven", "Confirmed by the library", "Most changes"],
        map(counterfactuals, ensembles),
    )
