"""What a run is asked to do, and within which limits."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ccmux import text
from ccmux.claude import headless, permissions, program
from ccmux.errors import BadInput
from ccmux.history import masked
from ccmux.sessions import names, store
from ccmux.system import git
from ccmux.system.loose_json import record_of
from ccmux.workflows import create

if TYPE_CHECKING:  # shell completion reads this module's defaults, and must load no more than that takes
    from ccmux.sessions.projects import Project
    from ccmux.sessions.store import Session

MAX_ITERATIONS = 50
MARKER = "CCMUX_COMPLETE"
NOT_TRUSTED = (
    "You have not yet trusted this project in Claude Code, so the run leaves out its hooks, commands, variables and "
    "MCP servers. To have them next time, start claude in the project once and answer yes."
)


@dataclass(frozen=True)
class Run:
    """Stored in the session's record, so a field that is added later needs a default."""

    goal: str  # the user's own words, or ours
    # Other people's words, which the goal refers to. They reach the agent fenced off, and nothing in them is expanded.
    quoted: Sequence[str] = ()
    loop: bool = False
    max_iterations: int = MAX_ITERATIONS
    marker: str = MARKER
    budget_usd: float | None = None
    timeout_seconds: float | None = None
    title: str = ""  # shown to the user in place of the goal. It may be other people's words: the agent never gets it


def request(run: Run, session: create.Request) -> create.Request:
    """The request for a session that does this run. `session` says where: its name, project, sandbox and so on."""
    run = dataclasses.replace(run, quoted=[text.plain(words) for words in run.quoted], title=text.plain(run.title))
    _check(run)
    headless.check_arguments(session.claude_args)
    # With no first prompt of its own, the session never has the goal typed into it when someone takes it over.
    return dataclasses.replace(session, prompt="", run=dataclasses.asdict(run))


def of(session: Session) -> Run:
    return record_of(Run, session.run or {})


def free_name(project: Project, run: Run, stem: str | None = None) -> str:
    """A name that recalls the goal, or is made from the stem, and that no session or branch of the project has."""
    stem = stem or names.suggest(masked.whole(run.goal))
    taken = {session.name for session in store.sessions() + store.half_made() if session.git_dir == project.git_dir}
    ours = (branch for branch in git.Git(project.repo).branches() if branch.startswith(names.BRANCH_PREFIX))
    taken |= {branch.removeprefix(names.BRANCH_PREFIX) for branch in ours}
    taken |= {name.partition("/")[0] for name in taken}
    return names.first_free(stem, taken)


def is_trusted(session: Session) -> bool:
    """Whether the project's own Claude Code settings may take effect with nobody watching."""
    return session.sandboxed or permissions.is_trusted(session.repo, session.worktree)


def containment(session: Session) -> str:
    if session.sandboxed:
        return "sandboxed"
    return "not sandboxed (its commands run as you, without asking, under the guard)"


def limits(run: Run) -> str:
    found = (
        run.loop and f"{text.count(run.max_iterations, 'iteration')}, until {run.marker}",
        run.budget_usd and dollars(run.budget_usd),
        run.timeout_seconds and duration(run.timeout_seconds),
    )
    return "; ".join(str(limit) for limit in found if limit) or "none"


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 and round(usd, 2) != usd else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    amounts = zip((*divmod(minutes, 60), seconds), "hms", strict=True)
    return "".join(f"{amount}{unit}" for amount, unit in amounts if amount) or "0s"


def _check(run: Run) -> None:
    if not run.goal.strip():
        raise BadInput("a run needs a task", "give it one with --prompt, --prompt-file or --resume")
    program.check_prompt(run.goal)
    if not run.marker or run.marker != text.one_line(run.marker, 200):
        raise BadInput("the marker must be one short line, without spare spaces", f"for example: --until {MARKER}")
    limits = {"--max-iter": run.max_iterations, "--budget": run.budget_usd, "--timeout": run.timeout_seconds}
    for option, limit in limits.items():
        if limit is not None and not 0 < limit < math.inf:
            raise BadInput(f"{option} must be a number above 0, not {limit}", "correct it, or leave it out")
