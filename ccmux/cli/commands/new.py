import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import click

from ccmux import config
from ccmux.cli import drafts, new_session, options, output, parsing
from ccmux.cli.shell import Shell
from ccmux.errors import BadInput, CcmuxError
from ccmux.system import editor
from ccmux.workflows import create


@click.command(
    "new",
    cls=parsing.WithClaudeArguments,
    epilog=options.examples(
        'ccmux new "Fix the flaky login test"',
        'ccmux new -n 3 "Make the import faster"',
        "ccmux new docs --base origin/main --detach -- --model sonnet",
    ),
)
@new_session.name_or_prompt
@click.option(
    "-n", "--attempts", type=click.IntRange(1, create.MAX_ATTEMPTS), metavar="N", help="Start N attempts at the prompt."
)
@click.option(
    "--with-changes", is_flag=True, help="Start where this checkout stands, with a copy of its uncommitted work."
)
@click.option(
    "--adopt",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    metavar="PATH",
    help="Take over a worktree that exists. A close leaves it in place.",
)
@new_session.request_options
def command(attempts: int | None, with_changes: bool, adopt: str | None, **given: Any) -> None:
    """Start Claude Code in a new tmux window, on the branch ccmux/NAME in a worktree of its own, under the guard.

    An argument with white space is the first prompt, and the name is made from it. With neither, your editor opens.
    """
    asked = new_session.Asked(**given)
    if (asked.pr and (adopt or with_changes)) or (adopt and asked.project):
        raise BadInput("--adopt and --with-changes say where the session starts", "leave out --pr, and with --adopt -p")
    settings, shell = config.load(), Shell(asked.yes)
    request = new_session.request(settings, asked._replace(project=adopt or asked.project), shell)
    request = dataclasses.replace(request, with_changes=with_changes, adopt=bool(adopt))
    with contextlib.ExitStack() as stack:
        if not (request.name or request.prompt.strip() or request.branch or adopt):
            request = dataclasses.replace(request, prompt=stack.enter_context(_from_the_editor()))
        if asked.host:
            started = new_session.start_on_hosts(settings, request, attempts or 1, asked.host, shell)
            stack.close()  # the draft goes now, since this process may become ssh
            new_session.announce_on_hosts(started, asked, shell, as_list=bool(attempts))
            return
        sessions = create.attempts(settings, request, attempts or 1, shell)
    new_session.announce(sessions if attempts else sessions[0], shell, detach=asked.detach, as_json=asked.as_json)


@contextlib.contextmanager
def _from_the_editor() -> Iterator[str]:
    if not output.has_terminal():
        raise BadInput("new needs a prompt or a name", 'for example: ccmux new "Fix the flaky login test"')
    with drafts.kept_on_failure("prompt-*.md", b"", "your prompt is kept: --prompt-file") as draft:
        editor.edit(draft)
        if not draft.read_bytes().strip():
            raise CcmuxError("the prompt is empty, so nothing was started")
        yield new_session.read_prompt(None, draft)
