"""What the commands that start a session share: their options, and what they do once it is made."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ccmux import paths
from ccmux.agents import keys, status, windows
from ccmux.claude import program
from ccmux.cli import options, output
from ccmux.cli.shell import Shell
from ccmux.config_schema import Config
from ccmux.errors import BadInput, CcmuxError
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.system import log
from ccmux.system.tmux import Tmux
from ccmux.workflows import create, pull_requests

Function = TypeVar("Function", bound=Callable[..., Any])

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
    options.llm_choice,
    click.option("--sandbox", is_flag=True, help="Shut the agent in with bubblewrap: no network, no home, no secrets."),
    detach_flag,
    options.json_flag,
)


def request_options(function: Function) -> Function:
    """Adds `detach` and `as_json`, and the keyword arguments of `request`."""
    for option in reversed(_REQUEST_OPTIONS):
        function = option(function)
    return function


def request(
    settings: Config,
    name: str,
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
    asked = create.Request(
        name=name,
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

    return pull_requests.starting_from(asked, pr, Shell())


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


def announce(session: Session, shell: Shell, *, detach: bool, as_json: bool) -> None:
    """Say what was made, and take the user there."""
    now = status.read(session)
    shell.flush()
    if as_json:
        output.result_json(status.as_json(session, now))
    else:
        output.say(f"Started {session.name} on the branch {session.branch}, in {paths.tilde(session.worktree)}")
        with log.suppress(CcmuxError):
            if now.window and (key := keys.current(Tmux(now.window.socket))):
                output.say(f"  the menu: prefix + {key}")
    attach = windows.focus(now.window) if now.window and not detach else None
    if attach and output.has_terminal():
        output.hand_over(attach)
    if (attach or detach) and not as_json:
        output.say(f"  go to it: ccmux attach {session.name}")


class WithClaudeArguments(click.Command):
    """A command that hands whatever follows `--` to its function, as `claude_args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {flag for param in self.params if not getattr(param, "is_flag", True) for flag in param.opts}
        ends = (at for at, arg in enumerate(args) if arg == "--" and not (at and args[at - 1] in takes_value))
        end = next(ends, len(args))
        rest = super().parse_args(ctx, args[:end])
        ctx.params["claude_args"] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CLAUDE ARGS]"]
