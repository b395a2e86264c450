"""The process of one scenario. What it measured is kept even if it fails later."""

import os
import sys
from importlib import import_module
from pathlib import Path

import django
import msgspec

from .scenario import SCENARIOS, Bench

django.setup()
import_module(os.environ["BENCH_MODULE"])
bench = Bench(
    folder=Path(os.environ["BENCH_FOLDER"]),
    quick=bool(os.environ["BENCH_QUICK"]),
    repeats=range(int(os.environ["BENCH_REPEATS"])),
)
try:
    SCENARIOS[sys.argv[1]].function(bench)
finally:
    (bench.folder / "results.json").write_bytes(msgspec.json.encode(bench.results))
