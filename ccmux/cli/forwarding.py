"""A command on sessions runs on whichever machines those sessions are. It need not know that there are hosts."""

import copy
from collections.abc import Callable
from typing import Any

import click

from ccmux import hosts


def names_in(parameters: dict[str, Any]) -> tuple[str, ...]:
    return (parameters["name"],) if parameters.get("name") else parameters.get("names", ())


def to_hosts(command: click.Command) -> click.Command:
    here: Callable[..., Any] = command.callback or dict

    def wherever(**parameters: Any) -> Any:
        if not hosts.are_in_use() and not any("@" in name for name in names_in(parameters)):
            return here(**parameters)
        from ccmux.cli import remote  # most users have no host

        return remote.spread(command, parameters)

    forwarding = copy.copy(command)
    forwarding.callback = wherever
    return forwarding
