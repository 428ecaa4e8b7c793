"""From a name that the user typed to the machine that has the session."""

import time
from collections.abc import Callable, Iterable

import msgspec

from ccmux import text
from ccmux.agents.rows import Row
from ccmux.config_schema import Config
from ccmux.errors import BadInput, NotFound
from ccmux.hosts import ssh, survey
from ccmux.hosts.messages import Survey
from ccmux.hosts.ssh import Host
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State

_FOLLOWERS: dict[str, survey.Follower] = {}  # one for each host, as sshd allows ten calls at once


def place(settings: Config, typed: str, *, closed: bool = False) -> tuple[Host | None, str]:
    """The host, or None for this machine, and the name there. Without @HOST, an open session comes first, or
    with `closed` a closed one, and of those the one that is here."""
    name, at, host = typed.rpartition("@")
    if at:
        return ssh.find(settings, host), name
    ours = [word for one in store.sessions(closed=closed) for word in (one.name, one.label, one.group or "")]
    if typed in ours or not settings.hosts:
        return None, typed
    having = [] if closed else _having(survey.last_known(ssh.every(settings)), typed)
    if closed or having[1:] or not (having or any(word.startswith(typed) for word in ours)):
        theirs = [row for report in survey.ask(ssh.every(settings), closed=True) for row in report.rows]
        having = _having((row for row in theirs if (row.status is State.CLOSED) == closed), typed)
        if not any(typed in (one.name, one.label) for one in store.sessions(closed=True)):
            having = having or _having(theirs, typed)
    if len(having) > 1:
        raise BadInput(f"several hosts have {typed}", f"say which: {' or '.join(f'{typed}@{it}' for it in having)}")
    return ssh.find(settings, having[0]) if having else None, typed


def row(host: Host, name: str, *, closed: bool = False) -> Row:
    """As it is now. An open session comes before a closed one, and the whole name before the start of one."""
    [report] = survey.ask([host], closed=closed, seconds=ssh.PATIENCE)
    if report.error:
        raise report.error
    return _pick(report, name)


def _pick(report: survey.Report, name: str) -> Row:
    host, found = report.host, [row for row in report.rows if name in (row.name, row.label)]
    found = found or [row for row in report.rows if row.name.startswith(name)]
    found = [row for row in found if row.status is not State.CLOSED] or found[-1:]
    if len(found) > 1:
        raise BadInput(
            f"{host.name} has several sessions {name}", f"say which: {text.some([it.label for it in found])}"
        )
    if not found:
        near = text.did_you_mean(name, (row.name for row in report.rows))
        raise NotFound(f"{host.name} has no open session {name}", near or "see them all: ccmux list -a")
    return found[0]


def watch(host: Host, name: str) -> Callable[[], Row]:
    """A function that gives the session's row as it is each time, for as long as it takes the host to answer again."""
    [report] = survey.ask([host], closed=True)
    is_known = not report.error or _having(report.rows, name)
    first = _pick(report, name) if is_known else row(host, name, closed=True)
    if host.name not in _FOLLOWERS:
        _FOLLOWERS[host.name] = survey.Follower([host], Survey(closed=True, follow=True))
    unknown = msgspec.structs.replace(first, status=State.UNREACHABLE)
    gone = msgspec.structs.replace(first, status=State.FAILED, detail="it could not be started")
    connected_by = time.monotonic() + survey.SECONDS

    def look() -> Row:
        [now] = _FOLLOWERS[host.name].reports()
        if now.error and time.monotonic() < connected_by:
            return first
        return next((it for it in now.rows if it.id == first.id), unknown if now.error else gone)

    return look


def _having(rows: Iterable[Row], name: str) -> list[str]:
    return sorted({row.host or "" for row in rows if name in (row.name, row.label)})
