"""The temporary place of a worktree and its admin dir, while a close or a reopen is decided.

Both move the two folders by rename. So after a kill, whatever waits here belongs in its place if the session is open,
and is a spare copy if it is closed.
"""

import dataclasses
import itertools
import os
import stat
from pathlib import Path

from ccmux import isolation, paths
from ccmux.errors import Taken
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.record import Session
from ccmux.system import files, log, trees
from ccmux.system.files import read_pointer
from ccmux.system.git import Git
from ccmux.worktrees import linked


def worktree(session: Session) -> Path:
    return session.shelf / f".ccmux-{session.id}"


def git_dir(session: Session) -> Path:
    """As deep as `worktrees/NAME`, so that its relative path to the shared git dir holds."""
    return session.git_dir / "ccmux-closing" / session.id


def is_used(session: Session) -> bool:
    return worktree(session).exists() or git_dir(session).exists()


def move_aside(session: Session, folder: Path | None, admin_dir: Path | None) -> None:
    # The git dir goes first, because `git worktree prune` would delete one whose worktree is missing.
    if admin_dir:
        git_dir(session).parent.mkdir(exist_ok=True)
        admin_dir.rename(git_dir(session))
    if folder:
        folder.rename(worktree(session))


def move_back(session: Session) -> None:
    """Move whatever waits here to its place. The caller holds the project's lock."""
    if worktree(session).exists():
        if linked.is_in_the_way(session.worktree):
            raise Taken(
                f"{paths.tilde(session.worktree)} is in the way of the worktree of {session.name}",
                f"move it away; the worktree is in {paths.tilde(worktree(session))}",
            )
        session.worktree.parent.mkdir(parents=True, exist_ok=True)
        worktree(session).rename(session.worktree)
    if git_dir(session).exists():
        former = read_pointer(session.worktree / ".git", "gitdir: ")
        name = former.name if former and former.parent == session.git_dir / "worktrees" else session.worktree.name
        places = (session.git_dir / "worktrees" / f"{name}{number or ''}" for number in itertools.count())
        admin_dir = next(place for place in places if not place.exists())
        _link(session, admin_dir)
        admin_dir.parent.mkdir(exist_ok=True)
        git_dir(session).rename(admin_dir)
    files.remove_empty_parents(git_dir(session), session.git_dir)


def clear(session: Session, reporter: Reporter) -> None:
    """Delete the spare copies of a closed session."""
    if admin_dir := dataclasses.replace(session, worktree=worktree(session)).admin_dir():
        trees.remove(admin_dir)
    for folder in (worktree(session), git_dir(session)):
        try:
            trees.remove(folder)
        except OSError as error:  # a container may have left files that belong to root
            left = folder.rename(folder.with_name(f".ccmux-left-{os.urandom(4).hex()}"))
            reporter.note(f"could not delete {paths.tilde(left)} ({error.strerror}); nothing in it is needed")


def remove_empty_folders(session: Session) -> None:
    """The caller holds the project's lock, since other sessions use them too."""
    files.remove_empty_parents(git_dir(session), session.git_dir)
    if session.adopted:
        return
    # The shelf stays for a session that has lost its worktree, or it would look as if its disk had gone.
    is_shared = any(other.shelf == session.shelf and other.id != session.id for other in store.opened())
    innermost = session.worktree / ".git" if session.worktree.is_dir() else session.worktree
    files.remove_empty_parents(innermost, session.shelf if is_shared else session.shelf.parent)


def note_shelf(session: Session) -> None:
    with log.suppress(OSError):
        files.write(session.files.folder / "shelf", str(session.shelf.stat().st_ino))


def out_of_reach(session: Session) -> Path | None:
    """The folder that held its worktree, if that is gone, or is another, as the mount point of an absent disk is."""
    folder, noted = session.worktree.parent if session.adopted else session.shelf, session.files.folder / "shelf"
    if not folder.is_dir():
        return folder
    return folder if not session.adopted and noted.exists() and noted.read_text() != str(folder.stat().st_ino) else None


def _link(session: Session, admin_dir: Path) -> None:
    """Point the worktree and its git dir, which is about to become `admin_dir`, at each other."""
    link = session.worktree / ".git"
    if read_pointer(git_dir(session) / "gitdir") != link:
        files.write(git_dir(session) / "gitdir", bytes(link) + b"\n", 0o644)
    if not session.worktree.is_dir() or read_pointer(link, "gitdir: ") == admin_dir:
        return
    if (git_dir(session) / "modules").is_dir() and isolation.of(session).trusted:
        _link_submodules(session, admin_dir)
    _point(session, link, admin_dir)


def _link_submodules(session: Session, admin_dir: Path) -> None:
    """Their git dirs lie in the worktree's, and each side holds a path to the other."""
    for path, found in trees.walk(session.worktree):
        if not (path.endswith("/.git") and stat.S_ISREG(found.st_mode)):
            continue
        link = session.worktree / path
        below = os.fsdecode(link.read_bytes()).rstrip().rpartition("/worktrees/")[2].partition("/")[2]
        config = git_dir(session) / below / "config"
        if below.startswith("modules/") and config.is_file():
            checkout = os.path.relpath(link.parent, admin_dir / below)
            Git(session.git_dir).run("config", "--file", config, "core.worktree", checkout)
            _point(session, link, os.path.relpath(admin_dir / below, link.parent))


def _point(session: Session, link: Path, target: Path | str) -> None:
    """The draft lies outside the worktree, where a kill can't leave it among the user's files."""
    draft = worktree(session).with_suffix(".link")
    draft.write_bytes(os.fsencode(f"gitdir: {target}\n"))
    draft.replace(link)
