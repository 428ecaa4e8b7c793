"""Telling whether an iteration changed anything."""

import hashlib
import os
from pathlib import Path

from ccmux import isolation
from ccmux.sessions.record import Session
from ccmux.system import files

_MAX_HASHED = 1 << 20


def of(session: Session) -> str:
    """A digest of the committed tree and the uncommitted files. An empty commit or a `touch` leaves it as it was."""
    git = isolation.of(session).git()
    digest = hashlib.sha256((git.maybe("rev-parse", "--verify", "--quiet", "HEAD^{tree}") or "").encode())
    for entry in git.entries("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"):
        digest.update(os.fsencode(entry) + b"\0")
        if "D" not in entry[:2]:  # a deleted file's folder may have become a link
            digest.update(_content(session.worktree / entry[3:]))
    return digest.hexdigest()[:16]


def _content(path: Path) -> bytes:
    try:
        found = path.lstat()
        if path.is_symlink() or not path.is_file() or found.st_size > _MAX_HASHED:
            return f"{found.st_size} {found.st_mtime_ns}".encode()
        with files.open_untrusted(path) as file:
            return file.read(_MAX_HASHED)
    except OSError:
        return b""
