import functools
from collections.abc import Callable

import click

from ccmux import config, hosts
from ccmux.agents import rows, wait
from ccmux.cli import options, output
from ccmux.cli.durations import SECOND, Duration
from ccmux.sessions import lifecycle, lookup
from ccmux.sessions.lifecycle import State

TIMED_OUT = 124
# Where the sessions differ, the first of these decides.
_CODES = {State.FAILED: 1, State.STOPPED: 4, State.CLOSED: 4, State.WAITING: 3, State.IDLE: 0, State.DONE: 0}


@click.command(
    "wait", epilog=options.examples("ccmux wait fix-login", "ccmux wait api docs --timeout 600 && echo finished")
)
@options.session_names
@click.option("--timeout", type=Duration(SECOND), help="Give up after this long: seconds, or 45m, 1h30m.")
@click.option("--any", "any_one", is_flag=True, help="Return as soon as one has stopped working.")
@options.json_flag
def command(names: tuple[str, ...], timeout: float | None, any_one: bool, as_json: bool) -> int:
    """Wait until agents have stopped working, and print their status. It waits through a usage limit.

    \b
    Exit status:
      0    finished: idle or done
      1    failed
      3    waiting for you
      4    stopped or closed
      124  still working when the time ran out
    """
    looks = [_look(name) for name in names or [None]]
    results = wait.until_at_rest(looks, timeout, any_one=any_one)
    if as_json:
        output.result_json([rows.as_json(row) for row in results])
    else:
        for row in results:
            output.result(f"{row.address}: {row.status}{f' ({row.detail})' if row.detail else ''}")
    states = [row.status for row in results]
    if (all if any_one else any)(state in lifecycle.BUSY for state in states):
        output.warn(f"still working after {timeout:g} s")
        return TIMED_OUT
    return next(code for state, code in _CODES.items() if state in states)


def _look(name: str | None) -> Callable[[], rows.Row]:
    if name and (hosts.are_in_use() or "@" in name):
        from ccmux.hosts import lookup as everywhere  # most users have no host

        host, name = everywhere.place(config.load(), name)
        if host:
            return everywhere.watch(host, name)
    return functools.partial(wait.look_at, lookup.find(name, closed=True, prefix=True))
