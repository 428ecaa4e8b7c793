import time

import click

from ccmux import config, text
from ccmux.agents import costs, status
from ccmux.cli import options, output, tables
from ccmux.config_schema import Cost
from ccmux.display import styles, wording
from ccmux.display.columns import Column
from ccmux.sessions import store
from ccmux.sessions.lifecycle import Phase, State
from ccmux.sessions.record import Session
from ccmux.system.git import GitError
from ccmux.worktrees import changes

Row = tuple[Session, status.Status, changes.Changes | GitError | None]


@click.command("list", epilog=options.examples("ccmux list", "ccmux list --status waiting --json"))
@click.option("-a", "--all", "with_closed", is_flag=True, help="Show closed sessions too.")
@click.option(
    "--status",
    "states",
    type=click.Choice([state.value for state in State]),
    multiple=True,
    metavar="STATUS",
    help=f"Show only these: {', '.join(State)}. Can be repeated.",
)
@options.json_flag
def command(with_closed: bool, states: tuple[str, ...], as_json: bool) -> None:
    """List the sessions of all projects.

    Under CHANGES, ↑ counts the commits that the session's target branch lacks, and ↓ those that the session lacks.
    """
    found = [
        (session, status.read(session)) for session in store.sessions(closed=with_closed or State.CLOSED in states)
    ]
    found = [(session, now) for session, now in found if not states or now.state in states]
    changed = changes.of_all([session for session, _ in found])
    rows = [(session, now, its) for (session, now), its in zip(found, changed, strict=True)]
    pricing = config.load().cost
    spent = costs.at_once([session for session, _ in found]) if pricing.enabled else None
    if as_json:
        output.result_json([_as_json(row, spent) for row in rows])
    elif rows:
        _show(rows, {name: its.show(pricing) for name, its in spent.sessions.items()} if spent else {})
    else:
        output.say("No session has that status." if states else "No sessions. Start one: ccmux new NAME")
    if spent:
        _say_today(spent, pricing, as_json)


def _say_today(spent: costs.Costs, pricing: Cost, as_json: bool) -> None:
    today = spent.today.show(pricing)
    if not as_json and (today or not spent.current):
        so_far = "" if spent.current else " (the index is not up to date; ccmux cost waits for it)"
        output.say(f"Today: {f'{today} at API list prices' if today else 'not known yet'}{so_far}")
    if pricing.budget_usd and (spent.today.usd or 0) > pricing.budget_usd:
        output.warn(f"today's {today} is over the daily budget of {costs.Amount(pricing.budget_usd).show(pricing)}")


def _as_json(row: Row, spent: costs.Costs | None) -> dict[str, object]:
    session, now, changed = row
    counts = vars(changed) | {"uncommitted": len(changed.uncommitted)} if isinstance(changed, changes.Changes) else None
    return status.as_json(session, now) | {"changes": counts, "usd": spent and spent.sessions[session.id].usd}


def _show(rows: list[Row], amounts: dict[str, str]) -> None:
    several = len({session.project for session, _, _ in rows}) > 1
    tables.show(
        [
            Column("NAME", shrink=True),
            Column("STATUS"),
            Column("BRANCH", shrink=True),
            Column("CHANGES"),
            Column("COST", right=True),
            Column("AGE", right=True),
        ],
        [
            (
                session.label if several else session.name,
                tables.cell(now.state, styles.STATES[now.state]),
                session.branch,
                wording.changes(changed) if session.phase is Phase.OPEN else "",
                amounts.get(session.id, ""),
                text.age(time.time() - session.created_at),
            )
            for session, now, changed in rows
        ],
    )
