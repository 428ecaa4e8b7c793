"""From an issue to the queue. Deliveries that arrive together share one transaction, and so one wait for the disk."""

import asyncio
import time
from collections.abc import Callable

from ccmux.errors import CcmuxError
from ccmux.server import deliveries
from ccmux.server.current import Current, Loaded
from ccmux.server.deliveries import Asked, Receipt
from ccmux.server.github import Ignored, Issue
from ccmux.server.log import log
from ccmux.sessions.projects import Project

_LULL_SECONDS = 0.1
_LONGEST_RUSH = 3.0


class Intake:
    def __init__(self, current: Current, queued: Callable[[], None]) -> None:
        self._current = current
        self._queued = queued
        self._waiting: list[tuple[Issue, asyncio.Future[Receipt]]] = []
        self._writer: asyncio.Task[None] | None = None
        self._is_fresh = False  # something was written since the last look

    async def take(self, issue: Issue) -> Receipt:
        """Returns once the delivery is on disk."""
        answer: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._waiting.append((issue, answer))
        self._writer = self._writer or asyncio.create_task(self._write())
        return await answer

    async def lull(self) -> None:
        """Wait for a burst to pass. A thread that starts a run meanwhile takes the GIL at each reply's system calls."""
        deadline = time.monotonic() + _LONGEST_RUSH
        while (self._writer or self._is_fresh) and time.monotonic() < deadline:
            self._is_fresh = False
            await asyncio.sleep(_LULL_SECONDS)

    async def _write(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = await asyncio.to_thread(_accept, self._current.loaded, [issue for issue, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, answer), result in zip(batch, results, strict=True):
                if answer.cancelled():  # the server is stopping
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
        self._writer, self._is_fresh = None, True
        self._queued()


def _accept(loaded: Loaded, issues: list[Issue]) -> list[Receipt | Exception]:
    results: dict[int, Receipt | Exception] = {}
    asked: dict[int, Asked] = {}
    sandboxed: dict[Project, bool] = {}
    for at, issue in enumerate(issues):
        try:
            project = loaded.router.project_of(issue)
            if project not in sandboxed:
                sandboxed[project] = loaded.sandbox.sandboxed(project)
            asked[at] = Asked(issue, project, sandboxed[project])
        except (Ignored, CcmuxError) as error:
            results[at] = error
    if asked:
        receipts = dict(zip(asked, deliveries.accept(loaded.settings, list(asked.values())), strict=True))
        results |= receipts
        lines = (
            f"{issues[at]}: {'it already has' if it.repeat else 'queued as'} {it.name}" for at, it in receipts.items()
        )
        log.info("%s", "\n  ".join(lines))  # one entry, since making one costs a good part of a delivery
    return [results[at] for at in range(len(issues))]
