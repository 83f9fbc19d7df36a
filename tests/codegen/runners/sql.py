import math
import re

import treespec
from tests.codegen import engines
from tests.codegen.harness import Case
from tests.codegen.warehouses import WAREHOUSES, warehouse

_TYPES = {"number": "FLOAT8", "text": "TEXT", "boolean": "BOOLEAN"}
_FINITE_ONLY = ("mysql", "sqlserver")
# The names that no table can have, by each engine's manual.
_IMPOSSIBLE = {
    "mysql": lambda name: len(name) > 64 or name.endswith(" ") or max(name) > "\uffff",
    "sqlserver": lambda name: len(name) > 128,
    "snowflake": lambda name: len(name) > 255,
    "bigquery": lambda name: len(name) > 300 or re.search(r'[!"$()*,./;?@[-^`{}~\0-\x1f]', name),
}


def engine_for(dialect):
    return warehouse(dialect) if dialect in WAREHOUSES else getattr(engines, dialect)()


def storable(cases, dialect):
    """The cases without the rows that the engine cannot hold."""
    if dialect not in _FINITE_ONLY:
        return cases

    def finite_rows(case):
        return [row for row in case.rows if not {math.inf, -math.inf} & set(row.values())]

    return [Case(case.name, case.model, finite_rows(case), case.with_proba) for case in cases]


def run(cases, dialect, expression=False):
    with engine_for(dialect) as engine:
        return [
            answers(engine, f"table_{number}", case, dialect, expression)
            for number, case in enumerate(cases)
        ]


def added_values(engine, table, case, dialect, expression=False, **options):
    """Load the case's rows, and give the names and the values that the export adds to them."""
    model = case.model
    features = model.features.values()
    renamed = _renamed(model, dialect)
    types = {"row number": "INTEGER"}
    types |= {renamed.get(f.name, f.name): _TYPES[f.kind] for f in features}
    nan = None if dialect in _FINITE_ONLY else math.nan
    rows = [
        (number, *(_cell(row[f.name], f, nan if number % 2 else None) for f in features))
        for number, row in enumerate(case.rows)
    ]
    engine.load(table, types, rows)
    settings = {"dialect": dialect, "columns": renamed, **options}
    if expression:
        value = treespec.export(model, "sql", expression=True, **settings)
        sql = f"SELECT *, {value} AS prediction FROM {table}"
    else:
        sql = treespec.export(model, "sql", table=table, **settings)
    names, found = engine.query(sql)
    assert len(set(names)) == len(names)
    in_order = sorted(found, key=lambda row: row[0])
    return [name.lower() for name in names[len(types) :]], [row[len(types) :] for row in in_order]


def answers(engine, table, case, dialect, expression=False):
    proba = bool(case.model.classes) and case.with_proba and not expression
    names, results = added_values(engine, table, case, dialect, expression, proba=proba)
    assert names[0] == "prediction"
    return [(label, shares if set(shares) - {None} else None) for label, *shares in results]


def _renamed(model, dialect):
    """Other columns for the features whose names no table of this engine can hold."""
    renamed, seen = {}, {b""}
    for position, name in enumerate(model.features):
        key = name.encode()[:63] if dialect == "postgres" else name.lower().encode()
        if key in seen or (dialect in _IMPOSSIBLE and _IMPOSSIBLE[dialect](name)):
            renamed[name] = f"column {position}"
        seen.add(key)
    return renamed


def _cell(value, feature, missing_number):
    if feature.kind != "number":
        return value
    return missing_number if value is None else float(value)
