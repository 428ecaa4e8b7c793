import click

from ccmux import config
from ccmux.cli import closing, options, output
from ccmux.workflows import prune

_DONE = {"close": "Closed", "mend": "Mended", "skip": "Kept", "fail": "Failed on"}
_PLANNED = _DONE | {"close": "Would close", "mend": "Would mend", "skip": "Would keep"}


@click.command("prune", epilog=options.examples("ccmux prune --dry-run", "ccmux prune"))
@click.option("-n", "--dry-run", is_flag=True, help="Say what would happen, and write nothing.")
@options.json_flag
def command(dry_run: bool, as_json: bool) -> int:
    """Close the sessions that are merged or whose worktree is gone, and mend what crashes left.

    It says why it keeps each of the others. `ccmux reopen` undoes any close.
    """
    closing.outlive_the_window()
    outcomes = []
    for outcome in prune.prune(config.load(), closing.say, dry_run=dry_run):
        outcomes.append(outcome)
        if not as_json:
            verb = (_PLANNED if dry_run else _DONE)[outcome.action]
            closing.tell(f"{verb} {outcome.session.label}: {outcome.reason}", outcome.notes, err=False)
    if as_json:
        output.result_json([_as_json(outcome) for outcome in outcomes])
    elif not outcomes:
        output.say("No sessions, and nothing to mend.")
    return int(any(outcome.action == "fail" for outcome in outcomes))


def _as_json(outcome: "prune.Outcome") -> dict[str, object]:
    return {
        "name": outcome.session.name,
        "project": outcome.session.project,
        "action": outcome.action,
        "reason": outcome.reason,
        "notes": outcome.notes,
    }
