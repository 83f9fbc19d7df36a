"""Run every benchmark, or those named: python -m benchmarks [NAME ...]"""

import importlib
import os
import sys
from pathlib import Path

# Commands are timed as users run them: with cached bytecode, on both sides.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

names = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"unknown benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(names)}.")
for name in sys.argv[1:] or names:
    print(f"\n## {name}", flush=True)
    importlib.import_module(f"benchmarks.bench_{name}").main()
