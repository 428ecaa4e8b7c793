"""Options and arguments that several commands share."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import click

from ccmux.errors import BadInput

Function = Callable[..., Any]

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_flag = click.option("-y", "--yes", is_flag=True, help="Don't ask.")
detach_flag = click.option("-d", "--detach", is_flag=True, help="Stay where you are.")
llm_choice = click.option(
    "--llm", type=click.Choice(["claude", "autoclaw"]), help="autoclaw is the local endpoint in your config."
)
session_name = click.argument("name", required=False)
session_names = click.argument("names", nargs=-1, metavar="[NAME]...")


def examples(*lines: str) -> str:
    """For a command's `epilog`."""
    return f"\b\nExample{'s' * (len(lines) > 1)}:\n" + "\n".join(f"  {line}" for line in lines)


def several(*options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """One decorator that adds them all."""
    return lambda function: functools.reduce(lambda decorated, option: option(decorated), reversed(options), function)


def one_of(given: Mapping[str, object]) -> str | None:
    """The option that was given, of some that exclude each other."""
    chosen = [option for option, value in given.items() if value]
    if len(chosen) > 1:
        raise BadInput(f"{chosen[0]} and {chosen[1]} don't go together", "give one of them")
    return chosen[0] if chosen else None
