"""Work over many files, on all cores."""

import collections
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_BYTES = 2_000_000
_MAX_BATCH_BYTES = 16_000_000
_WORTH_A_WORKER = 8_000_000
_AHEAD = 20  # batches, beyond one for each worker: enough for them to work on while the price list is imported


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
    alone = workers < 2 or threading.active_count() > 1
    results = (_work(function, batch) for batch in batches) if alone else _in_pool(function, batches, workers)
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


def _in_pool(function: Callable[[Job], Result], batches: list[list[Job]], workers: int) -> Iterator[list[Result]]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _become_worker)
    waiting: collections.deque[Future[list[Result]]] = collections.deque()
    # The pool's threads need many turns to pass on one batch. At the usual 5 ms a turn, the workers would stand idle
    # whenever this thread is busy with a result.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        for batch in batches:
            waiting.append(pool.submit(_work, function, batch))
            if len(waiting) > workers + _AHEAD:  # results must not pile up faster than they are taken
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor:
        raise CcmuxError("a process that read transcripts was killed", "check free memory, and try again") from None
    finally:
        sys.setswitchinterval(interval)
        pool.shutdown(cancel_futures=True)


def _become_worker() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    gc.freeze()  # a collection would copy every page that is shared with the parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
