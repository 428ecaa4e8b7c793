"""`.ccmux.json`: the commands that a team commits. They count only while the user has approved that very content."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from ccmux import config, config_schema, paths
from ccmux.config_schema import Config
from ccmux.reporter import Reporter
from ccmux.sessions import projects

NAME = ".ccmux.json"
QUESTION = "Use these commands, until the file changes?"
_OF_AN_AGENT = ("CCMUX_AGENT", "CLAUDECODE")


class Proposal(NamedTuple):
    path: Path
    content: config.Document

    def __str__(self) -> str:
        """As JSON, in which no character can hide a part of a command."""
        lines = (f"  {key}: {json.dumps(value)}" for key, value in self.content.items())
        return "\n".join([f"{paths.tilde(self.path)} has commands that would run as you:", *lines])


def effective(settings: Config, repo: Path, reporter: Reporter | None = None) -> config_schema.Project:
    """The user's config for a project, over its approved file. With a reporter, an unapproved one is offered first."""
    own = projects.options(settings, repo)
    if not (content := _usable(repo, reporter)):
        return own
    written = (config.read().get("projects") or {}).get(projects.key_of(settings, repo), {})
    team = {key: value for key, value in content.items() if written.get(key) is None}  # "" wins too
    return msgspec.convert(msgspec.to_builtins(own) | team, config_schema.Project)


def _usable(repo: Path, reporter: Reporter | None) -> config.Document:
    try:
        if not (proposal := read(repo)):
            return {}
        if is_approved(repo, proposal) or (reporter and _offer(repo, proposal, reporter)):
            return proposal.content
        problem = f"{NAME} is not approved as it stands, so none of it is used; to review it: ccmux init"
    except config.ConfigError as error:
        problem = f"{error.problem}; it is not used"
    # Or any edit of the file would let sessions land untested.
    test = projects.answers(repo).get(NAME, {}).get("preMerge")
    if reporter:
        reporter.note(problem)
        if test:
            reporter.note("the preMerge that you approved earlier still counts")
    return {"preMerge": test} if test else {}


def read(repo: Path) -> Proposal | None:
    """From the main checkout, so that no session's branch has a say."""
    checkout = projects.main_checkout(repo)
    if not checkout or not (path := checkout / NAME).is_file():
        return None
    content = msgspec.json.decode(msgspec.json.encode(config.read_other(path, config_schema.ProjectFile)))
    return Proposal(path, content) if content else None


def is_approved(repo: Path, proposal: Proposal) -> bool:
    return bool(projects.answers(repo).get(NAME) == proposal.content)


def approve(repo: Path, proposal: Proposal) -> None:
    """The caller has shown it, and made sure that it is the user who agrees."""
    projects.remember(repo, {NAME: proposal.content})


def is_asked_by_an_agent() -> bool:
    """Its ancestors count too, since a command can clear its own environment."""
    from ccmux.system import processes  # psutil is slow to load, and most projects have no file to approve

    return any(name in env for env in (os.environ, *processes.ancestors_environments()) for name in _OF_AN_AGENT)


def _offer(repo: Path, proposal: Proposal, reporter: Reporter) -> bool:
    declined = f"declined {NAME}"
    if projects.answers(repo).get(declined) == proposal.content or is_asked_by_an_agent():
        return False
    answer = reporter.offer(QUESTION, str(proposal))
    if answer is not None:
        projects.remember(repo, {NAME if answer else declined: proposal.content})
    return bool(answer)
