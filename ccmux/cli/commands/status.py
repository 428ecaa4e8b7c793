import collections

import click

from ccmux import hosts
from ccmux.agents import status
from ccmux.cli import options, output
from ccmux.sessions import store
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
    found = [(row.status, row.unread, bool(row.window and row.unguarded)) for row in hosts.rows()]
    for session in store.sessions():  # not as rows: tmux runs this every few seconds, and msgspec is slow to load
        now = status.read(session)
        found.append((now.state, status.is_unread(session, now), bool(now.window) and session.files.unguarded.exists()))
    counts = collections.Counter[str](UNREAD for _, unread, _ in found if unread)
    counts.update(state for state, unread, _ in found if as_json or not unread)  # JSON counts those twice
    if as_json:
        output.result_json({state: counts[state] for state in _ORDER})
    elif counts:
        counts["unguarded"] = sum(unguarded for _, _, unguarded in found)  # beside their statuses
        output.result(", ".join(f"{counts[state]} {state}" for state in (*_ORDER, "unguarded") if counts[state]))
