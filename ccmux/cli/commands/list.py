import click

from ccmux import config, hosts, text
from ccmux.agents import costs, details, rows
from ccmux.agents.rows import Row
from ccmux.cli import options, output, tables
from ccmux.config_schema import Cost
from ccmux.display import measures, sessions
from ccmux.display.columns import Column
from ccmux.sessions import store
from ccmux.sessions.lifecycle import State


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

    Under CHANGES, ± counts uncommitted files, ↑ the commits that the target branch lacks, and ↓ those that the session
    lacks.
    """
    settings, closed = config.load(), with_closed or State.CLOSED in states
    with hosts.meanwhile(settings, closed=closed) as reports:
        known = store.sessions(closed=closed)
        found = [row for row in map(details.row, known) if not states or row.status in states]
        wanted = {row.id for row in found}
        known = [session for session in known if session.id in wanted]
        pricing = settings.cost
        spent = costs.at_once(known) if pricing.enabled else None
        parts = measures.changed(known), measures.spent(spent)
    found = [rows.filled(row, *parts) for row in found]
    for report in reports:
        found += [row for row in report.rows if not states or row.status in states]
        if report.error:
            output.warn(str(report.error))
    if as_json:
        output.result_json([rows.as_json(row) for row in found])
    elif found:
        _show(found, pricing)
    else:
        output.say("No session has that status." if states else 'No sessions. Start one: ccmux new "A PROMPT"')
    if spent:
        _say_today(spent, pricing, as_json)


def _say_today(spent: costs.Costs, pricing: Cost, as_json: bool) -> None:
    today = spent.today.show(pricing)
    if not as_json and (today or not spent.current):
        so_far = "" if spent.current else " (the index is not up to date; ccmux cost waits for it)"
        output.say(f"Today: {f'{today} at API list prices' if today else 'not known yet'}{so_far}")
    if pricing.budget_usd and (spent.today.usd or 0) > pricing.budget_usd:
        output.warn(f"today's {today} is over the daily budget of {costs.Amount(pricing.budget_usd).show(pricing)}")


def _show(found: list[Row], pricing: Cost) -> None:
    several = len({row.project for row in found}) > 1
    tables.show(
        [
            Column("NAME", shrink=True, is_name=True),
            Column("STATUS"),
            Column("CHANGES"),
            Column("COST", right=True),
            Column("AGE", right=True),
            Column("DOING", shrink=True),
        ],
        [
            (
                sessions.name(row, with_project=several),
                tables.cell(*sessions.state(row)),
                sessions.changes(row),
                measures.cost(row, pricing),
                text.since(row.created),
                sessions.summary(row),
            )
            for row in found
        ],
    )
