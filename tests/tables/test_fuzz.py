"""A damaged text table is refused with a TreespecError, or can be fitted and predicted."""

import csv
import io
import random
import subprocess
import sys

import pytest

import treespec
from tests.support.fuzzing import fuzz
from tests.support.seeds import seed_ranges
from treespec.tables import decoding
from treespec.tables.dialect import Dialect
from treespec.tables.opening import open_table
from treespec.tables.options import ReadOptions

PLAIN = "x,kind,y\n1.5,a,no\n2,b,yes\n,a,no\n4e1,b,yes\n5,NA,no\n"
TABLES = [
    PLAIN,
    PLAIN.replace(",", "\t"),
    'Report\n\nx;kind;y\n1,5;"a;1";no\n2.000,5;"two\nlines";yes\n3;007;no\nTotal;;\n',
    '"x", "kind", "y"\r\n1, "a ""b""", "no"\r\n2, "c", "yes"\r\n,,\r\n',
    "x kind y\n1  a  no\n2  b  yes\n3  a  no\n",
    "@relation r\n@attribute x real\n@attribute y {no,yes}\n@data\n1,no\n?,'yes'\n% end\n",
]


@seed_ranges(150, 3000)
@pytest.mark.parametrize("block_bytes", [decoding.BLOCK_BYTES, 24])
def test_damaged_tables(block_bytes, seeds, saved, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block_bytes)

    def read(text):
        path = saved(text)
        table = treespec.read_table(path)
        with open_table(path, ReadOptions()) as opened:
            assert sum(len(rows) for _, rows in opened.file.parts({"y"})) == len(table)
        model = treespec.fit(table, target="y", prune="none")
        assert treespec.loads(treespec.dumps(model)) == model
        try:
            assert len(model.predict(table)) >= len(table)
        except treespec.TreespecError as error:
            raise AssertionError(f"fitted, and then refused: {error}") from error

    fuzz(read, TABLES, seeds)


@pytest.fixture
def tiny_cell_limit():
    usual = csv.field_size_limit(2)
    yield usual
    csv.field_size_limit(usual)


@pytest.mark.parametrize("dialect", [Dialect(","), Dialect(",", True), Dialect(" ", True)], ids=str)
def test_cells_over_the_csv_modules_limit_are_read_as_it_reads_others(dialect, tiny_cell_limit):
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices(["abc", "d", ",", " ", '"', '"', "\n", "\r\n", "\r"], k=12))
        lines = io.StringIO(text, newline="").readlines()
        csv.field_size_limit(2)
        found = list(dialect.rows(lines))
        csv.field_size_limit(tiny_cell_limit)
        assert found == list(dialect.rows(lines)), text


def test_a_long_cell_is_read_with_the_process_wide_limit_untouched(saved):
    path = saved('a,b\n1,"' + "x, y\n" * 100_000 + '"\n2,z\n')
    code = (
        "import csv, sys, treespec; limit = csv.field_size_limit();"
        "cell = treespec.read_table(sys.argv[1]).column('b')[0];"
        "print(len(cell), csv.field_size_limit() - limit)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path]).split() == [b"500000", b"0"]
