"""The comparison of an import with the user's own object, and what is refused before it."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treespec
from tests.support.paths import library
from tests.support.source_models import CATEGORIES, NUMBERS, applicants, as_categories

ROWS, TARGETS = applicants()
WHOLE, WORTH = ROWS[NUMBERS].fillna(1.0), TARGETS["regression"]


def encoding(last):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, CATEGORIES), (StandardScaler(), NUMBERS))
    return make_pipeline(columns, last)


def change_library(monkeypatch, kind, change):
    """Make the library itself predict otherwise, as a new release might."""
    original = kind.predict
    monkeypatch.setattr(kind, "predict", lambda self, rows: change(original, self, rows))


def test_a_library_that_predicts_otherwise_fails_with_the_row(monkeypatch):
    source = DecisionTreeClassifier(max_depth=2).fit(ROWS[NUMBERS], TARGETS["binary"])
    change_library(
        monkeypatch,
        DecisionTreeClassifier,
        lambda predict, self, rows: np.where(rows.age.isna(), "yes", predict(self, rows)),
    )
    with pytest.raises(treespec.TreespecError, match=r"\{'age': None, .* gives 'yes' and .* 'no'"):
        treespec.import_model(source)


def test_probabilities_are_compared_where_the_classes_agree(monkeypatch):
    source = DecisionTreeClassifier(max_depth=1).fit(WHOLE, TARGETS["binary"])
    original = DecisionTreeClassifier.predict_proba
    monkeypatch.setattr(
        DecisionTreeClassifier, "predict_proba", lambda self, rows: original(self, rows) + 1e-7
    )
    with pytest.raises(treespec.TreespecError, match=r"the source gives \[0\.\d+, 0\.\d+\]"):
        treespec.import_model(source)


def test_a_cut_that_is_one_float_out_is_noticed(monkeypatch):
    source = DecisionTreeRegressor(max_depth=1).fit(WHOLE, WORTH)
    change_library(
        monkeypatch,
        DecisionTreeRegressor,
        lambda predict, self, rows: predict(self, np.nextafter(rows, math.inf)),
    )
    with pytest.raises(treespec.TreespecError, match="differs from its source"):
        treespec.import_model(source)


@pytest.mark.parametrize("form", ["frame", "array", "table", "csv", "parquet", "polars"])
def test_the_outermost_object_is_asked_about_every_row_of_data(form, monkeypatch, tmp_path):
    search = GridSearchCV(encoding(DecisionTreeRegressor(max_depth=3)), {}, cv=2).fit(ROWS, WORTH)
    rows = ROWS.assign(worth=WORTH)[["worth", *ROWS.columns[::-1]]]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    data = {
        "frame": lambda: rows,
        "array": ROWS.to_numpy,
        "table": lambda: treespec.read_table(tmp_path / "rows.csv"),
        "polars": lambda: library("polars").from_pandas(rows),
    }.get(form, lambda: tmp_path / f"rows.{form}")()
    if form != "polars":  # Its missing text is None, which this encoder has not seen.
        assert treespec.import_model(search, data=data) == treespec.import_model(search)

    income = ROWS.income.dropna().iloc[-1]
    change_library(
        monkeypatch,
        GridSearchCV,
        lambda predict, self, rows: predict(self, rows) + (np.asarray(rows["income"]) == income),
    )
    treespec.import_model(search)
    with pytest.raises(treespec.TreespecError, match=rf"of 400 rows of --data.*'income': {income}"):
        treespec.import_model(search, data=data)


def test_sparse_rows_are_asked_about_as_they_are():
    matrix = sparse.csr_matrix(WHOLE.to_numpy("float32"))
    last = library("xgboost").XGBRegressor(n_estimators=3, n_jobs=1)
    source = make_pipeline(MaxAbsScaler(), last).fit(matrix, WORTH)
    model = treespec.import_model(source, data=matrix)
    np.testing.assert_allclose(model.predict(matrix.toarray()), source.predict(matrix), 1e-5)
    # To XGBoost a stored zero is a number, and an absent one is missing.
    matrix.data[::2] = 0
    with pytest.raises(treespec.TreespecError, match="of 400 rows of --data"):
        treespec.import_model(source, data=matrix)


def test_data_that_the_source_does_not_take_as_it_is():
    """Text for pandas categories, and rows with missing values that were dropped for training."""
    booster = library("lightgbm").LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1)
    booster.fit(as_categories(ROWS), WORTH)
    assert treespec.import_model(booster, data=ROWS) == treespec.import_model(booster)
    strict = GradientBoostingRegressor(n_estimators=2).fit(WHOLE, WORTH)
    assert treespec.import_model(strict, data=ROWS) == treespec.import_model(strict)


def test_an_arrays_dropped_columns_may_hold_text(tmp_path):
    columns = make_column_transformer((StandardScaler(), [0, 2]))
    source = make_pipeline(columns, DecisionTreeRegressor(max_depth=3)).fit(ROWS.to_numpy(), WORTH)
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    assert treespec.import_model(source, data=tmp_path / "rows.csv") == treespec.import_model(
        source
    )


def test_the_check_does_not_warn_of_its_own_unseen_categories(caplog):
    treespec.import_model(encoding(DecisionTreeRegressor(max_depth=4)).fit(ROWS, WORTH))
    assert not caplog.records


def test_data_is_left_as_it_was():
    rows = WHOLE.to_numpy(copy=True)
    source = make_pipeline(StandardScaler(copy=False), DecisionTreeClassifier(max_depth=3))
    treespec.import_model(source.fit(rows.copy(), TARGETS["binary"]), data=rows)
    assert (rows == WHOLE.to_numpy()).all()


def test_data_must_have_the_models_columns():
    named = DecisionTreeRegressor(max_depth=2).fit(WHOLE, WORTH)
    with pytest.raises(treespec.TreespecError, match="no column for the model's input 'age'"):
        treespec.import_model(named, data=WHOLE.drop(columns="age"))
    unnamed = DecisionTreeRegressor(max_depth=2).fit(WHOLE.to_numpy(), WORTH)
    assert len(treespec.import_model(unnamed, data=WHOLE.assign(kind="a")).features) == 3
    with pytest.raises(treespec.TreespecError, match=r"takes 3 columns, but .* has 2"):
        treespec.import_model(unnamed, data=WHOLE.drop(columns="age"))


def subclass(kind, method):
    """A subclass whose method only calls the library's, so that no row could give it away."""

    def own(self, *args, **kwargs):
        return getattr(kind, method)(self, *args, **kwargs)

    return type("Custom", (kind,), {method: own})


def scaled_tree(scaler=StandardScaler, tree=DecisionTreeClassifier, pipeline=Pipeline):
    return pipeline([("scale", scaler()), ("tree", tree(max_depth=2, random_state=0))])


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda m: scaled_tree(pipeline=subclass(Pipeline, m)), "predict"),
        (lambda m: scaled_tree(pipeline=subclass(Pipeline, m)), "predict_proba"),
        (lambda m: scaled_tree(scaler=subclass(StandardScaler, m)), "transform"),
        (lambda m: scaled_tree(tree=subclass(DecisionTreeClassifier, m)), "predict"),
        (lambda m: subclass(DecisionTreeClassifier, m)(max_depth=2), "predict_proba"),
        (lambda m: subclass(GridSearchCV, m)(scaled_tree(), {}, cv=2), "predict"),
        (lambda m: subclass(library("xgboost").XGBClassifier, m)(n_estimators=1), "predict"),
    ],
)
def test_a_subclass_that_predicts_in_its_own_way_is_refused(make, method):
    source = make(method).fit(WHOLE, TARGETS["binary"] == "yes")
    with pytest.raises(treespec.TreespecError, match=f"Custom.*, which has its own {method}"):
        treespec.import_model(source)


def test_a_method_that_is_patched_on_is_refused():
    source = scaled_tree().fit(WHOLE, TARGETS["binary"])
    source.predict = lambda rows: np.full(len(rows), "no")
    with pytest.raises(treespec.TreespecError, match="Pipeline, whose predict method has been"):
        treespec.import_model(source)


def test_subclasses_that_only_train_in_their_own_way_are_imported():
    custom = scaled_tree(*(subclass(k, "fit") for k in scaled_tree.__defaults__))
    sources = [source.fit(WHOLE, TARGETS["binary"]) for source in (custom, scaled_tree())]
    assert treespec.import_model(sources[0]) == treespec.import_model(sources[1])
