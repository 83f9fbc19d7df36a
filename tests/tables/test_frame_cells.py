"""Whatever kind of cell ``fit`` takes in a frame, ``predict`` takes too."""

import datetime
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import library
from treespec.errors import DataError
from treespec.model import Feature
from treespec.tables import cells
from treespec.tables.columns import read_column
from treespec.tables.sources import as_table

STEPS = np.array([1, 2, 3] * 8)
LABELS = list("aba" * 8)
DURATIONS = {
    "timedelta": pd.to_timedelta(STEPS, "h"),
    "timedelta in seconds": (STEPS * 3600).astype("m8[s]"),
    "timedelta objects": pd.Series([datetime.timedelta(hours=int(n)) for n in STEPS], dtype=object),
}
COLUMNS = DURATIONS | {
    "cut": pd.cut(STEPS, [0, 1, 2, 3]),
    "qcut": pd.qcut(STEPS + 0.5, 3),
    "intervals": pd.arrays.IntervalArray.from_arrays(STEPS, STEPS + 1),
    "periods": pd.PeriodIndex([f"2024-0{n}" for n in STEPS], freq="M"),
    "dates": pd.to_datetime(STEPS, unit="D"),
    "times": [datetime.time(n) for n in STEPS],
    "categories of timedeltas": pd.Categorical(pd.to_timedelta(STEPS, "h")),
    "categories of decimals": pd.Categorical([Decimal(f"{n}.10") for n in STEPS]),
    "fractions": [Fraction(1, int(n) + 1) for n in STEPS],
    "numbers among text": [1, "b", 2.5] * 8,
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_as_a_feature(kind, caplog):
    frame = pd.DataFrame({"x": COLUMNS[kind], "y": LABELS})
    model = treespec.loads(treespec.dumps(treespec.fit(frame, target="y", prune="none", keep="x")))
    assert list(model.predict(frame)) == LABELS
    assert list(model.predict(frame[1:2])) == ["b"]
    for column in (frame["x"].tolist(), frame["x"].to_numpy()):
        assert [model.predict({"x": cell}) for cell in column] == LABELS
    assert treespec.update(model, frame) == model
    assert "does not list" not in caplog.text


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_as_the_target(kind, task):
    frame = pd.DataFrame({"x": STEPS, "y": COLUMNS[kind]})
    model = treespec.fit(frame, target="y", task=task, prune="none")
    assert len(set(model.predict(frame))) == 3
    assert treespec.evaluate(model, frame).metrics["accuracy"] == 1
    assert treespec.update(model, frame) == model


@pytest.mark.parametrize("kind", DURATIONS)
def test_a_duration_is_a_number_of_seconds(kind, caplog):
    frame = pd.DataFrame({"x": DURATIONS[kind], "y": STEPS > 1}).reindex(range(25))
    model = treespec.fit(frame, target="y", prune="none")
    assert read_column(as_table(frame), Feature("x"))[:3].tolist() == [3600, 7200, 10800]
    assert not model.features["x"].is_category
    assert "Counted in seconds: x." in caplog.text
    assert [model.predict({"x": pd.Timedelta(minutes=n)}) for n in (61, 119)] == [False, True]
    assert np.isnan(read_column(as_table(frame), Feature("x"))[-1])
    regression = treespec.fit(frame, target="x", task="regression", prune="none")
    assert regression.predict({"y": False}) == 3600


def test_intervals_match_once_a_missing_value_has_made_their_ends_floats():
    frame = pd.DataFrame({"x": pd.cut(STEPS, [0, 1, 2, 3]), "y": LABELS})
    model = treespec.fit(frame, target="y", prune="none")
    assert model.predict({"x": pd.Interval(1.0, 2.0)}) == "b"


@pytest.mark.parametrize("kind", ["intervals", "periods", "timedelta"])
def test_through_parquet(kind, tmp_path):
    library("pyarrow")
    frame = pd.DataFrame({"x": COLUMNS[kind], "y": LABELS})
    frame.to_parquet(tmp_path / "t.parquet")
    model = treespec.fit(frame, target="y", prune="none")
    assert list(model.predict(tmp_path / "t.parquet")) == LABELS


def test_a_process_that_has_not_written_parquet_reads_its_periods(tmp_path):
    library("pyarrow")
    pd.DataFrame({"x": COLUMNS["periods"]}).to_parquet(path := tmp_path / "t.parquet")
    script = "import sys, treespec; print(treespec.read_table(sys.argv[1]).column('x')[0])"
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b"2024-01"


@pytest.mark.parametrize("digits", [400, 5000])
@pytest.mark.parametrize("others", [[1, 2], ["p", "q"]])
def test_a_number_beyond_float64_is_refused_at_its_place(digits, others):
    model = treespec.fit({"x": others, "y": ["a", "b"]}, target="y", prune="none")
    columns = {"x": [*others, 10**digits], "y": ["a", "b", "a"]}
    message = r"column 'x': this number is beyond 1\.8e308"
    for data in (columns, pd.DataFrame(columns, dtype=object)):
        for roles in ({"target": "y"}, {"target": "x"}, {"target": "y", "categorical": "x"}):
            with pytest.raises(DataError, match="row 3, " + message):
                treespec.fit(data, **roles)
        with pytest.raises(DataError, match="row 3, " + message):
            model.predict(data)
    with pytest.raises(DataError, match=message):
        model.predict({"x": 10**digits})


@pytest.mark.parametrize("nan", ["NaN", "sNaN"])
@pytest.mark.parametrize("others", [[Decimal(1), Decimal(2)], ["p", "q"]])
def test_a_decimal_nan_is_missing(nan, others):
    frame = pd.DataFrame({"x": [*others, Decimal(nan)], "y": list("abc")}, dtype=object)
    model = treespec.fit(frame, target="y", prune="none")
    assert model == treespec.fit(frame.assign(x=[*others, None]), target="y", prune="none")
    assert list(model.predict(frame)) == list("abc")
    assert model.predict({"x": Decimal(nan)}) == "c"
    assert treespec.fit(frame, target="x", prune="none").tree


def test_text_codes_that_arrive_as_integers_are_each_read_once(monkeypatch):
    read_number, calls = cells.read_number, []
    monkeypatch.setattr(cells, "read_number", lambda *a: calls.append(a) or read_number(*a))
    feature = Feature("x", "category", tuple(f"{n:05}" for n in range(500)))
    assert read_column(as_table({"x": range(500)}), feature).tolist() == list(range(500))
    assert len(calls) == 500
