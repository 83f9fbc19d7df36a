"""Long tables, interruptions and limits, in real processes."""

import gzip
import os
import signal
import subprocess
import sys
import time
import tracemalloc
import zipfile

import pytest

from tests.support.paths import ROOT, library
from treespec.errors import DataError
from treespec.spec.reader import MAX_BYTES
from treespec.tables import decoding, worksheet
from treespec.tables.header import MAX_COLUMNS
from treespec.tables.sources import read_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")

APPROVAL = ROOT / "examples" / "approval.yaml"
PREDICT = [sys.executable, "-m", "treespec", "predict", APPROVAL]
HEADER, ROW = "note,income,age,housing\n", "x" * 2000 + ",1,2,own\n"
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1"}


def limited(limit, *words):
    # A limit on file size would also cut short any bytecode that Python cached meanwhile.
    script = f'ulimit {limit}; PYTHONDONTWRITEBYTECODE=1 exec "$@"'
    command = ["bash", "-c", script, "bash", *words]
    return subprocess.run(command, capture_output=True, text=True, env=ONE_THREAD)


def test_ten_times_the_rows_take_the_same_memory(saved, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1 << 18)
    peaks = []
    for n_rows in (500, 500, 5000):  # The first run imports.
        path = saved(HEADER + "".join(f"{ROW[:-1]}{row % 200}\n" for row in range(n_rows)))
        tracemalloc.start()
        assert cli("predict", APPROVAL, path, "-o", tmp_path / "out.csv").code == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file(number, tmp_path):
    with subprocess.Popen(
        [*PREDICT, "-", "-o", tmp_path / "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write((HEADER + ROW * 1500).encode())
        process.stdin.flush()
        while process.poll() is None and not any(p.stat().st_size for p in tmp_path.iterdir()):
            time.sleep(0.02)
        process.send_signal(number)
        said = process.communicate(timeout=60)[1]
        assert (process.returncode, said.strip()) == (128 + number, b"")
    assert not list(tmp_path.iterdir())


def test_a_closed_pipe_ends_it_quietly(saved):
    command = [*PREDICT, saved(HEADER + ROW * 1500)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().endswith(b",prediction\n")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_full_disk_leaves_the_old_file(saved, tmp_path):
    path, output = saved(HEADER + ROW * 200), saved("old", "out.csv")
    done = limited("-f 100", *PREDICT, path, "-o", output)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot write" in done.stderr
    assert (output.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


def test_a_terminal_shows_progress(saved, tmp_path):
    screen, terminal = os.openpty()
    command = [*PREDICT, saved(HEADER + ROW), "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        while b"Wrote" not in shown:
            shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert b"Predicting" in shown


def test_an_endless_row_is_refused_under_a_cap_on_memory(saved):
    path = saved(gzip.compress((HEADER + ROW * 50).encode()) + gzip.compress(b"x" * 10**7) * 400)
    done = limited("-d 600000", *PREDICT, path)
    assert done.returncode == 2
    assert "line 52: this row is longer than 4,000,000 characters" in done.stderr


@pytest.mark.parametrize("excess", ["size", "nesting"])
def test_an_excessive_spec_is_refused_under_a_cap_on_memory(excess, saved):
    spec = saved("treespec: 1\nfeatures: {}\ntree: " + "{a: " * 10**6, "m.yaml")
    if excess == "size":
        os.truncate(spec, 16 * MAX_BYTES)
    done = limited("-d 400000", sys.executable, "-m", "treespec", "show", spec)
    assert done.returncode == 2
    assert "which is the limit" in done.stderr


def test_too_many_columns(saved):
    with pytest.raises(DataError, match="over 100,000 columns"):
        read_table(saved("a," * (MAX_COLUMNS + 1)))


def test_a_workbook_that_unpacks_too_far(tmp_path, monkeypatch):
    library("openpyxl")
    monkeypatch.setattr(worksheet, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1001)
    with pytest.raises(DataError, match="the limit for a workbook"):
        read_table(tmp_path / "t.xlsx")
