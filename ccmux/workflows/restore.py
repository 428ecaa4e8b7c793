"""Bringing back the sessions whose windows are gone."""

from pathlib import Path

from ccmux import isolation, paths
from ccmux.agents import start, status
from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from ccmux.workflows import recover


def windowless() -> list[Session]:
    return [session for session in store.opened() if not status.read(session).window]


def restore(settings: Config, session: Session, reporter: Reporter) -> bool:
    """Open its window again, in its conversation. False if it has one."""
    with recover.locked(session, reporter) as now:
        if now.phase is not Phase.OPEN:
            raise CcmuxError(f"{session.name} is {status.read(now).state}, so it has no window to bring back")
        if status.read(now).window:
            return False
        check_conversation_is_in_reach(now)
        isolation.of(now).check(settings)
        start.start(settings, now, reporter)
    return True


def check_conversation_is_in_reach(session: Session) -> None:
    """With another CLAUDE_CONFIG_DIR than it was started with, its agent would begin afresh without a word."""
    last, ours = status.read(session), isolation.of(session).claude_dir
    theirs = Path(last.claude_dir or ours)
    if folders.transcript(last.conversation, theirs) and not folders.transcript(last.conversation, ours):
        raise CcmuxError(
            f"the conversation of {session.name} is in {paths.tilde(theirs)}, not in {paths.tilde(ours)}",
            "try again with CLAUDE_CONFIG_DIR as it was when the session started",
        )
