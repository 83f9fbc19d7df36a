"""A model that lists dates as categories never takes one of them for a new category."""

import pandas as pd
import pytest

import treespec

DAYS = pd.to_datetime(["2024-02-01", "2024-01-02", "2025-05-05"])
EXPECTED = ["first", "second", "other"]


def model_listing(layout):
    first, second = DAYS[:2].strftime(layout)
    return treespec.loads(
        "treespec: 1\nclasses: [first, second, other]\n"
        f"features: {{day: {{type: category, values: ['{first}', '{second}']}}}}\n"
        f"tree:\n  'day is \"{first}\"': {{predict: first}}\n"
        f"  'day is \"{second}\"': {{predict: second}}\n  else: {{predict: other}}"
    )


def saved(tmp_path, cells):
    pd.DataFrame({"day": cells}).to_csv(path := tmp_path / "days.csv", index=False)
    return path


@pytest.mark.parametrize("listed", ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y/%m/%d"])
def test_every_kind_of_table_gives_the_same_days(listed, tmp_path):
    frame = pd.DataFrame({"day": DAYS})
    frame.to_parquet(tmp_path / "days.parquet")
    frame.to_excel(tmp_path / "days.xlsx", index=False)
    model = model_listing(listed)
    for table in (frame, {"day": DAYS.date}, tmp_path / "days.parquet", tmp_path / "days.xlsx"):
        assert list(model.predict(table)) == EXPECTED
    for layout in ("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT00:00", "%Y-%m-%d 00:00:00.000"):
        assert list(model.predict(saved(tmp_path, DAYS.strftime(layout)))) == EXPECTED
    assert [model.predict({"day": day}) for day in DAYS] == EXPECTED


def test_leading_zeros_do_not_matter(tmp_path):
    path = saved(tmp_path, ["2/1/2024", "1/2/2024", "5/5/2025"])
    assert list(model_listing("%m/%d/%Y").predict(path)) == EXPECTED


def test_another_time_of_day_is_another_value(tmp_path):
    path = saved(tmp_path, ["2024-02-01 10:00", "2024-02-01 00:00+01:00", "unknown"])
    assert list(model_listing("%Y-%m-%d").predict(path)) == ["other"] * 3


@pytest.mark.parametrize(
    ("listed", "given"),
    [
        ("%Y-%m-%d", "%d/%m/%Y"),
        ("%Y-%m-%d", "%d %b %Y"),
        ("%m/%d/%Y", "%d.%m.%Y"),
        ("%m/%d/%Y", "%m/%d/%y"),
        ("%m/%d/%Y", "%Y-%m-%d"),
    ],
)
def test_another_layout_is_refused(listed, given, tmp_path):
    with pytest.raises(treespec.TreespecError, match=r"row 1.* dates that the model lists"):
        model_listing(listed).predict(saved(tmp_path, DAYS.strftime(given)))


def test_a_frame_of_dates_is_refused_where_the_listed_order_is_unknown():
    with pytest.raises(treespec.TreespecError, match="dates that the model lists"):
        model_listing("%m/%d/%Y").predict(pd.DataFrame({"day": DAYS}))
