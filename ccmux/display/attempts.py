"""The table of attempts."""

from collections.abc import Sequence

from ccmux import text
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
        attempt.spent.show(pricing),
        text.age(attempt.seconds),
        "(still at work)" if attempt.is_busy else text.one_line(attempt.last_message[:1000], 200),
    )
