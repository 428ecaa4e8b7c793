"""Continuing the issues' runs that a reboot cut short, but none whose window the user killed."""

from pathlib import Path

from ccmux import paths
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.server import deliveries, sandbox_check, work
from ccmux.server.log import ServerReporter, log
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system import processes
from ccmux.system.log import suppress
from ccmux.workflows import restore

_SHUTDOWN_SECONDS = 120  # the server may outlast tmux by this much; systemd gives a service 90


def lock_file() -> Path:
    """A server holds it locked, and its time says when one was last alive."""
    return paths.lock("serve")


def note_alive() -> None:
    with suppress(OSError):  # a full disk must not hold the queue up
        lock_file().touch(0o600)


def continue_runs(settings: Config) -> None:
    """Call it before the first `note_alive`. They all worked at once before, so webhook.maxRunning is not asked."""
    booted, last_alive = processes.started_at(1) or 0, _written(lock_file())
    if last_alive >= booted:
        return
    ours = deliveries.started_sessions()
    for session in store.opened():
        allowed = session.id in ours and (session.sandboxed or sandbox_check.escape_is_open())
        if allowed and last_alive - _SHUTDOWN_SECONDS < _last_worked(session) < booted:
            _continue(settings, session)


def _continue(settings: Config, session: Session) -> None:
    try:
        ending = work.ending(session)
        if ending and ending.status is State.STOPPED and restore.restore(settings, session, ServerReporter()):
            log.info("continued %s, which the reboot had cut short", session.label)
    except (CcmuxError, OSError) as error:
        log.error("%s was cut short by the reboot: %s\n  then: ccmux restore %s", session.label, error, session.label)


def _last_worked(session: Session) -> float:
    return max(_written(session.files.status), _written(session.files.progress))


def _written(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0
