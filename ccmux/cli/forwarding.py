"""A command on sessions runs on whichever machines those sessions are. It need not know that there are hosts."""

import copy
from collections.abc import Callable
from typing import Any

import click

from ccmux import hosts


def to_hosts(command: click.Command) -> click.Command:
    here: Callable[..., Any] = command.callback or dict

    def wherever(**parameters: Any) -> Any:
        if not (hosts.are_in_use() or "@" in f"{parameters.get('name')}{parameters.get('names')}"):
            return here(**parameters)
        from ccmux.cli import remote  # most users have no host

        return remote.spread(command, parameters)

    forwarding = copy.copy(command)
    forwarding.callback = wherever
    return forwarding
