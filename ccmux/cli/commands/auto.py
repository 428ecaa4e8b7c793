import dataclasses
from typing import Any

import click

from ccmux import config
from ccmux.cli import options, output, starting
from ccmux.cli.durations import SECOND, Duration
from ccmux.runs import resuming, spec
from ccmux.sessions import ending
from ccmux.workflows import create


@click.command(
    "auto",
    cls=starting.WithClaudeArguments,
    epilog=options.examples(
        'ccmux auto --prompt "Make the flaky tests pass"',
        "ccmux auto upgrade --prompt-file plan.md --loop --budget 10 --timeout 2h --sandbox",
        "ccmux auto --resume fix-login",
    ),
)
@click.argument("name", required=False)
@click.option("--resume", metavar="CLOSED_NAME", help="Take up a closed session's work, from its commits and handoff.")
@click.option("--loop", is_flag=True, help="Send the agent back to work until it says that it has finished.")
@click.option("--max-iter", type=int, metavar="N", help=f"Loop at most N times. Default: {spec.MAX_ITERATIONS}.")
@click.option("--until", metavar="MARKER", help=f"Loop until the agent ends with this. Default: {spec.MARKER}.")
@click.option("--budget", type=float, metavar="USD", help="Stop when this much is spent.")
@click.option("--timeout", type=Duration(SECOND), help="Stop after this long: seconds, or 45m, 1h30m.")
@starting.request_options
def command(
    name: str | None,
    resume: str | None,
    loop: bool,
    max_iter: int | None,
    until: str | None,
    budget: float | None,
    timeout: float | None,
    detach: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Start a run: a session whose agent works on the prompt unattended, and asks for no permission.

    The guard still judges each call, and also denies git push and changes to the remotes.
    Without NAME, one is made from the prompt.
    """
    settings = config.load()
    closed = None if resume is None else ending.find(resume)
    if closed and asked["project"] is None:
        asked["project"] = str(closed.repo)
    request = starting.request(settings, name or "", **asked)
    run = spec.Run(
        goal=request.prompt,
        loop=loop or max_iter is not None or until is not None,
        max_iterations=spec.MAX_ITERATIONS if max_iter is None else max_iter,
        marker=spec.MARKER if until is None else until,
        budget_usd=budget,
        timeout_seconds=timeout,
    )
    notes: list[str] = []
    if closed:
        run, request, notes = resuming.taken_up(closed, run, request)
    request = spec.request(run, request)
    if name is None:
        request = dataclasses.replace(
            request, name=spec.free_name(request.project, run, closed.name if closed else None)
        )
    created = create.create(settings, request)
    session = created.session
    output.say(f"This run is {spec.containment(session)}. Limits: {spec.limits(run)}.")
    for note in notes if spec.is_trusted(session) else [*notes, spec.NOT_TRUSTED]:
        output.warn(note)
    starting.announce(created, detach=detach, as_json=as_json)
