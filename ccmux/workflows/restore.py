"""Bringing back the sessions whose windows are gone."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ccmux import paths
from ccmux.agents import start, status
from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.sessions import projects, store
from ccmux.sessions.store import Session


def windowless() -> list[Session]:
    return [session for session in store.opened() if not status.read(session).window]


def restore(settings: Config, session: Session) -> bool:
    """Open its window again, in its conversation. False if it has one."""
    with projects.locked(session.git_dir):  # so that it is not being closed, or restored by someone else
        now = store.get(session.id)
        if not now or now.phase != "open":
            raise CcmuxError(f"{session.name} is {now.phase if now else 'gone'}, so it has no window to bring back")
        if status.read(now).window:
            return False
        check_conversation_is_in_reach(now)
        start.start(settings, now)
    return True


def check_conversation_is_in_reach(session: Session) -> None:
    """With another CLAUDE_CONFIG_DIR than it was started with, its agent would begin afresh without a word."""
    last, ours = status.read(session), start.claude_dir(session)
    theirs = Path(last.claude_dir or ours)
    if folders.transcript(last.conversation, theirs) and not folders.transcript(last.conversation, ours):
        raise CcmuxError(
            f"the conversation of {session.name} is in {paths.tilde(theirs)}, not in {paths.tilde(ours)}",
            "try again with CLAUDE_CONFIG_DIR as it was when the session started",
        )


def restore_all(settings: Config, sessions: Sequence[Session]) -> Iterator[tuple[Session, bool | CcmuxError]]:
    """One that can't come back does not hold up the rest."""
    for session in sessions:
        try:
            yield session, restore(settings, session)
        except CcmuxError as error:
            yield session, error
