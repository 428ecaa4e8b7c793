"""Ignored files, such as `.env`, that the main checkout gave a worktree and still has. A close keeps no copy."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from ccmux import isolation, text
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system import trees
from ccmux.worktrees import changes


def among(session: Session, entries: Iterable[trees.Entry]) -> dict[str, int]:
    """Each with the time of the main checkout's file. It is the same whether ccmux, a setup or a person copied it."""
    isolated = isolation.of(session)
    if not isolated.trusted:  # a reopen would hand the sandbox whatever the main checkout has there by then
        return {}
    alike = {path: time for path, found in entries if (time := _time_of_original(session, path, found)) is not None}
    outside = (path for path in alike if not _is_in_a_repository(session.worktree, path))
    return {path: alike[path] for path in changes.ignored(isolated.git(), outside)}


def restore(session: Session, rows: list[tuple[str, int, int, int]], top: Path, reporter: Reporter) -> None:
    """A row has the path, the mode, the time of the worktree's file and that of the main checkout's."""
    changed, gone = [], []
    for path, mode, modified, original in rows:
        if not (source := session.repo / path).is_file():
            gone.append(path)
            continue
        (top / path).touch(0o600, exist_ok=False)
        shutil.copyfile(source, top / path)
        (top / path).chmod(mode)
        if (now := source.stat().st_mtime_ns) != original:
            modified = now
            changed.append(path)
        os.utime(top / path, ns=(modified, modified))
    if changed:
        reporter.note(f"copied from the main checkout, where they have changed since: {text.some(changed)}")
    if gone:
        session.files.set_up.unlink(missing_ok=True)
        reporter.note(f"not back, as they were copies of what the main checkout no longer has: {text.some(gone)}")


def _time_of_original(session: Session, path: str, found: os.stat_result) -> int | None:
    source = session.repo / path
    try:
        there = source.lstat()
        # One that is newer went the other way. And a link in the main checkout may lead into this very worktree.
        if stat.S_ISREG(found.st_mode) and stat.S_ISREG(there.st_mode) and there.st_mtime_ns <= found.st_mtime_ns:
            is_same = source.resolve() == source and filecmp.cmp(source, session.worktree / path, shallow=False)
            return there.st_mtime_ns if is_same else None
    except OSError:  # then the copy is kept
        pass
    return None


def _is_in_a_repository(worktree: Path, path: str) -> bool:
    """A nested one is saved whole, since its files make sense only together."""
    return any(os.path.lexists(worktree / folder / ".git") for folder in Path(path).parents[:-1])
