"""Deleting the old transcripts of closed sandboxes. Claude Code does that only in a folder that it starts in."""

import stat
import time
from pathlib import Path

from ccmux.claude import folders, retention
from ccmux.errors import CcmuxError
from ccmux.paths import SessionFiles
from ccmux.sessions import store
from ccmux.system import locks, log, trees


def transcripts() -> None:
    """Whatever fails is logged, and tried again the next time."""
    cutoff = time.time() - retention.days() * 86400
    for session_id, folder in folders.sandbox_dirs().items():
        with log.suppress(CcmuxError, OSError):
            if _expired(session_id, folder, cutoff):
                _delete(session_id, folder, cutoff)


def _expired(session_id: str, folder: Path, cutoff: float) -> list[Path]:
    if not (session := store.get(session_id)) or not session.is_closed or session.intent:
        return []
    closed_at = session.closed_at or session.created_at  # the agent can give a file any date
    found = [(folder / name, about) for name, about in trees.walk(folder, lambda name, _: retention.is_kept(name))]
    found += [(copy, copy.lstat()) for copy in session.files.given.glob("*.jsonl")]  # what it was forked from
    dates = {path: min(about.st_mtime, closed_at) for path, about in found if not stat.S_ISDIR(about.st_mode)}
    return [path for path, date in dates.items() if date < cutoff]


def _delete(session_id: str, folder: Path, cutoff: float) -> None:
    from ccmux.history import index  # slow to load, and seldom needed

    def update_index() -> None:
        index.read(lambda _: None, wanted=lambda file: file.sandbox == session_id)

    update_index()  # which keeps what they cost
    with locks.held(SessionFiles.of(session_id).lock):  # or a reopened agent could swap a folder for a link
        for path in _expired(session_id, folder, cutoff):
            path.unlink()
    update_index()
