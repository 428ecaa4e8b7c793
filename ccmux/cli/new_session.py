"""What the commands that start a session share: their options, and what they do once it is made."""

from pathlib import Path
from typing import NamedTuple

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

name_or_prompt = click.argument("name", required=False, metavar='[NAME | "A PROMPT"]')
request_options = options.several(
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
    options.detach_flag,
    options.yes_flag,
    options.json_flag,
)


class Asked(NamedTuple):
    """The parameters that `new` and `auto` have in common."""

    name: str | None
    prompt: str | None
    prompt_file: Path | None
    project: str | None
    base: str | None
    branch: str | None
    pr: int | None
    host: str | None
    llm: str | None
    sandbox: bool
    detach: bool
    yes: bool
    as_json: bool
    claude_args: tuple[str, ...]


def request(settings: Config, asked: Asked, shell: Shell) -> create.Request:
    name, prompt = asked.name, asked.prompt
    if name is not None and is_the_prompt(name, has_another=prompt is not None or bool(asked.prompt_file)):
        name, prompt = None, name
    made = create.Request(
        name=name or (f"pr-{asked.pr}" if asked.pr and not prompt and not asked.prompt_file else ""),
        project=projects.find(settings, asked.project),
        prompt=read_prompt(prompt, asked.prompt_file),
        base=asked.base,
        branch=asked.branch,
        llm=asked.llm,
        sandboxed=asked.sandbox,
        claude_args=asked.claude_args,
    )
    if asked.pr is None:
        return made
    from ccmux.workflows import pull_requests  # it loads all of landing

    return pull_requests.starting_from(made, asked.pr, shell)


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
    options.one_of({"--prompt": prompt is not None, "--prompt-file": file})
    try:
        with click.open_file(file, encoding="utf-8-sig") as source:
            content: str = source.read(program.MAX_PROMPT_BYTES + 1)
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text", "save it as UTF-8") from None
    if not content.strip():
        raise BadInput(f"{file} is empty", "write the prompt in it, or leave --prompt-file out")
    return content.strip("\n")


def start_on_hosts(settings: Config, request: create.Request, count: int, host: str, shell: Shell) -> list[rows.Row]:
    from ccmux.hosts import starting  # most users have no host

    return starting.attempts(settings, request, count, host, shell)


def announce_on_hosts(started: list[rows.Row], asked: Asked, shell: Shell, *, as_list: bool = False) -> None:
    from ccmux.cli import remote

    if asked.as_json:
        shell.flush()
        shown = list(map(rows.as_json, started))
        output.result_json(shown if as_list else shown[0])
    else:
        shell.done(f"Started {', '.join(row.address for row in started)}")
    if not asked.detach and (current_socket() or output.has_terminal()):
        remote.go_to(started[0])
    elif not asked.as_json:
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
