import collections

import click

from ccmux import hosts
from ccmux.agents import rows
from ccmux.cli import options, output
from ccmux.sessions.lifecycle import State

UNREAD = "unread"
_ORDER = (
    State.WAITING,
    State.FAILED,
    UNREAD,
    State.DONE,
    State.WORKING,
    State.STARTING,
    State.LIMITED,
    State.QUEUED,
    State.IDLE,
    State.STOPPED,
    State.UNREACHABLE,
)


@click.command("status", epilog=options.examples("ccmux status", "ccmux status --json"))
@options.json_flag
def command(as_json: bool) -> None:
    """Print how many sessions have each status, or nothing if there are none. For tmux:

    \b
      set -g status-right '#(ccmux status) %H:%M'
    """
    found = [*rows.here(), *hosts.rows()]
    counts = collections.Counter[str](UNREAD for row in found if row.unread)
    counts.update(row.status for row in found if as_json or not row.unread)  # JSON counts those under their status too
    if as_json:
        output.result_json({state: counts[state] for state in _ORDER})
    elif counts:
        counts["unguarded"] = sum(row.unguarded for row in found if row.window)  # beside their statuses
        output.result(", ".join(f"{counts[state]} {state}" for state in (*_ORDER, "unguarded") if counts[state]))
