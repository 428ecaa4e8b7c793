"""The sessions on hosts, as rows. Those of a host that does not answer are shown as they were last known."""

import contextlib
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ccmux import config, text
from ccmux.agents.rows import Row
from ccmux.errors import CcmuxError
from ccmux.hosts import calls, notices, ssh
from ccmux.hosts.messages import Hello, Survey
from ccmux.hosts.ssh import Host
from ccmux.reporter import Reporter
from ccmux.sessions.lifecycle import State
from ccmux.system import files, locks, log

SECONDS = 2.4  # with ccmux's own start, under three
_RETRY_SECONDS = _MEMORY_SECONDS = 5


class Report(NamedTuple):
    host: Host
    rows: list[Row]
    cores: int = 0
    error: CcmuxError | None = None


# Until when, and with what report: a command that asks for each of its names waits for a hung host only once.
_given_up: dict[Path, tuple[float, Report]] = {}


@contextlib.contextmanager
def meanwhile(hosts: Sequence[Host], operation: Survey) -> Iterator[list[Report]]:
    """Ask them all at once, while the block runs. After it, the list has their reports."""
    reports: list[Report] = []
    with ThreadPoolExecutor(len(hosts) or 1) as pool:
        asked = [pool.submit(_quick_report, host, operation) for host in hosts]
        yield reports
    reports += [each.result() for each in asked]


def ask(hosts: Sequence[Host], *, closed: bool = False) -> list[Report]:
    with meanwhile(hosts, Survey(closed=closed)) as reports:
        return reports


def ask_patiently(host: Host, *, closed: bool = False) -> Report:
    """For a host that the user has named, when nothing else waits. It raises if there is no answer."""
    report = _last_report(host, Survey(closed=closed), ssh.PATIENCE)
    if report.error:
        raise report.error
    return report


def host_of(row: Row) -> Host:
    """It raises at once if the host was unreachable, so that other work need not wait for it again."""
    host = ssh.find(config.load(), row.host or "")
    if row.status is State.UNREACHABLE:
        raise ssh.silent(host)
    return host


class Follower:
    """Keeps a call open to each host, and makes it again when it is cut."""

    def __init__(self, hosts: Sequence[Host], operation: Survey) -> None:
        self._latest = {host.name: (time.monotonic(), _down(host, ssh.silent(host))) for host in hosts}
        for host in hosts:
            threading.Thread(target=self._follow, args=(host, operation), daemon=True).start()

    def rows(self) -> list[Row]:
        return [row for report in self.reports() for row in report.rows]

    def reports(self) -> list[Report]:
        for name, (at, report) in list(self._latest.items()):
            if not report.error and time.monotonic() - at > SECONDS:
                self._latest[name] = at, _down(report.host, ssh.silent(report.host))
        return [report for _, report in self._latest.values()]

    def _follow(self, host: Host, operation: Survey) -> None:
        while True:
            try:
                for report in _reports(host, operation, seconds=0):
                    self._latest[host.name] = time.monotonic(), report
            except CcmuxError as error:
                self._latest[host.name] = time.monotonic(), _down(host, error)
            time.sleep(_RETRY_SECONDS)


def last_known(hosts: Sequence[Host]) -> list[Row]:
    return [row for host in hosts for row in _stored(host)]


def add(host: Host, given: Row) -> Row:
    """Take note of a session that has just been started or changed."""
    row = _trusted(host, msgspec.to_builtins([given]))[0]
    _store(host, [*(other for other in _stored(host) if other.id != row.id), row])
    return row


def _quick_report(host: Host, operation: Survey) -> Report:
    if (earlier := _given_up.get(host.folder)) and time.monotonic() < earlier[0]:
        return earlier[1]
    if (report := _last_report(host, operation, SECONDS)).error:
        _given_up[host.folder] = time.monotonic() + _MEMORY_SECONDS, report
    return report


def _last_report(host: Host, operation: Survey, seconds: float) -> Report:
    """A busy host may give its rows in time, but not their details."""
    last = None
    try:
        for last in _reports(host, operation, seconds):  # noqa: B007
            pass
    except CcmuxError as error:
        return last or _down(host, error)
    return last or _down(host, ssh.silent(host))


def _reports(host: Host, operation: Survey, seconds: float) -> Iterator[Report]:
    report = Report(host, [])
    for reply in calls.values(host, operation, Reporter(), seconds=seconds):
        if isinstance(reply, Hello):
            report = report._replace(cores=reply.cores)
        else:
            if reply.value is not None:  # else nothing has changed
                report = report._replace(rows=_trusted(host, reply.value))
                _store(host, report.rows)
            with log.suppress(OSError):
                (host.folder / "heard").touch()
            yield report


def _trusted(host: Host, given: Any) -> list[Row]:
    found = calls.checked(host, lambda: msgspec.convert(given, list[Row]))
    return [
        msgspec.structs.replace(
            row,
            host=host.name,
            id=re.sub(r"\W", "", row.id),  # it becomes part of a refspec and of a path
            name=text.one_line(row.name, 128),
            project=text.one_line(row.project, 128),
            detail=text.one_line(row.detail, 200),
            resumes_at=row.resumes_at and min(abs(row.resumes_at), 1e10),
        )
        for row in found
    ]


def _down(host: Host, error: CcmuxError) -> Report:
    heard = host.folder / "heard"
    ago = f" {text.since(heard.stat().st_mtime)} ago" if heard.exists() else ""
    gone = {"status": State.UNREACHABLE, "window": None, "interactive": False, "unread": False, "doing": None}
    known = [msgspec.structs.replace(row, detail=f"was {row.status}{ago}", **gone) for row in _stored(host)]
    return Report(host, known, error=error)


def _stored(host: Host) -> list[Row]:
    with contextlib.suppress(FileNotFoundError, ValueError):  # it is only a memory
        return msgspec.json.decode((host.folder / "sessions.json").read_bytes(), type=list[Row])
    return []


def _store(host: Host, rows: list[Row]) -> None:
    """Whoever first sees a change gives its notice. A request is not kept, as it is not masked."""
    now = [msgspec.structs.replace(row, request=None) for row in rows if row.status is not State.CLOSED]
    with log.suppress(OSError, CcmuxError), locks.held(host.folder / "sessions.lock"):
        if (before := _stored(host)) != now:
            files.write(host.folder / "sessions.json", msgspec.json.encode(now))
            notices.announce(before, now)
