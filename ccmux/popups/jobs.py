"""Work that a popup does off its UI thread."""

import threading
from collections.abc import Callable

Job = Callable[[], object]


class Latest:
    """Runs one job at a time, and of those that wait only the newest.

    Textual's thread workers would run them all at once, and hold the popup open until the last had ended.
    """

    def __init__(self, run: Callable[[Job], None]) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._next: Job | None = None
        self.busy = False

    def submit(self, job: Job) -> None:
        with self._lock:
            self._next = job
            if not self.busy:
                self.busy = True
                threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                job, self._next = self._next, None
                if job is None:
                    self.busy = False
                    return
            self._run(job)
