"""One table, saved in the ways that people save it, reads the same."""

import bz2
import csv
import gzip
import io
import lzma
import random
import sys
import unicodedata

import numpy as np
import pytest

import treespec
from tests.support.paths import public
from treespec.errors import DataError, OptionError, TreespecError
from treespec.tables import decoding
from treespec.tables.inference import infer_column
from treespec.tables.sources import read_table

CLEAN = """name,income,city,ok
"Smith, J",42000.5,Köln,yes
Lee,1200,München,no
Roy,,Köln,yes
Fox,0.25,Gießen,no
"""
EXPECTED = {
    "name": ["Smith, J", "Lee", "Roy", "Fox"],
    "income": [42000.5, 1200, None, 0.25],
    "city": ["Köln", "München", "Köln", "Gießen"],
    "ok": ["yes", "no", "yes", "no"],
}


def contents(path, **options):
    table, columns = read_table(path, **options), {}
    for name in table.names:
        feature, cells, _ = infer_column(table, name)
        values = [*feature.values, None]
        columns[name] = [
            values[cell] if feature.is_category else None if np.isnan(cell) else cell
            for cell in cells.tolist()
        ]
    return columns


def resaved(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


SEMICOLONS = resaved(delimiter=";")
SAVINGS = {
    "clean": CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "BOM before a quote": "\ufeff" + resaved(quoting=csv.QUOTE_ALL),
    "CRLF": resaved(),
    "CR": resaved(lineterminator="\r"),
    "CR without quotes": resaved(lineterminator="\r", delimiter=";"),
    "no last line end": CLEAN.strip(),
    "tabs": resaved(delimiter="\t"),
    "bars": resaved(delimiter="|"),
    "spaced": resaved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded": SEMICOLONS.replace(";", " ; "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands commas": CLEAN.replace("42000.5", '"42,000.5"').replace("1200", '"1,200"'),
    "thousands points": SEMICOLONS.replace(".", ",")
    .replace("42000", "42.000")
    .replace("12", "1.2"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("42000", "42\u202f000"),
    "exponents": CLEAN.replace("1200", "1.2E+3"),
    "full-width digits": CLEAN.replace("1200", "１２００"),
    "NFD": unicodedata.normalize("NFD", CLEAN),
    "NUL padding": CLEAN.replace("Lee", "Lee\0\0"),
    "empty rows": CLEAN.replace("\nLee", "\n\n  \nLee") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Applicants, by date\n\n" + CLEAN,
    "padded title": "Applicants,,,\nExported,2024-01-31,by me,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "group names": "Who,,Where,What\n" + CLEAN,
    "totals": CLEAN + "Total,43200.75,,\n",
    "UTF-16": resaved(delimiter="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2, small blocks": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "title with many commas": "Applicants, by date, town, pay, and outcome\n" + CLEAN,
    "title as wide as the table": "Exported,2024-01-31,by,me\n" + CLEAN,
    **{
        f"{word} for missing": CLEAN.replace(",,", f",{word},")
        for word in ("NA", "N/A", "NULL", " ?")
    },
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_savings_read_alike(saving, saved):
    assert contents(saved(SAVINGS[saving])) == EXPECTED


def test_stdin(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVINGS["gzip"])))
    assert contents("-") == EXPECTED


def test_columns_lined_up_with_spaces(saved):
    assert contents(saved("  x   y\n1.5   a \n 22   b\n")) == {"x": [1.5, 22], "y": ["a", "b"]}
    assert contents(saved("home town\nNew York\n")) == {"home town": ["New York"]}


OUTINGS = {
    "sky": ["sun", "sun", "rain", "rain"],
    "wind": ["weak", "strong", "weak", "strong"],
    "go": ["yes", "no", "yes", "no"],
}


@pytest.mark.parametrize("names", [["sky", "wind", "go"], ["sky", "go"]])
def test_words_between_spaces(names, saved):
    rows = zip(*([name, *OUTINGS[name]] for name in names), strict=True)
    assert contents(saved("\n".join(map(" ".join, rows)))) == {n: OUTINGS[n] for n in names}


def test_a_single_column_keeps_its_spaces(saved):
    towns = ["New York", "New Delhi", "San Diego", "New York"]
    assert contents(saved("\n".join(["home town", *towns]))) == {"home town": towns}
    with pytest.raises(DataError, match="'space' with --separator"):
        treespec.fit(saved("sky go\nsun yes\nrain no\n"), target="go")


def test_arff(saved, cli, tmp_path):
    path = saved(
        "% outings\n@relation outings\n@attribute sky {sun,rain}\n@attribute wind numeric\n"
        "@attribute go {yes,no}\n@data\nsun,1,yes\nsun,9,no\nrain,2,yes\nrain,8,no\n"
    )
    assert contents(path) == OUTINGS | {"wind": [1, 9, 2, 8]}
    treespec.save(treespec.fit(path, target="go", prune="none"), tmp_path / "m.yaml")
    out = cli("predict", tmp_path / "m.yaml", path).out
    assert out.startswith("sky,wind,go,prediction\nsun,1,yes,yes\nsun,9,no,no\n")


def test_arff_quotes_comments_and_numbered_categories(saved, small_blocks):
    header = (
        "@RELATION r\r\n@ATTRIBUTE 'home town' STRING\r\n\r\n@attribute grade{1,2}\r\n@DATA\r\n"
    )
    path = saved(header + "'O\\'Hare, IL' , 2 % far\r\n% a comment\r\nNA,?\r\n\"5%\",1\r\n" * 9)
    assert contents(path) == {
        "home town": ["O'Hare, IL", "NA", "5%"] * 9,
        "grade": [2, None, 1] * 9,
    }
    assert infer_column(read_table(path), "grade").feature.values == (1, 2)


@pytest.mark.parametrize("seed", range(12))
def test_any_cells_survive_any_block_boundary(seed, saved, small_blocks):
    rng = random.Random(seed)
    pieces = ["a", "é", "年", ",", ";", '"', "\n", "\r\n", "\r", " ", "\u2028", "1"]
    rows = [["x" + "".join(rng.choices(pieces, k=3)) + "x" for _ in "ab"] for _ in range(30)]
    text, separator = io.StringIO(), rng.choice(",;\t")
    csv.writer(text, delimiter=separator).writerows([["a", "b"], *rows])
    encoding = rng.choice(["utf-8", "utf-16", "gb18030"])
    path = saved(text.getvalue().encode(encoding))
    read = contents(path, separator=separator, encoding=encoding, header_line=1)
    assert list(map(list, zip(*read.values(), strict=True))) == rows


@pytest.mark.parametrize(("separator", "decimal"), [",.", ";,"])
@pytest.mark.parametrize("missing", ["", "? "], ids=["by pandas", "by Python"])
def test_every_float64_comes_back_exactly(separator, decimal, missing, saved):
    bits = np.random.default_rng(0).integers(0, 2**64, 1500, dtype=np.uint64).view(np.float64)
    numbers = [*bits[np.isfinite(bits)].tolist(), *np.random.default_rng(1).random(500).tolist()]
    lines = [f"{cell}{separator}a".replace(".", decimal) for cell in [missing, *numbers]]
    assert contents(saved("\n".join([f"x{separator}y", *lines])))["x"] == [None, *numbers]


def test_a_wide_table(saved, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    rows = np.random.default_rng(0).integers(99, size=(13, 250))
    lines = [",".join(map(str, row)) for row in [range(250), *rows]]
    path = saved("\n".join(lines))
    assert list(contents(path).values()) == rows.T.tolist()


def test_an_unusual_encoding_is_named_and_can_be_overridden(saved, caplog):
    assert contents(saved("地区,好\n北京,是\n上海,否\n".encode("gbk")))["地区"] == ["北京", "上海"]
    assert "as gb18030, which gives '地区'" in caplog.text.lower()
    caplog.clear()
    assert contents(saved("a\nŁ\n".encode("iso8859-2")), encoding="iso8859-2") == {"a": ["Ł"]}
    contents(saved(CLEAN))
    assert not caplog.text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1252", ["âge", "élevé"]), ("gbk", ["性别", "男"]), ("cp932", ["年齢", "いいえ"])],
)
def test_a_few_words_among_many_numbers(encoding, words, saved):
    rows = "".join(f"{words[1]},{n / 7},{n * 31},{n / 3}\n" for n in range(300))
    assert contents(saved(f"{words[0]},a,b,c\n{rows}".encode(encoding)))[words[0]][0] == words[1]


def test_the_first_accent_may_come_late(saved, small_blocks):
    path = saved(("city,n\n" + "Bonn,1\n" * 90 + "Köln,2\nGießen,3\n").encode("cp1252"))
    assert contents(path)["city"][-2:] == ["Köln", "Gießen"]


def test_a_change_of_encoding_is_refused_at_its_line(saved, small_blocks):
    path = saved(("city\n" + "Köln\n" * 90).encode() + "Köln\n".encode("cp1252"))
    with pytest.raises(DataError, match=r"line 92: this is not utf-8 text.*--encoding"):
        read_table(path)


def test_a_file_without_a_header_loses_no_row(saved, caplog):
    path = saved("39, clerk, 5.5\n50, cook, 2\n38, clerk, 7\n")
    assert contents(path)["x0"] == [39, 50, 38]
    assert "looks like data" in caplog.text
    assert contents(path, names=["age", "job", "pay"])["job"] == ["clerk", "cook", "clerk"]
    assert contents(path, header=True)["39"] == [50, 38]
    assert contents(saved("a,b\nc,d\n"), header=False) == {"x0": ["a", "c"], "x1": ["b", "d"]}


@pytest.mark.parametrize("header", ["0,1,2", "2021,2022,2023", ",a,b", "land,2021,2022"])
def test_numbers_and_empty_cells_can_be_names(header, saved):
    assert read_table(saved(header + "\n5,1,7\n2,9,4\n")).names == header.split(",")


def test_options_settle_what_is_ambiguous(saved):
    path = saved("a;b\n1,234;x\n")
    assert contents(path, decimal=",")["a"] == [1.234]
    assert contents(path, decimal=".")["a"] == [1234]
    assert contents(saved("A,A\nx,y\n1,2\n"), header_line=2) == {"x": [1], "y": [2]}
    assert contents(saved("a:b\n1:2\n"), separator=":") == {"a": [1], "b": [2]}


def test_a_last_row_named_total_is_kept_unless_it_adds_up(saved):
    assert contents(saved("firm,n\nShell,1\nEni,2\nTotal,7\n"))["n"] == [1, 2, 7]


REFUSALS = {
    "a,b\n1,2\n\n3\n": r"line 4: '3' has 1 cell, but the table has 2",
    "a,b\n1,2\n3,Lee, J\n4,5\n": r"line 3: .* has 3 cells.* quotes round",
    'a,b\n"x\ny",2\n3\n': r"line 4: ",
    'a,b\n1,x\n2,"y\n3,z\n': r"line 3: a quote opens",
    'a,b\n1,"x\n2,y\n3,"z"\n': r"line 2: a quote opens",
    "a;b\n950;x\n1,234;y\n": r"row 2 \(line 3\).* 1234 if it is '.' and 1.234 if it is ','",
    "a;b\n950;x\n1.234;y\n": r"line 3: the point in '1.234' may mark decimals or thousands",
    "a;b\n1.5;x\n2,5;y\n": r"line 3.*'2,5' depends on the decimal mark",
    'a,b\n"1,5",x\n"2,5",y\n': r"line 2.*--decimal",
    "\n \n": "is empty",
    b"\x89PNG\x01\x02\n": "is not text",
    "a,b\n1,2\n".encode("utf-16-le"): "--encoding",
    b"\xd0\xcf\x11\xe0\xa1\xb1": "old or encrypted Excel",
    SAVINGS["gzip"][:-12]: "incomplete gzip",
    SAVINGS["bzip2"][:-12]: "incomplete bzip2",
    SAVINGS["xz"][:-12]: "incomplete xz",
    "@relation r\n@attribute a numeric\n@data\n1\n{0 2}\n": "line 5: this is a sparse ARFF row",
    "@relation r\n@attribute a numeric\n": "ends before its @data line",
    "@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n%\n3\n": "line 7: '3' has 1",
}


@pytest.mark.parametrize("content", REFUSALS, ids=range(len(REFUSALS)))
def test_refusals_name_the_place_and_the_cause(content, saved):
    with pytest.raises(DataError, match=REFUSALS[content]):
        contents(saved(content))


@pytest.mark.parametrize(
    "options",
    [
        *({"encoding": name} for name in ("utf-9", "base64")),
        *({"separator": ";;"}, {"decimal": ";"}, {"header_line": 0}, {"sheet": "a"}),
        {"names": ["a"]},
    ],
)
def test_bad_options(options, saved):
    with pytest.raises(OptionError):
        read_table(saved(CLEAN), **options)


def test_damaged_files_raise_only_our_errors(saved):
    rng, outcomes = random.Random(0), set()
    contents_by_saving = [c.encode() if isinstance(c, str) else c for c in SAVINGS.values()]
    for _ in range(300):
        content = bytearray(rng.choice(contents_by_saving))
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(3)] = [rng.choice(b'",;\t\r\n\0 .0\xff\xc3\x1a')]
        try:
            outcomes.add(bool(contents(saved(bytes(content)))))
        except TreespecError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "n_rows", "n_features", "n_numbers"),
    [
        ("loans.csv", "类别", 15, 4, 0),
        ("watermelon2.0.csv", "好瓜", 17, 6, 0),
        ("watermelon2.0a.bom.csv", "好瓜", 17, 6, 0),
        ("watermelon3.0.csv", "好瓜", 17, 8, 2),
        ("watermelon3.0.gbk.csv", "好瓜", 17, 8, 2),
        ("high_diamond_ranked_10min.csv", "blueWins", 9879, 38, 38),
        ("adult.data", "x14", 32561, 14, 6),
        ("bank.csv", "y", 4521, 16, 7),
        ("winequality-red.csv", "quality", 1599, 11, 11),
        ("titanic-train.csv", "Survived", 891, 7, 5),
        ("Telco-Customer-Churn.csv", "Churn", 7043, 19, 4),
    ],
)
def test_public_tables_work_as_published(name, target, n_rows, n_features, n_numbers):
    path = public(f"tables/{name}")
    model = treespec.fit(path, target=target, max_depth=2, prune="none")
    assert len(model.features) == n_features
    assert sum(not feature.is_category for feature in model.features.values()) == n_numbers
    assert len([label for label in model.predict(path) if label is not None]) == n_rows


def test_spaces_at_the_end_of_a_spaced_out_row(saved):
    assert read_table(saved("x y\n1 a  \n2 b\n")).column("y").tolist() == ["a", "b"]
