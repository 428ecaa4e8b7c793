import dataclasses
from typing import Any

import click

from ccmux import config, isolation
from ccmux.cli import new_session, options, output, parsing
from ccmux.cli.durations import SECOND, Duration
from ccmux.cli.shell import Shell
from ccmux.errors import CcmuxError
from ccmux.runs import spec
from ccmux.runs.resume import taken_up
from ccmux.sessions import ending, record
from ccmux.sessions.record import Run
from ccmux.workflows import create


@click.command(
    "auto",
    cls=parsing.WithClaudeArguments,
    epilog=options.examples(
        'ccmux auto --prompt "Make the flaky tests pass"',
        "ccmux auto upgrade --prompt-file plan.md --loop --budget 10 --timeout 2h --sandbox",
        "ccmux auto --resume fix-login",
    ),
)
@new_session.name_or_prompt
@click.option("--resume", metavar="CLOSED_NAME", help="Take up a closed session's work, from its commits and handoff.")
@click.option("--loop", is_flag=True, help="Send the agent back to work until it says that it has finished.")
@click.option("--max-iter", type=int, metavar="N", help=f"Loop at most N times. Default: {record.MAX_ITERATIONS}.")
@click.option("--until", metavar="MARKER", help=f"Loop until the agent ends with this. Default: {record.MARKER}.")
@click.option("--budget", type=float, metavar="USD", help="Stop when this much is spent. Default: auto.budgetUSD, 25.")
@click.option(
    "--timeout",
    type=Duration(SECOND),
    help="Stop after this long, set-up included: seconds, or 45m, 1h30m. Default: auto.timeoutMinutes, 2h.",
)
@new_session.request_options
def command(
    resume: str | None,
    loop: bool,
    max_iter: int | None,
    until: str | None,
    budget: float | None,
    timeout: float | None,
    **given: Any,
) -> None:
    """Start a run: a session whose agent works on the prompt unattended, and asks for no permission.

    The guard still judges each call, and also denies git push and changes to the remotes.
    Without NAME, one is made from the prompt.
    """
    asked = new_session.Asked(**given)
    settings, shell = config.load(), Shell(asked.yes)
    closed = None if resume is None else ending.find(resume)
    if closed and asked.project is None:
        asked = asked._replace(project=str(closed.repo))
    request = new_session.request(settings, asked, Shell(yes=True))  # the question below is stricter than its own
    run = Run(
        goal=request.prompt,
        loop=loop or max_iter is not None or until is not None,
        max_iterations=record.MAX_ITERATIONS if max_iter is None else max_iter,
        marker=record.MARKER if until is None else until,
        budget_usd=budget,
        timeout_seconds=timeout,
    )
    if asked.pr and request.base and not request.sandboxed:  # the others are on a branch of the repository itself
        risk = f"#{asked.pr} is from a fork, or closed: its hooks and scripts would run as you, with nobody watching"
        if not shell.confirm("Run it without a sandbox?", risk):
            raise CcmuxError("nothing was started", "give --sandbox")
    if closed:
        run, request = taken_up(closed, run, request, shell)
    run = spec.with_default_limits(settings, run, request)
    request = spec.request(run, request)
    if closed and asked.name is None:
        free = create.free_name(settings, request.project, closed.name, closed=False)
        request = dataclasses.replace(request, name=free)
    if asked.host:
        shell.note(f"limits: {spec.limits(run)}")
        new_session.announce_on_hosts(new_session.start_on_hosts(settings, request, 1, asked.host, shell), asked, shell)
        return
    session = create.create(settings, request, shell)
    output.say(f"This run is {isolation.of(session).description}. Limits: {spec.limits(run)}.")
    if not spec.is_trusted(session):
        shell.note(spec.NOT_TRUSTED)
    new_session.announce(session, shell, detach=asked.detach, as_json=asked.as_json)
