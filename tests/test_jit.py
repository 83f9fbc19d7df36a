"""Compiled kernels survive a bad cache and an ill-timed fork. Each case needs its own process."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

KERNELS = """
from treespec.jit import Kernel

@Kernel
def doubled(x):
    return 2 * x

@Kernel
def halved(x):
    return x / 2
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)

    def run(code):
        env = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        words = [sys.executable, "-c", f"from kernels import *\n{code}"]
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.mark.parametrize("suffix", ["nbi", pytest.param("nbc", marks=pytest.mark.slow)])
def test_an_emptied_cache_file_is_replaced(run, tmp_path, suffix):
    run("doubled.compiled(1)")
    (damaged,) = tmp_path.glob(f"cache/*/*.{suffix}")
    damaged.write_bytes(b"")
    assert run("print(doubled.compiled(21))") == b"42"
    assert damaged.stat().st_size > 0


def test_a_cached_kernel_loads_without_the_compiler_and_another_still_compiles(run):
    run("doubled.compiled(1)")
    report = "print(doubled.compiled(21), 'numba.np.arraymath' in sys.modules, halved.compiled(3))"
    assert run(f"import sys; {report}") == b"42 False 1.5"


@pytest.mark.skipif(sys.platform == "win32", reason="needs limits on a process")
def test_a_cache_with_no_room(run):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(f"{no_room}; print(doubled.compiled(21))") == b"42"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_compiles(run):
    code = """
import os, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock

threading.Thread(target=doubled.compiled, args=[1]).start()
while global_compiler_lock._lock.acquire(blocking=False):
    global_compiler_lock._lock.release()
    time.sleep(0.001)
if not os.fork():
    signal.alarm(60)
    print(halved.compiled(3), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(code) == b"1.5"
