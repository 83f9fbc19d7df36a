"""Filling a row of formulas down, in the XML of a finished workbook.

XlsxWriter searches each formula for newer functions, which takes seconds for a thousand rows.
"""

import io
import re
import zipfile

ROW = "\u00a7"  # Stands for the row's number in a formula. No formula holds users' text.

_FIRST_SHEET = "xl/worksheets/sheet1.xml"
_ROW_OR_CELL = re.compile(r'(<(?:row|c) r="[A-Z]*)[0-9]+')
_DIMENSION = re.compile(r'(<dimension ref="A1:[A-Z]+)[0-9]+')


def filled_down(workbook: bytes, last_row: int) -> bytes:
    """The workbook with the third and last row of its first sheet repeated down to ``last_row``."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(result, "w") as copy:
        for member in source.infolist():
            content = source.read(member)
            if member.filename == _FIRST_SHEET:
                content = _filled_sheet(content.decode(), last_row)
            copy.writestr(member, content)
    return result.getvalue()


def _filled_sheet(xml: str, last_row: int) -> bytes:
    start, stop = xml.index('<row r="3"'), xml.index("</sheetData>")
    head = _DIMENSION.sub(rf"\g<1>{last_row}", xml[:start], count=1)
    pieces = _ROW_OR_CELL.sub(rf"\1{ROW}", xml[start:stop]).encode().split(ROW.encode())
    rows = (str(number).encode().join(pieces) for number in range(3, last_row + 1))
    return b"".join([head.encode(), *rows, xml[stop:].encode()])
