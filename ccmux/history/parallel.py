"""Work over many files, on all cores."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ccmux.reporter import Reporter

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_BYTES = 2_000_000
_MAX_BATCH_BYTES = 16_000_000
_WORTH_A_WORKER = 8_000_000


def run(
    function: Callable[[Job], Result], jobs: Sequence[Job], sizes: Sequence[int], label: str, reporter: Reporter | None
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, in order. The function, the jobs and the results must pickle.

    Little work is done in this process. So is all work once it has threads, because it can't safely fork then.
    """
    batches: list[list[Job]] = []
    weights: list[int] = []
    cores, left, full = _cores(), sum(sizes), 0
    for job, size in zip(jobs, sizes, strict=True):
        if not batches or weights[-1] >= full:
            batches.append([])
            weights.append(0)
            # Large ones cost less to hand over, and small ones at the end let the workers finish together.
            full = max(BATCH_BYTES, min(left // (cores * 4), _MAX_BATCH_BYTES))
        batches[-1].append(job)
        weights[-1] += size
        left -= size
    workers = min(cores, len(batches), sum(sizes) // _WORTH_A_WORKER)
    work = functools.partial(_work, function)
    results: Iterator[list[Result]] = map(work, batches)
    if workers > 1 and threading.active_count() == 1:
        from ccmux.history import pool  # multiprocessing is slow to load

        results = pool.results(work, batches, workers)
    done, total, reporter = 0, sum(weights), reporter or Reporter()
    reporter.advance(label, done, total)
    for batch, weight, its in zip(batches, weights, results, strict=True):
        yield from zip(batch, its, strict=True)
        done += weight
        reporter.advance(label, done, total)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(function: Callable[[Job], Result], batch: list[Job]) -> list[Result]:
    return [function(job) for job in batch]
