"""The options by which commands choose conversations."""

import functools
import os
from typing import Any

import click

from ccmux.cli import options
from ccmux.cli.durations import Duration
from ccmux.errors import BadInput
from ccmux.history import selection


def _folder(context: click.Context, parameter: click.Parameter, folder: str | None) -> str | None:
    if folder == "":  # an unset variable must not widen `rm` to the working directory
        raise click.BadParameter("the path is empty")
    return folder


_options = options.several(
    click.option("-a", "--all", "hidden", is_flag=True, help="Also those with no prompt, or continued in another."),
    click.option("--dir", "directory", metavar="PATH", callback=_folder, help="Started in exactly this folder."),
    click.option("--under", metavar="PATH", callback=_folder, help="Started in or below this folder."),
    click.option("--here", is_flag=True, help="Started in or below the working directory."),
    click.option("--older", metavar="AGE", type=Duration(), help="Idle for at least this long: 30m, 12h, 7d, 2w."),
    click.option("--newer", metavar="AGE", type=Duration(), help="Idle for at most this long."),
    click.option("--named", is_flag=True, help="Named by you or by an agent."),
    click.option("--unnamed", is_flag=True, help="Not named so."),
    click.option("--app", is_flag=True, help="Started in the desktop app."),
    click.option("--term", is_flag=True, help="Started in a terminal."),
    click.option(
        "--from",
        "listed",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
        help="Those whose ids start the lines of this file, or of stdin for -.",
    ),
    click.option(
        "-s",
        "--sort",
        type=click.Choice(["active", "started", "msgs", "size", "cost", "name", "dir"]),
        default="active",
        metavar="KEY",
        help="active (the default), started, msgs, size, cost, name or dir.",
    ),
    click.option("-R", "--reverse", is_flag=True, help="Flip the order."),
    click.option("-n", "--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N."),
)

query_words = click.argument("query", nargs=-1)


def filter_options(function: options.Function) -> options.Function:
    """Adds the options, and passes them as one `filters`, together with the words of `query_words`."""

    @functools.wraps(function)
    def call(*args: Any, **given: Any) -> Any:
        named = options.one_of({"--named": given.pop("named"), "--unnamed": given.pop("unnamed")})
        source = options.one_of({"--app": given.pop("app"), "--term": given.pop("term")})
        under, here, listed = given.pop("under"), given.pop("here"), given.pop("listed")
        filters = selection.Filters(
            query=given.pop("query", ()),
            under=tuple(filter(None, (under, here and os.curdir))),
            named=None if named is None else named == "--named",
            source=source and source.removeprefix("--"),
            ids=None if listed is None else read_ids(listed),
            **{name: given.pop(name) for name in ("hidden", "directory", "older", "newer", "sort", "reverse", "limit")},
        )
        return function(*args, filters=filters, **given)

    return _options(call)


def read_ids(file: str) -> list[str]:
    try:
        with click.open_file(file, encoding="utf-8-sig") as source:
            return selection.piped_ids(source)
    except UnicodeDecodeError:
        raise BadInput(f"{'stdin' if file == '-' else file} is not UTF-8 text", "save it as UTF-8") from None
