import click

from ccmux import text
from ccmux.cli import options, output, tables
from ccmux.display.columns import Column
from ccmux.sessions import lookup, store
from ccmux.worktrees import overlap
from ccmux.worktrees.overlap import Overlap


@click.command("overlap", epilog=options.examples("ccmux overlap", "ccmux overlap fix-login --json"))
@options.session_names
@options.json_flag
def command(names: tuple[str, ...], as_json: bool) -> None:
    """Show which sessions change the same files, and which would conflict with each other or with their target.

    Uncommitted work counts. Nothing is changed. With names, show only what concerns those sessions.
    """
    named = [lookup.find(name, prefix=True) for name in names]
    ids, projects = {session.id for session in named}, {session.git_dir for session in named}
    sessions = [session for session in store.opened() if not named or session.git_dir in projects]
    report = overlap.Finder().find(sessions)
    found = [one for one in report.overlaps if not ids or one.session.id in ids or (one.other and one.other.id in ids)]
    for session, error in report.skipped:
        output.warn(f"{session.name} is left out: {error}")
    if as_json:
        output.result_json([_as_json(one) for one in found])
    elif found:
        _show(found, several=len({session.git_dir for session in sessions}) > 1)
    else:
        output.say("No session changes a file that another does, or that its target has changed.")


def _as_json(one: Overlap) -> dict[str, object]:
    return {
        "project": one.session.project,
        "session": one.session.name,
        "other": one.other and one.other.name,
        "target": None if one.other else one.session.target,
        "files": one.files,
        "conflicts": one.conflicts,
    }


def _show(found: list[Overlap], several: bool) -> None:
    rows = []
    for one in found:
        sides = one.session.label if several else one.session.name, one.other_name + ("" if one.other else " (target)")
        if one.conflicts:
            rows.append((*sides, tables.cell("conflict", "bold red"), text.some(one.conflicts, 5)))
        if clean := sorted(set(one.files) - set(one.conflicts)):
            rows.append((*sides, tables.cell("clean", "green"), text.some(clean, 5)))
    tables.show(
        [Column("SESSION", shrink=True), Column("WITH", shrink=True), Column("MERGE"), Column("FILES", shrink=True)],
        rows,
    )
