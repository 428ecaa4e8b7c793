"""Tells n8n.webhookUrl that a run has ended.

The endings are read from the sessions and only what was sent is recorded, so it does not matter who started a run, or
whether the server was up when it ended.
"""

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Any

import aiohttp

from ccmux import config, state, text
from ccmux.config_schema import N8n
from ccmux.server import deliveries, github, work
from ccmux.server.current import Current
from ccmux.server.log import log, safe
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session

Event = dict[str, Any]

EVENT = "run.ended"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS sent_events (session TEXT NOT NULL, status TEXT NOT NULL, PRIMARY KEY (session, status));
CREATE TABLE IF NOT EXISTS events_enabled (since REAL NOT NULL);
"""
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_LONGEST_PAUSE = 600


@dataclass
class _Unsent:
    session: str
    event: Event
    due: float = 0
    pause: float = 1


def wanted(options: N8n) -> bool:
    return bool(options.enabled and options.webhook_url and options.webhook_secret)


class Announcer:
    def __init__(self, current: Current) -> None:
        self._current = current
        self._looked_at = 0.0
        self._unsent: dict[str, _Unsent] = {}

    async def step(self) -> None:
        options = self._current.loaded.settings.n8n
        await asyncio.to_thread(self._look, options)
        for name, unsent in list(self._unsent.items()):
            if unsent.due > time.monotonic() or self._current.stopping:
                continue
            if failure := await _post(options, unsent.event):
                unsent.due, again = time.monotonic() + unsent.pause, text.age(unsent.pause)
                unsent.pause = min(unsent.pause * 2, _LONGEST_PAUSE)
                log.warning("the event for %s was not taken: %s; next try in %s", unsent.event["name"], failure, again)
            else:
                await asyncio.to_thread(_record, unsent.session, unsent.event["status"])
                del self._unsent[name]

    def _look(self, options: N8n) -> None:
        since = _enabled_since(options)
        if since is None:
            self._looked_at, self._unsent = 0, {}
            return
        # A run can start and be closed between two looks. And a close takes its time before it is on record.
        now, sessions = time.time(), store.opened() + store.closed_since(self._looked_at - 60)
        sent = {(row[0], row[1]) for row in state.query(_SCHEMA, "SELECT session, status FROM sent_events")}
        for session in sessions:
            ending = work.ending(session)
            if not ending or ending.at < since or (session.id, ending.status) in sent:
                continue
            # Closing a run whose setup failed stops it, but that is no second ending.
            if ending.status is not State.STOPPED or (session.id, State.FAILED) not in sent:
                self._add(session.id, session.project, session.name, ending, session)
        for delivery in deliveries.failed_since(since):
            if (delivery.session, State.FAILED) not in sent:
                ending = work.Ending(State.FAILED, delivery.reason, delivery.started_at or 0)
                self._add(delivery.session, delivery.project.name, delivery.name, ending, None)
        self._looked_at = now

    def _add(self, session_id: str, project: str, name: str, ending: work.Ending, session: Session | None) -> None:
        if (event_id := f"{session_id}-{ending.status}") in self._unsent:
            return
        delivery = deliveries.of_session(session_id)
        event = {
            "event": EVENT,
            "id": event_id,
            "name": name,
            "project": project,
            "status": ending.status,
            "reason": safe(ending.reason),
            "endedAt": ending.at,
            "branch": session and session.branch,
            "sandboxed": session and session.sandboxed,
            "issue": delivery and {"repository": delivery.issue.repository or None, "number": delivery.issue.number},
        }
        self._unsent[event_id] = _Unsent(session_id, event)


def _enabled_since(options: N8n) -> float | None:
    """Runs that ended before events were switched on are old news."""
    rows = state.query(_SCHEMA, "SELECT since FROM events_enabled")
    if bool(rows) == options.enabled:
        return float(rows[0][0]) if rows and wanted(options) else None
    with state.transaction(_SCHEMA) as db:
        db.execute("DELETE FROM events_enabled")
        if options.enabled:
            db.execute("INSERT INTO events_enabled VALUES (?)", [config.path().stat().st_mtime])
    return _enabled_since(options)


def _record(session_id: str, status: str) -> None:
    with state.transaction(_SCHEMA) as db:
        db.execute("INSERT OR IGNORE INTO sent_events VALUES (?, ?)", (session_id, status))


async def _post(options: N8n, event: Event) -> str:
    """Returns what went wrong, without the URL: its path is often all that protects an n8n webhook."""
    body = json.dumps(event).encode()
    headers = {
        "Content-Type": "application/json",
        "X-Ccmux-Event": EVENT,
        github.SIGNATURE_HEADER: github.signature(options.webhook_secret, body),
    }
    try:
        async with aiohttp.request(
            "POST", options.webhook_url, data=body, headers=headers, allow_redirects=False, timeout=_TIMEOUT
        ) as reply:
            return "" if reply.status // 100 == 2 else f"n8n.webhookUrl answered {reply.status}"
    except aiohttp.ClientConnectorError as error:
        return str(error)  # names the host and the port only
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError, ValueError):
        return "n8n.webhookUrl is not an http or https URL"
    except (aiohttp.ClientError, TimeoutError):
        return "n8n.webhookUrl gave no answer"
