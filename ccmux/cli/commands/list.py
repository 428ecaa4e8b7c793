import time

import click

from ccmux import text
from ccmux.cli import options, output
from ccmux.sessions import changes, status, store

Row = tuple[store.Session, status.Status, changes.Changes | None]

_STYLES = {
    "working": "cyan",
    "waiting": "bold yellow",
    "done": "green",
    "failed": "red",
    "stopped": "dim",
    "closed": "dim",
}


@click.command("list", epilog=options.examples("ccmux list", "ccmux list --status waiting --json"))
@click.option("-a", "--all", "with_closed", is_flag=True, help="Show closed sessions too.")
@click.option(
    "--status",
    "states",
    type=click.Choice(status.STATES),
    multiple=True,
    metavar="STATUS",
    help=f"Show only these: {', '.join(status.STATES)}. Can be repeated.",
)
@options.json_flag
def command(with_closed: bool, states: tuple[str, ...], as_json: bool) -> None:
    """List the sessions of all projects.

    Under CHANGES, ↑ counts the commits that the session's target branch lacks, and ↓ those that the session lacks.
    """
    found = [(session, status.read(session)) for session in store.sessions(closed=with_closed or "closed" in states)]
    found = [(session, now) for session, now in found if not states or now.state in states]
    changed = changes.of_all([session for session, _ in found])
    rows = [(session, now, its) for (session, now), its in zip(found, changed, strict=True)]
    if as_json:
        output.result_json([_as_json(row) for row in rows])
    elif rows:
        _show(rows)
    else:
        output.say("No session has that status." if states else "No sessions. Start one: ccmux new NAME")


def _as_json(row: Row) -> dict[str, object]:
    session, now, changed = row
    counts = changed and {"uncommitted": len(changed.uncommitted), "ahead": changed.ahead, "behind": changed.behind}
    return status.as_json(session, now) | {"changes": counts}


def _show(rows: list[Row]) -> None:
    from ccmux.cli import tables
    from ccmux.cli.tables import Column

    several = len({session.project for session, _, _ in rows}) > 1
    tables.show(
        [
            Column("NAME", shrink=True),
            Column("STATUS"),
            Column("BRANCH", shrink=True),
            Column("CHANGES"),
            Column("AGE", right=True),
        ],
        [
            (
                session.label if several else session.name,
                tables.cell(now.state, _STYLES.get(now.state, "")),
                session.branch,
                _summary(changed) if changed else "no worktree" if session.phase == "open" else "",
                text.age(time.time() - session.created_at),
            )
            for session, now, changed in rows
        ],
    )


def _summary(changed: changes.Changes) -> str:
    parts = (
        changed.uncommitted and text.count(len(changed.uncommitted), "file"),
        changed.ahead and f"↑{changed.ahead}",
        changed.behind and f"↓{changed.behind}",
    )
    return " ".join(str(part) for part in parts if part) or "none"
