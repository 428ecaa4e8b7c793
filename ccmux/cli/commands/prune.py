import click

from ccmux import config
from ccmux.cli import daemonize, options, output
from ccmux.cli.shell import Shell
from ccmux.workflows import expire, prune

_DONE = {"close": "Closed", "mend": "Mended", "skip": "Kept", "fail": "Failed on"}
_PLANNED = _DONE | {"close": "Would close", "mend": "Would mend", "skip": "Would keep"}


@click.command("prune", epilog=options.examples("ccmux prune --dry-run", "ccmux prune"))
@click.option("-n", "--dry-run", is_flag=True, help="Say what would happen, and write nothing.")
@options.json_flag
def command(dry_run: bool, as_json: bool) -> int:
    """Close the sessions that are merged or whose worktree is gone, and mend what crashes left.

    It says why it keeps each of the others. `ccmux reopen` undoes any close.
    """
    daemonize.ignore_hangup()
    shell, rows = Shell(), []
    for outcome in prune.prune(config.load(), shell, dry_run=dry_run):
        session, action, reason = outcome.session, outcome.action, outcome.reason
        if not as_json:
            shell.done(f"{(_PLANNED if dry_run else _DONE)[action]} {session.label}: {reason}", err=False)
        notes = shell.take_notes()
        rows.append(
            {"name": session.name, "project": session.project, "action": action, "reason": reason, "notes": notes}
        )
    if not dry_run:
        expire.transcripts()
    if as_json:
        shell.result_json(rows)
    elif not rows:
        output.say("No sessions, and nothing to mend.")
    return int(any(row["action"] == "fail" for row in rows))
