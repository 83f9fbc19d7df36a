import math

import treespec
from tests.codegen import engines

_TYPES = {"number": "FLOAT8", "text": "TEXT", "boolean": "BOOLEAN"}


def run(cases, folder, dialect, expression=False):
    with getattr(engines, dialect)() as engine:
        return [
            _answers(engine, f"table_{number}", case, dialect, expression)
            for number, case in enumerate(cases)
        ]


def _answers(engine, table, case, dialect, expression):
    model = case.model
    features = model.features.values()
    renamed = _renamed(model, dialect)
    types = {"row number": "INTEGER"}
    types |= {renamed.get(f.name, f.name): _TYPES[f.kind] for f in features}
    rows = [
        (number, *(_cell(row[f.name], f, number) for f in features))
        for number, row in enumerate(case.rows)
    ]
    engine.load(table, types, rows)
    settings = {"dialect": dialect, "columns": renamed}
    if expression:
        value = treespec.export(model, "sql", expression=True, **settings)
        sql = f"SELECT *, {value} AS prediction FROM {table}"
    else:
        proba = bool(model.classes) and case.with_proba
        sql = treespec.export(model, "sql", table=table, proba=proba, **settings)
    names, found = engine.query(sql)
    assert names[len(types)] == "prediction" and len(set(names)) == len(names)
    results = (row[len(types) :] for row in sorted(found, key=lambda row: row[0]))
    return [(label, shares if set(shares) - {None} else None) for label, *shares in results]


def _renamed(model, dialect):
    """Other columns for the features whose names no table of this engine can hold."""
    renamed, seen = {}, {b""}
    for position, name in enumerate(model.features):
        key = name.encode()[:63] if dialect == "postgres" else name.lower().encode()
        if key in seen:
            renamed[name] = f"column {position}"
        seen.add(key)
    return renamed


def _cell(value, feature, number):
    """Missing numbers are NULL and NaN in turn."""
    if feature.kind != "number":
        return value
    if value is None:
        return math.nan if number % 2 else None
    return float(value)
