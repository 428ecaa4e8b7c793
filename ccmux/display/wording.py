"""What is said of a session."""

from ccmux.sessions.record import Landing, Session


def merged(session: Session, landing: Landing) -> str:
    return f"Merged {session.name} into {landing.target}, which is now at {landing.commit[:10]}"


def closed(session: Session) -> str:
    return f"Closed {session.name}" + f"; to undo that: ccmux reopen {session.name}" * session.has_started
