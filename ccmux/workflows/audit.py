"""The audit, with the session that each finding belongs to."""

import functools
import itertools
import os
from collections.abc import Collection
from pathlib import Path

from ccmux import masking
from ccmux.agents.conversations import Owners
from ccmux.audit import report
from ccmux.audit.report import Report
from ccmux.audit.results import Heading
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.system import files

_MAX_BLOCKS = 400  # 100 MB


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

    @functools.cache
    def in_use(file: str, path: str) -> set[str]:
        """The secrets that a file of a checkpoint has now, in the worktree or the main checkout."""
        session = by_id.get(found.scanned[file].session)
        return _secrets_in(session.worktree, path) | _secrets_in(session.repo, path) if session else set()

    # Every checkpoint has the project's .env. That is no leak, unless the secret got somewhere else too.
    found.secrets = [
        secret
        for secret in found.secrets
        if not all(place.blob for place in secret.places)
        or not any(secret.fingerprint in in_use(place.file, place.path) for place in secret.places if place.path)
    ]
    for place in (place for secret in found.secrets for place in secret.places):
        place.session = label(place.file, place.conversation)
    for action in found.actions:
        action.session = label(action.file, action.conversation)
    return found


def _secrets_in(folder: Path, path: str) -> set[str]:
    from ccmux.audit import prefilter  # slow to load

    try:  # a sandbox may have left a pipe there
        with open(files.regular_descriptor(folder / path, os.O_RDONLY), "rb") as file:
            blocks = itertools.islice(prefilter.blocks(file), _MAX_BLOCKS)
            return {masking.fingerprint(it.value) for block in blocks for it in prefilter.sift(block).secrets}
    except OSError:
        return set()
