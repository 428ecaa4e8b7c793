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
    """The host, or None for this machine, and the name there. With `closed`, it is a closed session that is meant."""
    name, _, host = typed.rpartition("@")
    if name:  # `@3` is a checkpoint
        return ssh.find(settings, host), name
    having = _hosts_meant(ssh.every(settings), typed, closed) if settings.hosts else []
    if len(having) > 1:
        raise BadInput(f"several hosts have {typed}", f"say which: {' or '.join(f'{typed}@{it}' for it in having)}")
    return ssh.find(settings, having[0]) if having else None, typed


def _hosts_meant(hosts: list[Host], name: str, closed: bool) -> list[str]:
    """None, if it means this machine. A session in the wanted state comes first, and of those one that is here."""
    ours = store.sessions(closed=True)
    our_names = [word for one in ours if one.is_closed == closed for word in (one.name, one.label, one.group or "")]
    if name in our_names:
        return []
    if not closed:  # the usual cases, for which no host need be asked
        known = _having(survey.last_known(hosts), name)
        if len(known) == 1 or (not known and any(word.startswith(name) for word in our_names)):
            return known
    theirs = [row for report in survey.ask(hosts, closed=True) for row in report.rows]
    if wanted := _having((row for row in theirs if (row.status is State.CLOSED) == closed), name):
        return wanted
    return [] if any(name in (one.name, one.label) for one in ours) else _having(theirs, name)


def row(host: Host, name: str, *, closed: bool = False, hurried: bool = False) -> Row:
    """As it is now. When `hurried`, as other work waits, a host that is slow to answer gives it as unreachable."""
    if hurried:
        [report] = survey.ask([host], closed=closed)
        if not report.error or _having(report.rows, name):
            return _pick(report, name)
    return _pick(survey.ask_patiently(host, closed=closed), name)


def _pick(report: survey.Report, name: str) -> Row:
    """An open session comes before a closed one, and the whole name before the start of one."""
    host, found = report.host, [row for row in report.rows if name in (row.name, row.label)]
    found = found or [row for row in report.rows if row.name.startswith(name)]
    found = [row for row in found if row.status is not State.CLOSED] or found[-1:]
    if len(found) > 1:
        labels = text.some([it.label for it in found])
        raise BadInput(f"{host.name} has several sessions {name}", f"say which: {labels}")
    if not found:
        near = text.did_you_mean(name, (row.name for row in report.rows))
        raise NotFound(f"{host.name} has no open session {name}", near or "see them all: ccmux list -a")
    return found[0]


def watch(host: Host, name: str) -> Callable[[], Row]:
    """A function that gives the session's row as it is each time, for as long as it takes the host to answer again."""
    first = row(host, name, closed=True, hurried=True)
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
