"""What the commands that start a session share: their options, and what they do once it is made."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ccmux import paths
from ccmux.agents import keys, rows, status, windows
from ccmux.claude import program
from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError
from ccmux.sessions import names, projects
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.tmux import Tmux, current_socket
from ccmux.workflows import create

Function = TypeVar("Function", bound=Callable[..., Any])

name_or_prompt = click.argument("name", required=False, metavar='[NAME | "A PROMPT"]')
detach_flag = click.option("-d", "--detach", is_flag=True, help="Stay where you are.")

_REQUEST_OPTIONS = (
    click.option("--prompt", help="The first prompt."),
    click.option(
        "--prompt-file",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
        help="Read the first prompt from this file, or from stdin for -.",
    ),
    click.option("-p", "--project", metavar="PROJECT", help="A project's name or path. Default: the one you are in."),
    click.option("--base", metavar="REF", help="Start from here. Default: the project's current branch."),
    click.option("--branch", metavar="BRANCH", help="Work on this existing branch."),
    click.option("--pr", type=click.IntRange(min=1), metavar="N", help="Work on this pull request. It needs gh."),
    click.option("--host", metavar="HOST", help="Start it on this machine of your config; auto picks by room."),
    options.llm_choice,
    click.option("--sandbox", is_flag=True, help="Shut the agent in with bubblewrap: no network, no home, no secrets."),
    detach_flag,
    options.yes_flag,
    options.json_flag,
)


def request_options(function: Function) -> Function:
    """Adds `host`, `detach`, `yes` and `as_json`, and the keyword arguments of `request`."""
    for option in reversed(_REQUEST_OPTIONS):
        function = option(function)
    return function


def request(
    settings: Config,
    name: str | None,
    *,
    prompt: str | None,
    prompt_file: Path | None,
    project: str | None,
    base: str | None,
    branch: str | None,
    pr: int | None,
    llm: str | None,
    sandbox: bool,
    claude_args: tuple[str, ...],
) -> create.Request:
    if name is not None and is_the_prompt(name, has_another=prompt is not None or bool(prompt_file)):
        name, prompt = None, name
    asked = create.Request(
        name=name or (f"pr-{pr}" if pr and not prompt and not prompt_file else ""),
        project=projects.find(settings, project),
        prompt=read_prompt(prompt, prompt_file),
        base=base,
        branch=branch,
        llm=llm,
        sandboxed=sandbox,
        claude_args=claude_args,
    )
    if pr is None:
        return asked
    from ccmux.workflows import pull_requests  # it loads all of landing

    context = click.get_current_context()  # `auto` has a stricter question of its own
    return pull_requests.starting_from(asked, pr, Shell(context.params["yes"] or context.command.name == "auto"))


def is_the_prompt(argument: str, *, has_another: bool) -> bool:
    """If not, it is a valid name."""
    if not (names.is_prompt(argument) and argument.strip()):
        names.check(argument)
        return False
    if has_another:
        raise BadInput("that is two prompts: a name has no white space", f"call it {names.suggest(argument)}")
    return True


def read_prompt(prompt: str | None, file: Path | None) -> str:
    if file is None:
        return prompt or ""
    if prompt is not None:
        raise BadInput("--prompt and --prompt-file don't go together", "give one of them")
    try:
        with click.open_file(file, encoding="utf-8-sig") as source:
            content: str = source.read(program.MAX_PROMPT_BYTES + 1)
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text", "save it as UTF-8") from None
    if not content.strip():
        raise BadInput(f"{file} is empty", "write the prompt in it, or leave --prompt-file out")
    return content.strip("\n")


def on_hosts(
    settings: Config,
    request: create.Request,
    count: int | None,
    host: str,
    shell: Shell,
    *,
    detach: bool,
    as_json: bool,
) -> None:
    """Start it there, and announce it."""
    from ccmux.cli import remote  # most users have no host
    from ccmux.hosts import starting

    started = starting.attempts(settings, request, count or 1, host, shell)
    if as_json:
        shell.flush()
        shown = list(map(rows.as_json, started))
        output.result_json(shown if count else shown[0])
    else:
        shell.done(f"Started {', '.join(row.address for row in started)}")
    if not detach and (current_socket() or output.has_terminal()):
        remote.go_to(started[0])
    elif not as_json:
        output.say(f"  go to it: ccmux attach {started[0].address}")


def announce(made: Session | list[Session], shell: Shell, *, detach: bool, as_json: bool) -> None:
    """Say what was made, and take the user to it, or to the first."""
    sessions = made if isinstance(made, list) else [made]
    first, window = sessions[0], status.read(sessions[0]).window
    with log.suppress(CcmuxError):
        if window and not as_json and (key := keys.current(Tmux(window.socket))):
            shell.note(f"the menu: prefix + {key}")
    if as_json:
        shell.flush()
        shown = [rows.as_json(rows.of(session)) for session in sessions]
        output.result_json(shown if isinstance(made, list) else shown[0])
    elif len(sessions) > 1:
        shell.done(f"Started {first.name} to {sessions[-1].name}, in {paths.tilde(first.shelf)}")
    else:
        shell.done(f"Started {first.name} on the branch {first.branch}, in {paths.tilde(first.worktree)}")
    attach = windows.focus(window) if window and not detach else None
    if attach and output.has_terminal():
        output.hand_over(attach)
    if (attach or detach) and not as_json:
        output.say(f"  go to it: ccmux attach {first.name}")
