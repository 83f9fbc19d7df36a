import sys

import pytest

import treespec
from tests.codegen.suite import APPROVAL, APPROVAL_PATH
from tests.support.paths import library

library("onnx")
library("xlsxwriter")


@pytest.mark.parametrize(
    ("name", "target"),
    [("a.onnx", "onnx"), ("a.PMML", "pmml"), ("a.xlsx", "xlsx"), ("a.py", "python")],
)
def test_the_suffix_chooses_the_target_and_check_compares(name, target, cli, tmp_path):
    command = ["export", APPROVAL_PATH, "-o", path := tmp_path / name]
    assert cli(*command).code == 0
    wanted = treespec.export(APPROVAL, target)
    assert path.read_bytes() == (wanted.encode() if isinstance(wanted, str) else wanted)
    assert cli(*command, "--check").code == 0
    path.write_bytes(path.read_bytes()[:-2])
    assert cli(*command, "--check").code == 1


@pytest.mark.parametrize("target", ["onnx", "xlsx"])
def test_bytes_never_go_to_a_terminal(target, cli, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda stream: stream is sys.stdout)
    done = cli("export", APPROVAL_PATH, "--to", target)
    assert (done.code, done.out) == (2, "") and "Name a file with -o" in done.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "onnx", "-o", "a.xlsx"], "End the name in .onnx"),
        (["--to", "python", "-o", "a.onnx"], "not in the .onnx format"),
        (["-o", "a.pmml", "--rows", "5"], "pmml has no option 'rows'"),
        (["-o", "a.onnx", "--column", "age=income"], "is read from 'income' too"),
        (["-o", "a.onnx", "--column", "agee=x"], "Did you mean 'age'"),
    ],
)
def test_a_mistake_writes_nothing(flags, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("export", APPROVAL_PATH, *flags)
    assert done.code == 2 and message in done.err
    assert list(tmp_path.iterdir()) == []
