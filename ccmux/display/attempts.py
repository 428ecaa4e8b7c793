"""The table of attempts."""

from collections.abc import Sequence

from ccmux import text
from ccmux.agents import costs
from ccmux.config_schema import Cost
from ccmux.display.columns import Column
from ccmux.workflows.compare import Attempt

COLUMNS = (
    Column("NAME"),
    Column("TESTS"),
    Column("FILES", right=True),
    Column("LINES", right=True),
    Column("COST", right=True),
    Column("TIME", right=True),
    Column("LAST MESSAGE", shrink=True),
)


def cells(attempt: Attempt, pricing: Cost) -> Sequence[str]:
    return (
        attempt.session.name,
        attempt.verdict,
        str(attempt.files),
        f"+{attempt.added} -{attempt.removed}",
        costs.Amount(attempt.facts.usd, attempt.facts.unpriced).show(pricing),
        text.age(attempt.facts.seconds),
        "(still at work)" if attempt.facts.is_busy else text.one_line(attempt.facts.last_message[:1000], 200),
    )
