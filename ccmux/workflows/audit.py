"""The audit, with the session that each finding belongs to."""

import functools
from collections.abc import Collection

from ccmux.agents.conversations import Owners
from ccmux.audit import report
from ccmux.audit.report import Report
from ccmux.audit.results import Heading
from ccmux.reporter import Reporter
from ccmux.sessions import store


def make(chosen: Collection[str] | None = None, reporter: Reporter | None = None) -> Report:
    """If conversations are chosen, by id, all that is not theirs is left out."""
    found, sessions = report.make(chosen, reporter), store.sessions(closed=True)
    owners, by_id = Owners(sessions), {session.id: session for session in sessions}

    @functools.cache
    def label(file: str, conversation: str | None) -> str | None:
        source, heading = found.scanned[file], found.conversations.get(conversation or "", Heading())
        session = by_id.get(source.session)
        if not session and conversation:
            session = owners.of("", conversation, heading.directory, heading.started)
        return session.label if session else None

    for place in (place for secret in found.secrets for place in secret.places):
        place.session = label(place.file, place.conversation)
    for action in found.actions:
        action.session = label(action.file, action.conversation)
    return found
