"""Forked workers that give their results in order, and end with their parent."""

import collections
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from ccmux.errors import CcmuxError

Job = TypeVar("Job")
Result = TypeVar("Result")

_AHEAD = 20  # jobs, beyond one for each worker: enough for them to work on while the price list is imported


def results(function: Callable[[Job], Result], jobs: list[Job], workers: int) -> Iterator[Result]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _become_worker)
    waiting: collections.deque[Future[Result]] = collections.deque()
    # The pool's threads need many turns to pass on one batch. At the usual 5 ms a turn, the workers would stand idle
    # whenever this thread is busy with a result.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        for job in jobs:
            waiting.append(pool.submit(function, job))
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
