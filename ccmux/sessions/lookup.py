"""From what the user typed, or where they stand, to a session."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from ccmux import text
from ccmux.errors import BadInput, NotFound
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.system.tmux import WINDOW_TAG, Tmux, current_socket


def find(name: str | None, *, closed: bool = False, prefix: bool = False) -> Session:
    """The session called NAME or PROJECT:NAME; with no name, the one we are in.

    With `closed`, closed ones count too: an open one comes first, then the one closed last.
    With `prefix`, which is for commands that change nothing, the start of a name will do if it has one ending.
    """
    everything = store.sessions(closed=True)
    known = [session for session in everything if closed or not session.is_closed]
    if name is None:
        if session := current(known):
            return session
        raise BadInput("you are not in a session", "name one; ccmux list shows them")
    matches = [session for session in known if name in (session.name, session.label)]
    if prefix and name and not any(name in (session.name, session.label) for session in everything):
        matches = [one for one in known if (one.label if ":" in name else one.name).startswith(name)]
        matches = [session for session in matches if not session.is_closed] or matches
        if len(names := sorted({session.name for session in matches})) > 1:
            raise BadInput(f"several sessions begin with {name}", f"say which: {text.some(names, 6)}")
    if not matches:
        if any(name in (session.name, session.label) for session in everything):
            raise NotFound(f"{name} is closed", f"bring it back: ccmux reopen {name}")
        choices = [session.label if ":" in name else session.name for session in known]
        raise NotFound(f"there is no session {name}", text.did_you_mean(name, choices) or "see them all: ccmux list")
    here = _git_dir_here(everything)
    matches = [session for session in matches if session.git_dir == here] or matches
    matches = [session for session in matches if not session.is_closed] or matches
    if len({session.git_dir for session in matches}) > 1:
        labels = sorted({session.label for session in matches})
        raise BadInput(f"several projects have a session {name}", f"say which: {' or '.join(labels)}")
    return max(matches, key=lambda session: session.closed_at or 0)


def to_change(name: str | None, reporter: Reporter) -> Session:
    """As `find`, for a command that changes it. It asks if the window is one session's, and the folder another's."""
    session, tag = find(name), None if name else window_tag()
    if tag and tag != session.id and (other := store.get(tag)) and not other.is_closed:
        both = f"this is the window of {other.label}, but the worktree of {session.label}"
        if not reporter.offer(f"Go on with {session.name}?", both):
            raise BadInput(both, "nothing was changed; name the session that you mean")
    return session


def group(name: str) -> list[Session]:
    """The attempts, oldest first, that are not closed in the group NAME or PROJECT:NAME. There may be none."""
    known = store.sessions()
    matches = [one for one in known if one.group and name in (one.group, f"{one.project}:{one.group}")]
    here = _git_dir_here(known)
    matches = [one for one in matches if one.git_dir == here] or matches
    if len(labels := sorted({f"{one.project}:{one.group}" for one in matches})) > 1:
        raise BadInput(f"several projects have a group {name}", f"say which: {' or '.join(labels)}")
    return matches


def current(known: list[Session]) -> Session | None:
    """By the working directory, else by the tmux window."""
    live, folder = [session for session in known if session.phase is Phase.OPEN], _cwd()
    if found := next((session for session in live if folder.is_relative_to(session.worktree)), None):
        return found
    tag = window_tag()
    return next((session for session in live if session.id == tag), None)


def window_tag() -> str | None:
    """The id of the session whose window we are in, or over which our popup is open."""
    if not current_socket():
        return None
    pane = os.environ.get("TMUX_PANE")
    return Tmux().maybe("display-message", "-p", *(["-t", pane] if pane else []), f"#{{{WINDOW_TAG}}}")


def sandbox_at(folder: Path) -> Session | None:
    """The sandboxed session in whose worktree a folder lies, as it is written or as its links lead."""
    ways = (folder, Path(os.path.realpath(folder)))
    sandboxed = (session for session in store.opened() if session.sandboxed)
    return next((one for one in sandboxed if any(way.is_relative_to(one.worktree) for way in ways)), None)


def paths_in(session: Session, paths: Sequence[str]) -> list[str]:
    """From the top of its worktree. They were typed from the working folder if that is in it, else from the top."""
    top, found = session.worktree.resolve(), []
    here = _cwd() if _cwd().is_relative_to(top) else top
    for path in paths:
        whole = Path(os.path.normpath(here / path))
        inside = next((whole.relative_to(root) for root in (top, session.worktree) if whole.is_relative_to(root)), None)
        if not path or inside is None:
            raise BadInput(f"{path!r} is not in the worktree of {session.name}", "give a path such as src/app.py")
        found.append(str(inside))
    return found


def _git_dir_here(known: list[Session]) -> Path | None:
    """The project that we stand in, found without starting git."""
    owners = {place: session.git_dir for session in known for place in (session.repo, session.worktree)}
    folder = _cwd()
    return next((owners[place] for place in (folder, *folder.parents) if place in owners), None)


def _cwd() -> Path:
    with contextlib.suppress(FileNotFoundError):  # the worktree that we stood in was removed
        return Path.cwd()
    return Path(os.sep)
