import collections

import click

from ccmux import hosts
from ccmux.agents import rows
from ccmux.cli import options, output
from ccmux.sessions.lifecycle import State

_ORDER = (
    State.WAITING,
    State.FAILED,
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
    counts = collections.Counter(row.status for row in [*rows.here(), *hosts.rows()])
    if as_json:
        output.result_json({state: counts[state] for state in _ORDER})
    elif counts:
        output.result(", ".join(f"{counts[state]} {state}" for state in _ORDER if counts[state]))
