"""Bringing back the sessions whose windows are gone."""

from collections.abc import Iterator
from pathlib import Path

from ccmux import isolation, paths, text
from ccmux.agents import conversations, start, status
from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase, State
from ccmux.sessions.record import Session
from ccmux.workflows import recover


def windowless() -> list[Session]:
    return [session for session in store.opened() if not status.read(session).window]


def restore(settings: Config, session: Session, reporter: Reporter) -> bool:
    """Open its window again, in its tmux session and its conversation. False if it has one."""
    with recover.locked(session, reporter) as now:
        if now.phase is not Phase.OPEN:
            raise CcmuxError(f"{session.name} is {status.read(now).state}, so it has no window to bring back")
        if status.read(now).window:
            return False
        check_conversation_is_in_reach(now)
        isolation.of(now).check(settings)
        notes, noted = list(_what_was_lost(now)), now.files.tmux_session
        start.start(settings, now, reporter, noted.read_text() if noted.exists() else "")
    for note in notes:
        reporter.note(note)
    return True


def was_cut_off(session: Session) -> bool:
    """Whether its window went in the middle of a turn. Claude Code does not take such a turn up again."""
    last = status.last_written(session.files)
    was_busy = last and last.interactive and last.state in (State.WORKING, State.WAITING, State.LIMITED)
    return bool(was_busy and conversations.current_file(session))


def _what_was_lost(session: Session) -> Iterator[str]:
    if was_cut_off(session):
        yield f"its agent was cut off mid-turn; to have it go on: ccmux send {session.name} continue"
    last, had_one = status.last_written(session.files), session.files.folder / "had-transcript"
    if conversations.current_file(session):
        had_one.touch()  # the next launcher knows of no prompt
        for prompt in conversations.left_in_queue(session):
            yield f"a queued prompt never reached it: {text.one_line(prompt, 500)}"
    elif last and (last.prompted or had_one.exists()) and not conversations.files(session):
        yield conversations.GONE


def check_conversation_is_in_reach(session: Session) -> None:
    """With another CLAUDE_CONFIG_DIR than it was started with, its agent would begin afresh without a word."""
    last, ours = status.read(session), isolation.of(session).claude_dir
    theirs = Path(last.claude_dir or ours)
    if folders.transcript(last.conversation, theirs) and not folders.transcript(last.conversation, ours):
        raise CcmuxError(
            f"the conversation of {session.name} is in {paths.tilde(theirs)}, not in {paths.tilde(ours)}",
            "try again with CLAUDE_CONFIG_DIR as it was when the session started",
        )
