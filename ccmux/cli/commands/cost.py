import sys
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

import click

from ccmux import config, text
from ccmux.cli import durations, options, output, tables
from ccmux.cli.shell import Shell
from ccmux.cli.tables import Cell
from ccmux.config_schema import Cost
from ccmux.display import labels
from ccmux.display.columns import GAP, Column
from ccmux.history import days, money, spending
from ccmux.history.spending import Report, Spender, Sum

_PERIODS = {"day": "%Y-%m-%d", "month": "%Y-%m"}
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SHORTEST_BAR, _LONGEST_BAR = 10, 40
_UNKNOWN = "(its transcript is gone)"


def _since(context: click.Context, parameter: click.Parameter, given: str | None) -> float:
    if given is None:
        return 0
    try:
        if (seconds := durations.seconds(given)) is not None:
            if given.strip()[-1] in "smhSMH":
                return (datetime.now().astimezone() - timedelta(seconds=seconds)).timestamp()
            return days.start_of(days.today() - timedelta(seconds=seconds))
        day = days.today() if given == "today" else date.fromisoformat(f"{given}-01" if len(given) == 7 else given)
        return days.start_of(day)
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{given} is not a date such as 2026-03-01, today, or an age such as 7d") from None


@click.command(
    "cost", epilog=options.examples("ccmux cost --since 7d", "ccmux cost --by project --since 2026-03 --json")
)
@click.option(
    "--by",
    type=click.Choice(["day", "month", "project", "session", "model"]),
    default="day",
    help="What a row is. Default: day.",
)
@click.option("--since", metavar="WHEN", callback=_since, help="A date, a month, today, or an age such as 7d.")
@options.json_flag
def command(by: str, since: float, as_json: bool) -> None:
    """Show the tokens of all conversations, and what they cost at the API's list prices.

    A subscription is not billed by these. Days are local days; CCMUX_TIMEZONE names another zone.
    """
    settings = config.load()
    if by in _PERIODS:
        report = spending.by_time(_PERIODS[by], since, Shell())
    elif by == "model":
        report = spending.by_model(since, Shell())
    else:
        report = spending.by_conversation(_namer(by), since, Shell())
    code, rate = money.currency(settings.cost)
    if code != settings.cost.currency:
        output.warn(
            f"amounts are in USD until {settings.cost.currency} has a rate: ccmux config set cost.exchangeRate N"
        )
    unpriced = sorted(report.total.unpriced)
    if as_json:
        rows = [{"key": name, by: name, **_as_json(its, rate)} for name, its in report.rows.items()]
        total = _as_json(report.total._replace(usd=report.total.usd or (None if unpriced else 0.0)), rate)
        output.result_json({"by": by, "currency": code, "total": total, "rows": rows, "unpriced": unpriced})
    elif report.rows:
        _show(by, report, settings.cost)
        output.say("These are API list prices, not a bill: a subscription is charged differently.")
        if unpriced:
            output.say(f"No price is known for {text.some(unpriced)}, so + marks a sum that is too low.")
            output.say("  give one under cost.models: ccmux config edit")
    else:
        output.say("No tokens were used in that time." if since else "No conversation has used any tokens.")


def _namer(by: str) -> Callable[[Spender], str]:
    """A session's conversations go by the session, or by its project's folder."""
    from ccmux.agents.conversations import Owners  # with git and psutil, which the other sums don't need
    from ccmux.sessions import store

    owners = Owners(store.sessions(closed=True))
    projects: dict[str, str] = {}

    def name(spender: Spender) -> str:
        owner = owners.of(*spender[:4])
        if by == "session":
            title = _UNKNOWN if spender.title is None else text.one_line(spender.title, 60)
            return owner.label if owner else f"{spender.id[:8]} {title}".strip()
        if not (directory := str(owner.repo) if owner else spender.directory):
            return _UNKNOWN
        if directory not in projects:
            projects[directory] = labels.folder(spending.project_of(directory))
        return projects[directory]

    return name


def _as_json(its: Sum, rate: float) -> dict[str, Any]:
    amounts = {"usd": its.usd and round(its.usd, 8), "amount": its.usd and round(its.usd * rate, 8)}
    return its._asdict() | amounts | {"unpriced": sorted(its.unpriced)}


def _show(by: str, report: Report, pricing: Cost) -> None:
    def cells(name: str, its: Sum, style: str = "") -> list[Cell]:
        price = "unpriced" if its.usd is None else money.show(its.usd, pricing) + "+" * bool(its.unpriced)
        tokens = (its.input, its.output, its.cache_read, its.cache_write_5m + its.cache_write_1h)
        return [(content, style) for content in (text.one_line(name), *map(_tokens, tokens), price)]

    titles = [
        Column(by.upper(), shrink=by not in _PERIODS, keep_end=by == "project"),
        *(Column(title, right=True, optional=True) for title in ("INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE")),
        Column("COST", right=True),
    ]
    rows = [*(cells(name, its) for name, its in report.rows.items()), cells("Total", report.total, "bold")]
    screen = output.screen_width() - len(GAP)
    heading, *lines, total = tables.lines(titles, rows, screen - _SHORTEST_BAR)
    room = max(0, min(_LONGEST_BAR, screen - len(click.unstyle(heading))))
    highest = max(its.usd or 0 for its in report.rows.values()) or 1
    bars = (output.styled(_bar((its.usd or 0) / highest * room), "cyan") for its in report.rows.values())
    charted = (f"{line}{GAP}{bar}".rstrip() for line, bar in zip(lines, bars, strict=True))
    output.result_styled([heading, *charted, total])


def _tokens(count: int) -> str:
    for unit, scale in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= scale * 0.99995 and sys.stdout.isatty():
            return f"{count / scale:.1f}{unit}"
    return f"{count:,}"


def _bar(length: float) -> str:
    whole, part = divmod(max(round(length * 8), length > 0), 8)
    return "█" * whole + _EIGHTHS[part].strip()
