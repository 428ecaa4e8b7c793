"""`.worktreeinclude`: the ignored files, such as `.env`, that a new worktree gets a copy of."""

import os
import shutil
from pathlib import Path

from ccmux import text
from ccmux.sessions.store import Session
from ccmux.system.git import Git
from ccmux.worktrees.linked import git_of


def copy(session: Session) -> list[str]:
    """Copy the files in. Returns what to tell the user about those left out."""
    patterns = session.repo / ".worktreeinclude"
    if not patterns.is_file():
        return []
    listed = Git(session.repo).entries("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    names = [name for name in listed if _is_free(session.worktree, name)]
    # Asked of the worktree, whose branch may ignore other things: nothing that is copied may show in `git status`.
    answer = git_of(session).attempt("check-ignore", "-z", "--stdin", stdin="".join(f"./{name}\0" for name in names))
    ignored = {name.removeprefix("./") for name in answer.out.split("\0")[:-1]}
    outside = [name for name in sorted(ignored) if not _copy_one(session, name)]
    left_out = {
        "git does not ignore": [name for name in names if name not in ignored],
        "links to somewhere outside the project": outside,
    }
    return [f".worktreeinclude: left out what {why}: {text.some(which)}" for why, which in left_out.items() if which]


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
