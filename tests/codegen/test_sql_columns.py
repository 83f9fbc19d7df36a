"""Columns as real tables hold them, and the names of the columns that a query adds."""

import pandas as pd
import pytest

import treespec
from tests.codegen import engines
from tests.codegen.engines import DIALECTS
from tests.support.conditions import either_side
from treespec.model import ClassLeaf, Feature, Model, Tree
from treespec.model.conditions import among, only_missing

# By dialect: x under each collation that takes different texts for the same.
_LOOSE = {
    "sqlite": ["x COLLATE NOCASE", "x COLLATE RTRIM"],
    "duckdb": ["x COLLATE NOCASE", "x COLLATE NOACCENT"],
    "postgres": ["x COLLATE loose", "x::citext"],
    "mysql": ["x COLLATE utf8mb4_unicode_ci", "x COLLATE utf8mb4_bin"],
    "spark": ["x COLLATE UTF8_LCASE", "x COLLATE UTF8_BINARY_RTRIM"],
}


def one_split(conditions):
    branches = [(condition, ClassLeaf(number)) for number, condition in enumerate(conditions)]
    return Model(Tree.build(branches, lambda node: node), classes=range(len(branches)))


def by_value(*values):
    """A class for each value, one for any other, and one for a missing value."""
    x = Feature("x", "category", values)
    other = among(x, [])._replace(unlisted=True)
    return one_split([*(among(x, [value]) for value in values), other, only_missing(x)])


def assert_predicts(engine, dialect, model, table, wanted):
    """Both forms of query give ``wanted``, in the order of the table's column n."""
    select = treespec.export(model, "sql", dialect=dialect, table=table)
    bare = treespec.export(model, "sql", dialect=dialect, expression=True)
    for sql in (f"SELECT prediction FROM ({select}) AS scored", f"SELECT {bare} FROM {table}"):
        assert [found for (found,) in engine.query(f"{sql} ORDER BY n")[1]] == list(wanted)


def add_view(engine, dialect, name, column):
    kind = "VIEW" if dialect == "mysql" else "TEMPORARY VIEW"
    engine.execute(f"CREATE {kind} {name} AS SELECT n, {column} AS x FROM cells")


@pytest.mark.parametrize(
    ("dialect", "stored"),
    [("sqlite", "TEXT"), ("sqlite", "BOOLEAN"), ("sqlite", ""), ("mysql", "VARCHAR(20)")],
)
def test_what_a_csv_import_leaves_is_read_as_predict_reads_the_file(dialect, stored, tmp_path):
    words = ["True", "FALSE", "true", " false ", "1", "0", "1.0", " 0 ", "", "NA"]
    numbers = [*words, "2", "+2.0", "1e-3", "inf", "-Infinity", "+INF", "nan"]
    x = Feature("x")
    number_model = one_split([*either_side(x, 0.5), only_missing(x)])
    tries = [(by_value(False, True), words), (by_value(0, 1, 2), numbers), (number_model, numbers)]
    with getattr(engines, dialect)() as engine:
        for number, (model, cells) in enumerate(tries):
            path = tmp_path / "cells.csv"
            path.write_text("n,x\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
            engine.load(f"cells_{number}", {"n": "INTEGER", "x": stored}, list(enumerate(cells)))
            assert_predicts(engine, dialect, model, f"cells_{number}", model.predict(path))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_collation_does_not_make_different_texts_equal(dialect):
    cells = ["own", "Own", "OWN", "own ", "ówn", "Yes", "yes", "Yes ", "1", "1 ", None]
    models = [by_value("own", "Own"), by_value("Yes", "No"), by_value("1", "2")]
    with getattr(engines, dialect)() as engine:
        engine.load("cells", {"n": "INTEGER", "x": "TEXT"}, list(enumerate(cells)))
        if dialect == "postgres":
            engine.connection.execute("CREATE EXTENSION citext")
            engine.connection.execute(
                "CREATE COLLATION loose "
                "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
            )
        for number, column in enumerate(_LOOSE[dialect]):
            add_view(engine, dialect, f"loose_{number}", column)
            for model in models:
                wanted = model.predict(pd.DataFrame({"x": cells}))
                assert_predicts(engine, dialect, model, f"loose_{number}", wanted)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_that_a_reader_made_numbers_or_booleans_finds_its_category(dialect):
    with getattr(engines, dialect)() as engine:
        engine.load("cells", {"n": "INTEGER"}, [(1,), (2,), (3,)])
        add_view(engine, dialect, "numbers", "n")
        assert_predicts(engine, dialect, by_value("01", "02"), "numbers", [0, 1, 2])
        if dialect not in ("sqlite", "mysql"):  # They have no booleans.
            add_view(engine, dialect, "flags", "NULLIF(n, 3) = 1")
            assert_predicts(engine, dialect, by_value("Yes", "No"), "flags", [0, 1, 3])


def test_duckdb_reads_an_enum_and_ignores_the_default_collation():
    with engines.duckdb() as engine:
        engine.load("cells", {"n": "INTEGER", "x": "TEXT"}, [(0, "Yes"), (1, "YES")])
        add_view(engine, "duckdb", "enums", "x::ENUM('Yes', 'YES')")
        engine.connection.execute("SET default_collation = 'nocase'")
        for table in ("cells", "enums"):
            for model in (by_value("Yes", "No"), by_value("Yes", "Perhaps")):
                assert_predicts(engine, "duckdb", model, table, [0, 2])


def added_columns(dialect, classes, column="x"):
    model = Model(Tree((ClassLeaf(classes[0]),)), [Feature(column)], classes)
    with getattr(engines, dialect)() as engine:
        engine.load("data", {column: "FLOAT8"}, [(0.0,)])
        return engine.query(treespec.export(model, "sql", dialect=dialect, proba=True))[0][1:]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_probability_is_named_after_its_class_as_in_cases(dialect):
    classes = ("<=50K", ">50K", "a b.c", "it's \"`", "two\nlines")
    wanted = ["prediction", *(f"proba_{label}" for label in classes)]
    assert added_columns(dialect, classes) == wanted
    assert list(treespec.cases(Model(Tree((ClassLeaf(">50K"),)), classes=classes))) == wanted


@pytest.mark.parametrize(
    ("dialect", "classes", "wanted"),
    [
        ("sqlite", ("a", "A", "A_2"), ["proba_a", "proba_A_3", "proba_A_2"]),
        ("duckdb", ("taken", "b"), ["proba_taken_2", "proba_b"]),
        ("duckdb", ("{{ run }}", "${env:HOME}"), ["proba_run", "proba_env_HOME"]),
        (
            "postgres",
            ("a", "A", "x" * 70, "x" * 71),
            ["proba_a", "proba_A", f"proba_{'x' * 57}", f"proba_{'x' * 55}_2"],
        ),
    ],
)
def test_a_name_changes_only_where_the_engine_cannot_take_it(dialect, classes, wanted):
    assert added_columns(dialect, classes, "proba_taken")[1:] == wanted


def test_cases_renames_its_results_as_predict_does_where_a_feature_has_their_name():
    model = Model(Tree((ClassLeaf("a"),)), [Feature("prediction")], "ab")
    assert list(treespec.cases(model)) == ["prediction", "prediction_2", "proba_a_2", "proba_b_2"]
