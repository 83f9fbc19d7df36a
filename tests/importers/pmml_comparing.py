"""Holding an imported PMML file against JPMML-Evaluator."""

import math
import random
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import treespec
from tests.importers.comparing import reloaded
from tests.support import jpmml

_NUMBER_KEYS = ("value", "leftMargin", "rightMargin", "lowValue", "highValue")


def _neighbours(number):
    single = np.float32(number)
    singles = [float(np.nextafter(single, np.float32(end))) for end in (-np.inf, np.inf)]
    halfway = [(float(single) + other) / 2 for other in singles]
    centres = [number, float(single), *halfway]
    doubles = [math.nextafter(centre, end) for centre in centres for end in (-math.inf, math.inf)]
    return [*centres, *singles, *doubles, number - 1, number + 1]


def _named_values(root, field):
    """Every value that the file names for a field, or for one derived from it."""
    names = {field.get("name")}
    for derived in root.iterfind(".//{*}DerivedField"):
        if any(part.get("field") in names for part in derived.iter()):
            names.add(derived.get("name"))
    naming = [e for e in root.iter() if e.get("field", e.get("name")) in names]
    parts = [part for element in naming for part in element.iter()]
    texts = [part.get(key) for part in parts for key in _NUMBER_KEYS if key in part.attrib]
    texts += [word for part in parts if part.tag.endswith("Array") for word in part.text.split()]
    if field.get("dataType") == "string":
        return [*dict.fromkeys(texts), "never listed"]
    if field.get("dataType") == "boolean":
        return [False, True]
    numbers = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce").dropna()
    exact = {float(texts[position]) for position in numbers.index}
    return [near for number in sorted(exact | {0.0}) for near in _neighbours(number)]


def edge_rows(path, model, count):
    """The spec's own edge rows, and as many again with one cell taken from the file's text."""
    root, rng = ElementTree.parse(path).getroot(), random.Random(0)
    fields = {field.get("name"): field for field in root.iterfind(".//{*}DataField")}
    uses = {use.get("name"): use for use in root.find("*/{*}MiningSchema")}
    values = {name: _named_values(root, fields[name]) for name in model.features}
    rows = treespec.cases(model, limit=count)[list(model.features)].astype(object)
    rows = rows.where(rows.notna(), None).to_dict("records")
    changes = [(name, value) for name in values for value in [None, *values[name]]]
    changes = rng.sample(changes, min(count, len(changes)))
    rows += [rng.choice(rows) | {name: value} for name, value in changes]
    for _ in range(count):
        rows.append({name: rng.choice(rows)[name] for name in values})
    frame = pd.DataFrame(rows, dtype=object)
    for name, feature in model.features.items():
        # A spec can tell a fraction from a whole number only by a list of the valid values.
        is_listed = feature.is_category and uses[name].get("invalidValueTreatment") != "asIs"
        is_listed &= fields[name].find("*") is not None
        if fields[name].get("dataType") == "integer" and not is_listed:
            whole = [None if x is None else round(np.clip(x, -1e9, 1e9)) for x in frame[name]]
            frame[name] = pd.Series(whole, dtype=object)
    return frame


def assert_as_jpmml(path, rows=None, result=None, count=300, tolerance=1e-9, may_all_fail=False):
    """Demand JPMML's ``result`` column, by default its target, and its probabilities."""
    model = reloaded(path)
    rows = edge_rows(path, model, count) if rows is None else rows
    theirs = jpmml.evaluate(path, rows)
    assert may_all_fail or theirs[result or model.target].notna().any()
    assert_agrees(model, rows, theirs, result, tolerance)
    return model


def assert_agrees(model, rows, theirs, result=None, tolerance=1e-9):
    expected, found = theirs[result or model.target], pd.Series(model.predict(rows))
    if model.classes is None:
        agrees = np.isclose(found, expected.astype(float), tolerance, tolerance, equal_nan=True)
    else:
        agrees = (found.astype(object) == expected) | (found.isna() & expected.isna())
        for label, probabilities in zip(model.classes, model.predict_proba(rows).T, strict=True):
            for column in theirs.filter(regex=rf"^[pP].*[(_=]{label}\)?$"):
                stated = theirs[column].astype(float)
                agrees &= np.isclose(probabilities, stated, tolerance, tolerance, equal_nan=True)
    wrong = rows.assign(ours=found, theirs=expected)[~np.asarray(agrees)]
    assert wrong.empty, f"{len(wrong)} of {len(rows)} rows differ:\n{wrong.head().to_string()}"


def trial_rows(path, model):
    """Edge rows, and numbers from all over the line."""
    rows = edge_rows(path, model, 60)
    spread = [None, -1e9, -50, -2, -1, -0.5, 0, 0.25, 1, 2, 3, 7, 50, 1e9]
    for name in sorted({"x", "z", "income"} & set(model.features)):
        rows = pd.concat([rows, rows.sample(len(spread), replace=True, random_state=0)])
        rows.iloc[-len(spread) :, rows.columns.get_loc(name)] = np.array(spread, object)
    rows = rows.reset_index(drop=True)
    if re.search('function="(ln|log10|ln1p|exp|expm1|pow)"', path.read_text()):
        rows = rows[_is_clear_of_cuts(model, rows)].reset_index(drop=True)
    return rows


def _is_clear_of_cuts(model, rows):
    """Java and C may round these functions differently, which moves a cut by its last digits."""
    numbers = [name for name, feature in model.features.items() if not feature.is_category]
    cells = rows[numbers].astype(float)
    nudges = (sign * 1e-14 * (1 + cells.abs()) for sign in (-1, 1))
    below, above = (model.apply(rows.assign(**(cells + nudge))) for nudge in nudges)
    return (below == above).reshape(len(rows), -1).all(axis=1) | (cells == 0).all(axis=1)


def comparable(path, folder):
    """One of sklearn2pmml's files, or a copy of it that JPMML scores as the file describes."""
    if path.stem not in ("first-tree", "calibrated-xgboost"):
        return path
    # Here JPMML gives every class the probability 0, unless the classes are text.
    target = 'name="y" optype="categorical" dataType='
    text = path.read_text().replace(f'{target}"integer"', f'{target}"string"')
    (folder / path.name).write_text(text)
    return folder / path.name


def tolerance_for(path):
    return 1e-5 if 'mathContext="float"' in path.read_text() else 1e-9
