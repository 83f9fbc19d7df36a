"""Weka's ARFF files: a list of attributes, and then rows with commas between their cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from treespec.errors import DataError, brief
from treespec.tables.delimited import DelimitedFile
from treespec.tables.dialect import check_length
from treespec.tables.options import ReadOptions

_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = re.compile(rf"""{_QUOTED}|%.*|[^,\s]+""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(head: str) -> bool:
    return bool(_START.match(head))


def arff_file(
    blocks: Iterator[str], source: str, options: ReadOptions, expected: Sequence[str]
) -> DelimitedFile:
    """The file as CSV with the same line numbers, in which the names replace ``@data``."""
    batches = _lines(blocks, source)
    names: list[str] = []
    nominal, n_lines = set(), 0
    for lines in batches:
        for index, line in enumerate(lines):
            n_lines += 1
            if attribute := _ATTRIBUTE.match(line):
                if attribute[2].startswith("{"):
                    nominal.add(len(names))
                names.append(_as_csv(attribute[1]))
            elif line.lower().startswith("@data") and names:
                header = "\n" * (n_lines - 1) + ",".join(names) + "\n"
                rows = _rows(chain([lines[index + 1 :]], batches), n_lines + 1, source)
                na = "?" if options.na is None else options.na
                stated = replace(
                    options, separator=",", decimal=".", na=na, header=True, header_line=n_lines
                )
                file = DelimitedFile(chain([header], rows), source, stated, expected)
                file.nominal = frozenset(nominal)
                return file
            elif line and not line.lower().startswith(("%", "@relation")):
                raise DataError(
                    f"{source}, line {n_lines}: {brief(line)} is not an ARFF attribute with a name "
                    "and a type. Correct it, or save the table as CSV."
                )
    raise DataError(f"{source} is an ARFF file that ends before its @data line. Fetch it again.")


def _lines(blocks: Iterator[str], source: str) -> Iterator[list[str]]:
    """Each block's complete lines, without their padding."""
    rest, line = "", 1
    for block in blocks:
        *lines, rest = (rest + block).split("\n")
        line += len(lines)
        check_length([rest], [line], source)
        yield [text.strip() for text in lines]
    if rest:
        yield [rest.strip()]


def _rows(batches: Iterator[list[str]], first_line: int, source: str) -> Iterator[str]:
    for lines in batches:
        rows = []
        for number, line in enumerate(lines, first_line):
            if line.startswith("{"):
                raise DataError(
                    f"{source}, line {number}: this is a sparse ARFF row. Write out every cell, "
                    "as Weka's SparseToNonSparse filter does."
                )
            cells = (cell for cell in _CELL.findall(line) if not cell.startswith("%"))
            rows.append(",".join(map(_as_csv, cells)) + "\n")
        first_line += len(lines)
        yield "".join(rows)


def _as_csv(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        cell = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return '"' + cell.replace('"', '""') + '"' if re.search('[,"\r\n]', cell) else cell
