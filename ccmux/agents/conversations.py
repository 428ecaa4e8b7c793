"""Which conversations are a session's, and what was said in them."""

import os
from collections.abc import Iterable
from pathlib import Path

from ccmux import isolation
from ccmux.agents import status
from ccmux.claude import folders, records
from ccmux.history import masked, reading, transcripts
from ccmux.history.conversations import Conversation
from ccmux.history.transcripts import File
from ccmux.sessions import store
from ccmux.sessions.record import Session

GONE = "its conversation is gone, so the agent starts afresh (Claude Code deletes transcripts after cleanupPeriodDays)"


class Owners:
    """A session has the conversations that its agent held, and any that began in its worktree while it was open."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self._by_id: dict[str, Session] = {}
        self._by_worktree: dict[str, list[Session]] = {}
        self.held: dict[str, Session] = {}
        # Where two have a claim, the later in this order wins: a run that goes on from a closed session, for one.
        for session in sorted(sessions, key=lambda session: (not session.is_closed, session.created_at)):
            self._by_id[session.id] = session
            self._by_worktree.setdefault(str(session.worktree), []).insert(0, session)
            if isolation.of(session).trusted:  # else the ids are the sandbox's word, and its folder says it all
                self.held |= dict.fromkeys(held_by(session), session)

    def of(self, sandbox: str, conversation: str, directory: str, started: float | None) -> Session | None:
        if sandbox:
            return self._by_id.get(sandbox)
        if conversation in self.held:
            return self.held[conversation]
        for session in self.around(directory):
            ended = session.closed_at
            if started and session.created_at <= started <= (ended or started) and isolation.of(session).trusted:
                return session
        return None

    def around(self, directory: str) -> list[Session]:
        """The sessions whose worktree is or was this folder, or held it."""
        while directory and directory not in self._by_worktree:
            directory = directory.rpartition(os.sep)[0]
        return self._by_worktree.get(directory, [])


def with_sessions(found: Iterable[Conversation]) -> list[Conversation]:
    owners = Owners(store.sessions(closed=True))
    owned = ((each, owners.of(each.sandbox, each.id, each.directory, each.started)) for each in found)
    return [each._replace(session=owner.label) if owner else each for each, owner in owned]


def held_by(session: Session) -> list[str]:
    """The current one is last."""
    written = status.last_written(session.files)
    return written.conversations if written else [session.first_conversation]


def files(session: Session) -> list[File]:
    """The transcripts of the conversations that its agent held, oldest first. It needs no index."""
    names, isolated = held_by(session), isolation.of(session)
    found, _ = transcripts.walk(lambda file: file.conversation in names, {isolated.sandbox_id: isolated.claude_dir})
    mains = {file.conversation: file for file in sorted(found, key=lambda file: file.changed) if file.kind == "main"}
    return [mains[name] for name in dict.fromkeys(names) if name in mains]


def current_file(session: Session) -> Path | None:
    """The transcript that its agent would resume."""
    return folders.transcript(held_by(session)[-1], isolation.of(session).claude_dir)


def left_in_queue(session: Session) -> list[str]:
    """The prompts, masked, that were queued since its window opened, and never taken up."""
    since, queue = session.files.settings.stat().st_mtime, records.Queue()
    for file in files(session)[-1:]:
        with file.open() as opened:
            for line in records.lines(opened):
                record = records.parse(line) if b'"queue-operation"' in line or b'"queued_command"' in line else None
                if record and record.timestamp and record.timestamp.timestamp() >= since:
                    queue.follow(record)
    return [masked.whole(prompt) for prompt in queue.waiting]


def gist(session: Session) -> reading.Gist:
    return reading.gist(files(session))
