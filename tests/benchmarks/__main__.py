"""Runs every benchmark, or those named, and exits with 1 if a figure is over its limit."""

import importlib
import os
import sys
from pathlib import Path
from unittest import mock

from tests.support import network
from tests.support.lab import Lab

network.keep_to_loopback()
names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
missed = False
print("| What | Figure | Limit | Unit | Detail |\n|---|---|---|---|---|")
for name in names:
    benchmark = importlib.import_module(f"tests.benchmarks.bench_{name}")
    with Lab() as lab, mock.patch.dict(os.environ, lab.env, clear=True):
        for figure in benchmark.measure(lab):
            over = figure.value > figure.limit
            missed |= over
            value = f"{figure.value:.3g}{' (over)' * over}"
            print(f"| {figure.what} | {value} | {figure.limit:g} | {figure.unit} | {figure.note} |", flush=True)
sys.exit(missed)
