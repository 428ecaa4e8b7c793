from typing import Any

import click

from ccmux import config
from ccmux.cli import merges, options, output
from ccmux.cli.shell import Shell
from ccmux.display import pulls
from ccmux.errors import BadInput
from ccmux.hosts import work
from ccmux.sessions import lookup
from ccmux.sessions.record import Session
from ccmux.workflows import candidates, pull_requests, pull_status


@click.command(
    "pr",
    epilog=options.examples(
        "ccmux pr fix-login --draft --reviewer octocat", "ccmux pr fix-login --status", "ccmux pr fix-login --fix"
    ),
)
@options.session_name
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("--reviewer", "reviewers", metavar="USER", multiple=True, help="Ask for a review. Can be repeated.")
@click.option("--title", help="Default: the subject of the session's first commit.")
@merges.commit_options
@click.option("--status", is_flag=True, help="Push nothing, and show its state, checks and review.")
@click.option("--fix", is_flag=True, help="Show its failing checks and open comments, and send them to the agent.")
@click.option("-y", "--yes", is_flag=True, help="With --fix, send without asking.")
@options.json_flag
def command(
    name: str | None,
    draft: bool,
    reviewers: tuple[str, ...],
    title: str | None,
    status: bool,
    fix: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Push a session's branch, and open a pull request with gh. The session stays open.

    Run it again to push further commits.
    """
    if status + fix + any((draft, reviewers, title, *given.values())) > 1:
        raise BadInput("--status and --fix push nothing, so each goes alone", "leave out the other options")
    shell = Shell(yes)
    session = work.find(config.load(), name, lookup.find if status else lambda name: lookup.to_change(name, shell))
    if status:
        _status(candidates.record_of(session), as_json)
    elif fix:
        _fix(session, shell, yes, as_json)
    else:
        proposal = pull_requests.Proposal(title, draft, reviewers)
        opened = pull_requests.open_for(session, shell, merges.options(**given), proposal)
        shell.done(pulls.pushed(opened))
        if as_json:
            output.result_json(opened.as_json())
        else:
            output.result(opened.url)


def _status(session: Session, as_json: bool) -> None:
    pull = pull_status.of(session)
    if as_json:
        output.result_json(pull and pull.as_json())
    elif pull:
        output.result(f"{pulls.sentence(pull)}\n{pull.url}")
    else:
        output.say(f"{session.name} has no pull request. To open one: ccmux pr {session.name}")


def _fix(session: candidates.Work, shell: Shell, yes: bool, as_json: bool) -> None:
    if prompt := pull_status.fix_prompt(candidates.record_of(session), shell):
        (output.say if as_json else output.result)(prompt)
        shell.flush()
        output.require_yes(f"Send this to the agent of {session.name}?", yes)
        candidates.send_to(session, prompt, shell)
    sent = f"The agent has it. When it is done, push: ccmux pr {session.name}"
    shell.done(sent if prompt else "No check fails, and no comment is open.")
    if as_json:
        output.result_json({"name": session.name, "sent": prompt})
