"""`.worktreeinclude`: the ignored files, such as `.env`, that a new worktree gets a copy of."""

import os
import shutil
from pathlib import Path

from ccmux import isolation, text
from ccmux.reporter import Reporter
from ccmux.sessions.record import Session
from ccmux.system import files
from ccmux.system.git import Git


def copy(session: Session, reporter: Reporter) -> None:
    patterns = session.repo / ".worktreeinclude"
    if not patterns.is_file() or not isolation.of(session).trusted:
        return
    files.read_users_text(patterns, "replace")  # git would find no pattern in UTF-16, and say nothing
    listed = Git(session.repo).entries("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    names = [name for name in listed if _is_free(session.worktree, name)]
    # Asked of the worktree, whose branch may ignore other things: nothing that is copied may show in `git status`.
    answer = (
        isolation.of(session)
        .git()
        .attempt("check-ignore", "-z", "--stdin", stdin="".join(f"./{name}\0" for name in names))
    )
    ignored = {name.removeprefix("./") for name in answer.out.split("\0")[:-1]}
    outside = [name for name in sorted(ignored) if not _copy_one(session, name)]
    left_out = {
        "git does not ignore": [name for name in names if name not in ignored],
        "links to somewhere outside the project": outside,
    }
    for why in filter(left_out.get, left_out):
        reporter.note(f".worktreeinclude: left out what {why}: {text.some(left_out[why])}")


def _is_free(worktree: Path, name: str) -> bool:
    """git lists a nested repository with a trailing slash. And the branch may have a file or a link in the way."""
    place = worktree / name
    return not name.endswith("/") and not os.path.lexists(place) and place.parent.resolve() == place.parent


def _copy_one(session: Session, name: str) -> bool:
    source, destination = session.repo / name, session.worktree / name
    real = Path(os.path.realpath(source))
    if not real.is_relative_to(session.repo):
        return False
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        destination.symlink_to(os.path.relpath(real, source.parent))
    else:
        shutil.copy2(source, destination)
    return True
