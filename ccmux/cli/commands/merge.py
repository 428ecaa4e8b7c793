import click

from ccmux import config
from ccmux.agents import status
from ccmux.cli import closing, options, output
from ccmux.cli.shell import Shell
from ccmux.display import wording
from ccmux.errors import BadInput, CcmuxError
from ccmux.sessions import lookup
from ccmux.workflows import merge
from ccmux.worktrees.combine import How


@click.command(
    "merge", epilog=options.examples("ccmux merge fix-login", "ccmux merge docs --squash --target release --keep")
)
@options.session_name
@click.option("--squash", is_flag=True, help="Add one commit with all the changes.")
@click.option("--rebase", is_flag=True, help="Add a copy of each commit on top of the target.")
@click.option("--no-ff", is_flag=True, help="Make a merge commit even if the target has not moved.")
@click.option("--target", metavar="BRANCH", help="Merge into this branch. Default: the one the session came from.")
@click.option("--keep", is_flag=True, help="Leave the session open.")
@click.option("--no-verify", is_flag=True, help="Skip git's pre-merge-commit and commit-msg hooks.")
@click.option("-y", "--yes", is_flag=True, help="Hand a conflict to the agent without asking.")
@options.json_flag
def command(
    name: str | None,
    squash: bool,
    rebase: bool,
    no_ff: bool,
    target: str | None,
    keep: bool,
    no_verify: bool,
    yes: bool,
    as_json: bool,
) -> int:
    """Merge a session into the branch that it came from, and close it.

    Your checkout stays on its branch and keeps its uncommitted work. On a conflict, nothing changes.
    """
    if squash + rebase + no_ff > 1:
        raise BadInput("--squash, --rebase and --no-ff don't go together", "give one of them")
    how: How = "squash" if squash else "rebase" if rebase else "no-ff" if no_ff else "merge"
    settings, session, shell = config.load(), lookup.find(name), Shell(yes)

    def report(result: str, commit: str | None = None) -> None:
        if as_json:
            shell.result_json([{"name": session.name, "result": result, "commit": commit}])

    try:
        merged = merge.merge(settings, session, shell, how=how, target=target, verify=not no_verify)
    except merge.Conflict as conflict:
        report("conflict")
        if not yes and not (output.has_terminal() and status.read(session).interactive):
            raise CcmuxError(conflict.problem, f"{conflict.fix}, or add -y to hand it to the agent") from None
        if not merge.hand_to_agent(session, conflict, shell):
            raise
        output.say(f"The agent has it. When it is done, merge again: ccmux wait {session.name}")
        return 1
    except CcmuxError:
        report("failed")
        raise
    shell.done(wording.merged(session, merged))
    report("merged", merged.commit)
    if not keep:
        with closing.outliving(session):
            merge.close_after(settings, session, merged, shell)
            shell.done(wording.closed(session))
    return 0
