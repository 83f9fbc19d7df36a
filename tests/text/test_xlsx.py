import io
import math
import re
import sys
import zipfile
from xml.etree import ElementTree

import pytest

from tests.support.paths import library
from tests.support.random_models import AWKWARD
from treespec.errors import OptionError
from treespec.text.xlsx import MAX_ROWS, Formula, Sheet, column_letters, is_kept, xlsx_bytes

openpyxl = library("openpyxl")
library("xlsxwriter")

TEXTS = [
    *AWKWARD,
    *("{=1+1}", "+1", "@x", "http://example.com", "#N/A", "a\r\nb", "\x00\x1b", "\ufffe\uffff"),
    *("<r>", "<r><t>x</t></r>", "<r>&</r>", "_x0041_", "_x0041_x0042_", "_x005F_"),
]


def stored_texts(content):
    """The workbook's strings, decoded as ECMA-376 says of ST_Xstring."""
    strings = ElementTree.fromstring(
        zipfile.ZipFile(io.BytesIO(content)).read("xl/sharedStrings.xml")
    )

    def decoded(run):
        return re.sub("_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), run.text or "")

    return ["".join(map(decoded, item.iterfind(".//{*}t"))) for item in strings]


def first_row(cells):
    book = openpyxl.load_workbook(io.BytesIO(xlsx_bytes([Sheet("Data", [cells])])))
    return next(book.active.rows)


def test_text_stays_the_same_text():
    assert stored_texts(xlsx_bytes([Sheet("Data", [TEXTS])])) == TEXTS
    assert {cell.data_type for cell in first_row(TEXTS)} == {"s"}


def test_a_control_character_beside_an_escape_is_replaced():
    assert stored_texts(xlsx_bytes([Sheet("Data", [["_x0041\x01"]])])) == ["_x0041\ufffd"]
    assert all(map(is_kept, TEXTS)) and not is_kept("_x0041\x01")


def test_cells_keep_their_types_and_every_digit():
    cells = [0.1 + 0.2, -7, True, None, math.nan, -math.inf, 10**15 + 1, Formula("1+1"), 1e300]
    wanted = [0.1 + 0.2, -7, True, None, None, "-inf", "1000000000000001", "=1+1", 1e300]
    assert [repr(cell.value) for cell in first_row(cells)] == list(map(repr, wanted))


def test_long_text_is_cut_between_characters():
    content = xlsx_bytes([Sheet("Data", [["x" * 32_767, "y" * 32_768, "a" + "🌳" * 20_000]])])
    assert stored_texts(content) == ["x" * 32_767, "y" * 32_766 + "…", "a" + "🌳" * 16_382 + "…"]


def test_the_bytes_hold_no_time():
    archive = zipfile.ZipFile(io.BytesIO(xlsx_bytes([Sheet("Data", [["a"], [1]], notes=["b"])])))
    assert {part.date_time[0] for part in archive.infolist()} == {1980}
    assert set(re.findall(rb"(\d{4})-\d\d-\d\dT", archive.read("docProps/core.xml"))) == {b"2000"}


def test_too_many_rows_are_refused():
    with pytest.raises(OptionError, match="needs 1,048,577 rows"):
        xlsx_bytes([Sheet("Data", [[1]] * (MAX_ROWS + 1))])


def test_an_absent_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(OptionError, match="pip install xlsxwriter"):
        xlsx_bytes([])


def test_column_letters():
    positions = [0, 25, 26, 701, 702, 16_383]
    assert list(map(column_letters, positions)) == ["A", "Z", "AA", "ZZ", "AAA", "XFD"]
