"""What is said of a session."""

from ccmux import text
from ccmux.sessions.record import Landing, Session
from ccmux.system.git import GitError
from ccmux.worktrees.changes import Changes


def changes(changed: Changes | GitError | None, *, brief: bool = False) -> str:
    if not isinstance(changed, Changes):
        return "git failed" if changed else "no worktree"
    dirty = len(changed.uncommitted)
    files = f"±{dirty}" if brief else text.count(dirty, "file")
    parts = ((dirty, files), (changed.ahead, f"↑{changed.ahead}"), (changed.behind, f"↓{changed.behind}"))
    return " ".join(words for number, words in parts if number) or "none"


def merged(session: Session, landing: Landing) -> str:
    return f"Merged {session.name} into {landing.target}, which is now at {landing.commit[:10]}"


def closed(session: Session) -> str:
    return f"Closed {session.name}" + f"; to undo that: ccmux reopen {session.name}" * session.has_started
