"""What `merge`, `sync` and `pr` share."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from ccmux.cli import output
from ccmux.cli.options import several
from ccmux.cli.shell import Shell
from ccmux.errors import BadInput, CcmuxError
from ccmux.system import editor, files
from ccmux.workflows import candidates, merge_errors
from ccmux.workflows.candidates import Options
from ccmux.workflows.merge_queue import Outcome

commit_options = several(
    click.option("--target", metavar="BRANCH", help="Merge into this branch. Default: the one the session came from."),
    click.option("--commit", is_flag=True, help="Commit uncommitted files first, but none with a secret."),
    click.option("-m", "--message", metavar="TEXT", help="The message of the commit that ccmux makes."),
    click.option("-e", "--edit", is_flag=True, help="Edit the message of each commit that ccmux makes."),
)


def options(target: str | None, commit: bool, message: str | None, edit: bool) -> Options:
    """From the parameters that `commit_options` adds."""
    if message is not None and not message.strip():
        raise BadInput("the message is empty", "leave -m out to get the usual one")
    return Options(target=target, commit=commit, message=message, edit=_edit if edit else None)


def _edit(question: str, message: str) -> str:
    hint = f"# {question}. An empty one cancels."
    with tempfile.TemporaryDirectory(prefix="ccmux-") as folder:
        files.write(file := Path(folder, "COMMIT_EDITMSG"), f"{message.strip()}\n\n{hint}\n")
        editor.edit(file)
        if not (edited := files.read_users_text(file).replace(hint, "").strip()):
            raise CcmuxError("the message is empty, so no commit was made")
    return edited


def tell_failures(outcomes: Sequence[Outcome], shell: Shell, yes: bool) -> int:
    """Say each error once, and offer an agent what it can mend. Returns the exit status."""
    for error, outcome in {one.error: one for one in outcomes if one.error}.items():
        session = outcome.session
        if not isinstance(error, merge_errors.Fixable) or not session:
            output.warn(str(error))
        elif not yes and not (shell.can_ask and candidates.takes_prompts(session)):
            output.warn(f"{error}\n  add -y to hand it to the agent")
        else:
            try:
                if merge_errors.hand_to_agent(session, error, shell):
                    output.say(f"The agent has it. To see when it is done: ccmux wait {session.name}")
            except CcmuxError as unsent:
                output.warn(str(unsent))
    return max((one.error.exit_code for one in outcomes if one.error and one.result != "skipped"), default=0)
