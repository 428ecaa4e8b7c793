import time
from pathlib import Path

import click

from ccmux import config, paths, text, trash
from ccmux.cli import new_session, options, output, tables
from ccmux.cli.durations import DAY, Duration
from ccmux.cli.shell import Shell
from ccmux.display.columns import Column
from ccmux.errors import NotFound
from ccmux.history import memory_changes
from ccmux.sessions import store
from ccmux.workflows import empty_trash, reopen
from ccmux.worktrees import archive


@click.group("trash", epilog=options.examples("ccmux trash list", "ccmux trash empty --older-than 30"))
def command() -> None:
    """Manage closed sessions and removed conversations and memories. Only `trash empty` ever deletes them."""


@command.command("list", epilog=options.examples("ccmux trash list"))
@options.json_flag
def list_(as_json: bool) -> None:
    """List what the trash holds, newest first, with sizes."""
    found = [(item, item.size()) for item in reversed(trash.items())]
    if as_json:
        output.result_json([_as_json(item, size) for item, size in found])
    elif found:
        _show(found)
    else:
        output.say("The trash is empty.")


@command.command(epilog=options.examples("ccmux trash restore 3f9a1c", "ccmux trash restore fix-login"))
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@click.option("--as", "new_name", metavar="NAME", help="Reopen a session under another name.")
def restore(items: tuple[str, ...], new_name: str | None) -> None:
    """Put items back, by id or by name. Nothing is overwritten. A session is reopened."""
    for item in _named(items):
        if item.kind == "session":
            _reopen(item, new_name)
            continue
        if item.kind == "memory":
            memory_changes.restore(item)
        else:
            trash.restore(item)
        output.say(f"Restored the {item.kind} {item.name} to {paths.tilde(item.paths[0])}")


@command.command(epilog=options.examples("ccmux trash empty --older-than 30", "ccmux trash empty fix-login -y"))
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@click.option("--older-than", type=Duration(DAY), metavar="DAYS", help="Only what has been there this long.")
@options.yes_flag
def empty(items: tuple[str, ...], older_than: float | None, yes: bool) -> None:
    """Delete items for good: those that you name, or else all. No branch is deleted."""
    trash.sweep()
    chosen = _named(items) if items else trash.items()
    if older_than is not None:
        chosen = [item for item in chosen if item.trashed_at <= time.time() - older_than]
    if not chosen:
        output.say("Nothing to delete.")
        return
    what = f"{text.count(len(chosen), 'item')} ({text.size(sum(item.size() for item in chosen))})"
    for item in chosen:
        if only_here := empty_trash.only_here(item):
            output.say(f"{item.name} has {only_here}")
    output.require_yes(f"Delete {what} for good: {text.some([item.name for item in chosen])}?", yes)
    for item in chosen:
        empty_trash.discard(item)
    output.say(f"Deleted {what}")


def _named(names: tuple[str, ...]) -> list[trash.Item]:
    return list({item.id: item for item in map(trash.find, names)}.values())


def _reopen(item: trash.Item, name: str | None) -> None:
    session = store.get(item.id)
    if not session:
        raise NotFound(
            f"this copy of {item.name} belongs to no session that ccmux knows",
            f"take what you need from {paths.tilde(item.folder / archive.FILES)}",
        )
    new_session.announce(
        reopen.reopen(config.load(), session, shell := Shell(), name=name), shell, detach=True, as_json=False
    )


def _as_json(item: trash.Item, size: int) -> dict[str, object]:
    return {
        "id": item.id,
        "kind": item.kind,
        "name": item.name,
        "trashed": item.trashed_at,
        "size": size,
        "paths": item.paths,
        "folder": item.folder,
    }


def _show(found: list[tuple[trash.Item, int]]) -> None:
    sizes = [Column("SIZE", right=True), Column("AGE", right=True)]
    tables.show(
        [Column("ID"), Column("KIND"), Column("NAME", shrink=True), *sizes, Column("FROM", shrink=True)],
        [
            (item.id, item.kind, item.name, text.size(size), text.since(item.trashed_at), _from(item.paths))
            for item, size in found
        ],
    )
    output.say(f"{text.count(len(found), 'item')}, {text.size(sum(size for _, size in found))}")


def _from(places: list[Path]) -> str:
    return paths.tilde(places[0]) if places else ""
