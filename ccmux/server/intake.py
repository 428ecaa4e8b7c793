"""From an issue to the queue. Deliveries that arrive together share one transaction, and so one wait for the disk."""

import asyncio
from collections.abc import Callable

from ccmux.errors import CcmuxError
from ccmux.server import deliveries
from ccmux.server.current import Current, Loaded
from ccmux.server.deliveries import Asked, Receipt
from ccmux.server.github import Ignored, Issue
from ccmux.sessions.projects import Project


class Intake:
    def __init__(self, current: Current, queued: Callable[[], None]) -> None:
        self._current = current
        self._queued = queued
        self._waiting: list[tuple[Issue, asyncio.Future[Receipt]]] = []
        self._turn = asyncio.Lock()

    async def take(self, issue: Issue) -> Receipt:
        """Returns once the delivery is on disk."""
        answer: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._waiting.append((issue, answer))
        async with self._turn:
            if not answer.done():
                await self._take_all()
        return await answer

    async def _take_all(self) -> None:
        batch, self._waiting = self._waiting, []
        try:
            results = await asyncio.to_thread(_accept, self._current.loaded, [issue for issue, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, answer), result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                answer.set_exception(result)
            else:
                answer.set_result(result)
        self._queued()


def _accept(loaded: Loaded, issues: list[Issue]) -> list[Receipt | Exception]:
    results: dict[int, Receipt | Exception] = {}
    asked: dict[int, Asked] = {}
    sandboxed: dict[Project, bool] = {}
    for at, issue in enumerate(issues):
        try:
            project = loaded.router.project_of(issue)
            if project not in sandboxed:
                sandboxed[project] = loaded.containment.sandboxed(project)
            asked[at] = Asked(issue, project, sandboxed[project])
        except (Ignored, CcmuxError) as error:
            results[at] = error
    if asked:
        results.update(zip(asked, deliveries.accept(loaded.settings, list(asked.values())), strict=True))
    return [results[at] for at in range(len(issues))]
