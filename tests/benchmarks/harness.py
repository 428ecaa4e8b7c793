"""What the benchmarks share. Each `bench_*.py` has a `measure(lab)` that yields Figures."""

import statistics
import sys
import time
from typing import NamedTuple

PYTHON = (sys.executable, "-c", "pass")


class Figure(NamedTuple):
    what: str
    value: float
    limit: float
    unit: str = "× python -c pass"
    note: str = ""


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def against(what, limit, action, baseline, unit="× python -c pass", rounds=15):
    """The ratio of two medians. The two take turns, so that a busy moment slows both; the first round warms up."""
    pairs = [(seconds(action), seconds(baseline)) for _ in range(rounds + 1)][1:]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    return Figure(what, ours / theirs, limit, unit, f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms")


def against_python(lab, what, limit, action, rounds=15):
    return against(what, limit, action, lambda: lab.run(*PYTHON), rounds=rounds)
