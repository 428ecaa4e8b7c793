"""From what the user typed, or where they stand, to a session."""

import contextlib
import os
from pathlib import Path

from ccmux import text
from ccmux.agents import windows
from ccmux.errors import BadInput, NotFound
from ccmux.sessions import store
from ccmux.sessions.store import Session
from ccmux.system.tmux import LightTmux


def find(name: str | None, *, closed: bool = False) -> Session:
    """The session called NAME or PROJECT:NAME; with no name, the one we are in.

    With `closed`, closed ones count too: an open one comes first, then the one closed last.
    """
    everything = store.sessions(closed=True)
    known = [session for session in everything if closed or session.phase != "closed"]
    if name is None:
        if session := current(known):
            return session
        raise BadInput("you are not in a session", "name one; ccmux list shows them")
    matches = [session for session in known if name in (session.name, session.label)]
    if not matches:
        if any(name in (session.name, session.label) for session in everything):
            raise NotFound(f"{name} is closed", f"bring it back: ccmux reopen {name}")
        choices = [session.label if ":" in name else session.name for session in known]
        raise NotFound(f"there is no session {name}", text.did_you_mean(name, choices) or "see them all: ccmux list")
    here = _git_dir_here(everything)
    matches = [session for session in matches if session.git_dir == here] or matches
    matches = [session for session in matches if session.phase != "closed"] or matches
    if len({session.git_dir for session in matches}) > 1:
        labels = sorted({session.label for session in matches})
        raise BadInput(f"several projects have a session {name}", f"say which: {' or '.join(labels)}")
    return max(matches, key=lambda session: session.closed_at or 0)


def current(known: list[Session]) -> Session | None:
    """By the working directory, else by the tmux window."""
    live, folder = [session for session in known if session.phase == "open"], _cwd()
    if found := next((session for session in live if folder.is_relative_to(session.worktree)), None):
        return found
    tag = windows.current_session_id(LightTmux())
    return next((session for session in live if session.id == tag), None)


def _git_dir_here(known: list[Session]) -> Path | None:
    """The project that we stand in, found without starting git."""
    owners = {place: session.git_dir for session in known for place in (session.repo, session.worktree)}
    folder = _cwd()
    return next((owners[place] for place in (folder, *folder.parents) if place in owners), None)


def _cwd() -> Path:
    with contextlib.suppress(FileNotFoundError):  # the worktree that we stood in was removed
        return Path.cwd()
    return Path(os.sep)
