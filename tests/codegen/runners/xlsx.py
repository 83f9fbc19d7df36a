"""LibreOffice, recalculating workbooks into which rows have been put."""

import io
import re
import subprocess
import zipfile
from xml.sax.saxutils import escape

import treespec
from tests.codegen.harness import tool
from tests.support.paths import library
from treespec.text.xlsx import column_letters

_SHEET = "xl/worksheets/sheet1.xml"


class Error(str):
    """A cell that holds an error, such as #N/A."""


def run(cases, folder):
    workbooks = []
    for case in cases:
        names = list(case.model.features)
        proba = bool(case.model.classes) and case.with_proba
        content = treespec.export(case.model, "xlsx", rows=len(case.rows), proba=proba)
        # The last column keeps a last row of missing values within the table.
        table = [[*names, "last"], *([*map(row.get, names), 1] for row in case.rows)]
        workbooks.append(pasted(content, table))
    return [[_answer(row) for row in rows[1:]] for rows in recalculated(workbooks, folder)]


def _answer(row):
    label, *shares, _, _, _ = row
    return label, shares if set(shares) - {None} else None


def pasted(content, table):
    """The workbook with a table in place of its header. The cells go straight into the XML, since
    libraries write too few digits."""
    archive, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    head, body, tail = re.split("</?sheetData>", archive.read(_SHEET).decode())
    rows = [re.findall("<c .*?(?:/>|</c>)", row, re.DOTALL) for row in body.split("</row>")[:-1]]
    start = len(rows[1])
    rows += [[] for _ in table[len(rows) :]]
    for number, cells in enumerate(table):
        places = (f"{column_letters(start + n)}{number + 1}" for n in range(len(cells)))
        rows[number][start:] = map(_cell, places, cells)
    body = "".join(f'<row r="{n}">{"".join(cells)}</row>' for n, cells in enumerate(rows, 1))
    # A formula's saved value would stand until someone edits a cell.
    body = re.sub("(?<=</f>)<v>[^<]*</v>", "", body)
    with zipfile.ZipFile(result, "w") as copy:
        for name in archive.namelist():
            changed = f"{head}<sheetData>{body}</sheetData>{tail}"
            copy.writestr(name, changed if name == _SHEET else archive.read(name))
    return result.getvalue()


def _cell(place, value):
    if value is None:
        return ""
    if isinstance(value, Error):
        return f'<c r="{place}" t="e"><f>{value}</f></c>'
    if isinstance(value, bool):
        return f'<c r="{place}" t="b"><v>{int(value)}</v></c>'
    if not isinstance(value, str):
        return f'<c r="{place}"><v>{value!r}</v></c>'
    text = re.sub("[\0-\x08\x0b-\x1f]", lambda found: f"_x{ord(found[0]):04X}_", escape(value))
    return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def recalculated(workbooks, folder):
    """For each workbook, the rows of its first sheet's visible formulas, header first."""
    names = [f"{number}.xlsx" for number in range(len(workbooks))]
    for name, content in zip(names, workbooks, strict=True):
        (folder / name).write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [tool("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, *names], cwd=folder, check=True, capture_output=True, timeout=600)
    return [_results(folder / "out" / name) for name in names]


def _results(path):
    book = library("openpyxl").load_workbook(path, read_only=True, data_only=True)
    rows = list(book.worksheets[0].values)
    book.close()
    header = [str(name) for name in rows[0]]
    n_results = next(n for n, name in enumerate(header) if name.startswith("in use"))
    remark = next(n for n, name in enumerate(header) if name.startswith(("remark", "Rows lack")))
    return [[_value(cell) for cell in (*row[:n_results], row[remark])] for row in rows]


def _value(cell):
    if isinstance(cell, str):
        return re.sub("_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), cell) or None
    return cell
