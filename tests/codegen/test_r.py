"""What the R export promises beyond agreeing with the model."""

import random
import struct
import subprocess

import pytest

import treespec
from tests.codegen.harness import tool, write
from tests.codegen.runners.r import rscript
from tests.codegen.suite import APPROVAL
from tests.codegen.test_sql_columns import by_value
from treespec.codegen.r_numbers import r_number, r_probability


def test_r_reads_every_number_back_to_the_last_bit(tmp_path):
    rng = random.Random(0)
    numbers = [0.845887, 0.184128, 0.044908, 5e-324, 1.5e-310, 1.7976931348623157e308, 1e22, 1e23]
    numbers += [round(rng.uniform(-2, 2), rng.randint(4, 15)) for _ in range(20_000)]
    numbers += [rng.random() * 10.0 ** rng.randint(-320, 308) for _ in range(2000)]
    shares = [rng.randint(0, total) / total for total in range(1, 1000)] + [0.845887, rng.random()]
    write(tmp_path, "numbers", "\n".join([*map(r_number, numbers), *map(r_probability, shares)]))
    rscript(tmp_path, 'writeBin(vapply(parse("numbers"), eval, 0), "read")')
    wanted = numbers + shares
    assert [*struct.unpack(f"{len(wanted)}d", (tmp_path / "read").read_bytes())] == wanted


def test_a_number_is_decimal_where_a_long_double_of_53_bits_would_do():
    assert [*map(r_number, [2.45, 42000.0, -1e-5])] == ["2.45", "42000", "-1e-05"]
    assert r_number(0.1 + 0.2) == "0x1.3333333333334p-2"
    assert r_probability(6 / 7) == "6/7"


def test_a_threshold_in_hexadecimal_is_decimal_in_a_comment():
    model = treespec.import_model({"x": {"<= 0.845887": "a", "> 0.845887": "b"}})
    assert "p-1) {  # x <= 0.845887\n" in treespec.export(model, "r")


def test_a_frame_from_read_csv_gives_named_probabilities(tmp_path):
    write(tmp_path, "approval.R", treespec.export(APPROVAL, "r", name="approval"))
    write(tmp_path, "rows.csv", "id,housing,age,income\n1,own,,100\n2,boat,,\n3,rent,,50000\n")
    script = """source("approval.R")
rows <- read.csv("rows.csv", stringsAsFactors = TRUE)
cat(predict(approval, rows), predict(approval, rows[3, ], type = "prob")[, "yes"], ls())"""
    assert rscript(tmp_path, script) == "yes no yes 0.96 approval predict.treespec_model rows"


def test_codes_and_booleans_may_come_as_factors_or_numbers(tmp_path):
    write(tmp_path, "codes.R", treespec.export(by_value(10, 20), "r", name="codes"))
    write(tmp_path, "flags.R", treespec.export(by_value(False, True), "r", name="flags"))
    script = """source("codes.R"); source("flags.R")
cat(predict(codes, data.frame(x = factor(c(20, 10, 5, NA)))), "")
cat(predict(flags, data.frame(x = c(1, 0, NA))), predict(flags, data.frame(x = "True")))"""
    assert rscript(tmp_path, script) == "1 0 2 3 1 0 3 1"


def test_a_wrong_column_is_named(tmp_path):
    write(tmp_path, "model.R", treespec.export(APPROVAL, "r"))
    script = """source("model.R")
good <- data.frame(income = 1, age = 2, housing = "own")
for (rows in list(good[-2], cbind(good, age = 3), transform(good, age = "2"),
                  transform(good, age = factor(2)), replace(good, "age", list(matrix(1:2, 1))),
                  transform(good, housing = 1), as.list(good))) {
  cat(tryCatch(predict(model, rows), error = conditionMessage), "\\n")
}"""
    starts = ['The data needs one column named "age"'] * 2
    starts += ['The column "age" must hold numbers'] * 3
    starts += ['The column "housing" must hold text', "newdata must be a data frame"]
    assert [line.split(".")[0] for line in rscript(tmp_path, script).splitlines()] == starts


def test_a_locale_that_would_misread_text_stops_it(tmp_path):
    write(tmp_path, "model.R", treespec.export(by_value("né", "x"), "r"))
    command = [tool("Rscript"), "--vanilla", "model.R"]
    settings = {"env": {"LC_ALL": "C", "PATH": "/usr/bin:/bin"}, "capture_output": True}
    assert b"in a UTF-8 locale" in subprocess.run(command, cwd=tmp_path, **settings).stderr


@pytest.mark.parametrize(("value", "message"), [("a\0b", "zero byte"), ("x" * 10_000, "too long")])
def test_text_that_r_cannot_hold_is_refused(value, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(by_value(value, "y"), "r")
