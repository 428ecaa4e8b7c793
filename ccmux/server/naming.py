"""The name of an issue's session: issue-N, or issue-N-2 and so on if a session, a branch or a folder has that."""

import dataclasses
import os
import uuid

from ccmux.config_schema import Config
from ccmux.sessions import names, store
from ccmux.sessions.projects import Project
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.workflows import create


class Names:
    """Those of one project. It asks git and the disk once, before any transaction, however many it then gives out."""

    def __init__(self, settings: Config, project: Project) -> None:
        self._project = project
        # Resolving a record's paths takes longer than all the rest of a delivery, so the records are copies of one.
        self._model = create.queued(settings, create.Request("issue", project))
        self._shelf = self._model.worktree.parent
        listing = Git(project.repo).best_effort(
            "for-each-ref", "--format=%(refname:strip=3)", f"refs/heads/{names.BRANCH_PREFIX}"
        )
        folders = os.listdir(self._shelf) if os.access(self._shelf, os.R_OK) and self._shelf.is_dir() else []
        self.on_disk = {_first_part(name) for name in (*(listing or "").split(), *folders)}
        self._of_sessions: set[str] | None = None

    def take(self, claim: store.Claim, number: int, *, sandboxed: bool) -> Session:
        """Save a queued session under the first free name."""
        if self._of_sessions is None:
            self._of_sessions = set(map(_first_part, claim.names(self._project.git_dir)))
        name = names.first_free(f"issue-{number}", self.on_disk, self._of_sessions)
        self._of_sessions.add(name)
        session = dataclasses.replace(
            self._model,
            id=create.Request(name, self._project).id,
            name=name,
            branch=names.BRANCH_PREFIX + name,
            worktree=self._shelf / name,
            first_conversation=str(uuid.uuid4()),
            sandboxed=sandboxed,
        )
        return claim.save(session)


def _first_part(name: str) -> str:
    """`issue-7/x` stands in the way of `issue-7`, both as a branch and as a folder."""
    return name.partition("/")[0]
