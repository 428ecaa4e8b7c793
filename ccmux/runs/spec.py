"""What a run is asked to do, and within which limits."""

import dataclasses
import math

from ccmux import isolation, text
from ccmux.claude import headless, permissions, program
from ccmux.config_schema import Config
from ccmux.errors import BadInput
from ccmux.sessions import projects
from ccmux.sessions.record import MARKER, Run, Session
from ccmux.workflows import create

NOT_TRUSTED = (
    "You have not yet trusted this project in Claude Code, so the run leaves out its hooks, commands, variables and "
    "MCP servers. To have them next time, start claude in the project once and answer yes."
)


def request(run: Run, session: create.Request) -> create.Request:
    """The request for a session that does this run. `session` says where: its name, project, sandbox and so on."""
    run = dataclasses.replace(run, quoted=[text.plain(words) for words in run.quoted], title=text.plain(run.title))
    _check(run)
    headless.check_arguments(session.claude_args)
    # With no first prompt of its own, the session never has the goal typed into it when someone takes it over.
    return dataclasses.replace(session, prompt="", run=run)


def with_default_limits(settings: Config, run: Run, session: create.Request) -> Run:
    """Claude Code makes up a price for a local model, so that has no budget unless the user gives one."""
    llm = session.llm or projects.options(settings, session.project.repo).default_llm
    if run.budget_usd is None and llm == "claude":
        run = dataclasses.replace(run, budget_usd=settings.auto.budget_usd or None)
    if run.timeout_seconds is None:
        run = dataclasses.replace(run, timeout_seconds=settings.auto.timeout_minutes * 60 or None)
    return run


def is_trusted(session: Session) -> bool:
    """Whether the project's own Claude Code settings may take effect with nobody watching."""
    return not isolation.of(session).trusted or permissions.is_trusted(session.repo, session.worktree)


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
