"""A cell is read, or refused, in the same way wherever in the file it stands."""

import pytest

import treespec
from tests.support.paths import ROOT
from treespec.errors import DataError
from treespec.tables import decoding
from treespec.tables.inference import infer_column
from treespec.tables.sources import read_table

APPROVAL = ROOT / "examples" / "approval.yaml"


@pytest.fixture(params=["first block", "later block"])
def after_plain_rows(request, saved, monkeypatch):
    """Save some lines below 5,000 rows that tell nothing of the file's conventions."""
    if request.param == "later block":
        monkeypatch.setattr(decoding, "BLOCK_BYTES", 20_000)

    def save(lines, separator=";"):
        return saved(
            ("income;age;housing\n" + "900;30;own\n" * 5000).replace(";", separator) + lines
        )

    return save


def test_a_doubtful_point_is_refused(after_plain_rows, cli):
    path = after_plain_rows("50.000;30;rent\n")
    message = "line 5002: the point in '50.000' may mark decimals or thousands"
    with pytest.raises(DataError, match=message):
        read_table(path)
    assert message in cli("predict", APPROVAL, path).err
    assert cli("predict", APPROVAL, path, "--decimal", ",").out.endswith("50.000;30;rent;yes\n")


@pytest.mark.parametrize(
    ("lines", "separator", "income"),
    [
        ("50.000;30,5;rent\n", ";", 50_000),
        ("50.000;30.5;rent\n", ";", 50),
        ("50.000\t30,5\trent\n", "\t", 50_000),
        ("50.000\t30\trent\n", "\t", 50),
        ('"50,000.5",30,rent\n', ",", 50_000.5),
    ],
)
def test_a_proof_of_the_decimal_mark_counts(lines, separator, income, after_plain_rows):
    table = read_table(after_plain_rows(lines, separator))
    assert infer_column(table, "income").cells[[0, -1]].tolist() == [900, income]


def test_decimal_commas_that_show_too_late_are_refused(saved, small_blocks):
    path = saved("a\tb\n50.000\t1\n" + "1\t1\n" * 99 + "1\t2,5\n")
    with pytest.raises(DataError, match=r"line 2: the point in '50.000'"):
        read_table(path)


def test_a_space_before_a_quote(after_plain_rows):
    table = read_table(after_plain_rows('1; 2; "rent"\n'))
    assert infer_column(table, "housing").feature.values == ("own", "rent")


@pytest.mark.parametrize("housing", ["own", '"own; 05"'])
def test_a_leading_zero_makes_only_its_own_column_text(housing, after_plain_rows):
    table = read_table(after_plain_rows(f"900;07;{housing}\n"))
    assert infer_column(table, "age").feature.values == ("07", "30")
    assert table.column("income").dtype.kind == "i"


def test_every_value_counts_towards_a_column_of_dates():
    # Every second value is a date, and so would be all of an evenly spaced sample.
    days = [f"2024-0{month}-{day}" for month in (1, 2, 3) for day in range(10, 25)]
    cells = [cell for day in days for cell in (day, f"{day} or so")] * 3
    model = treespec.fit({"when": cells, "x": [1] * 270, "y": ["a", "b"] * 135}, target="y")
    assert "when" in model.features
