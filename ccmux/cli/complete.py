"""`ccmux __complete WORD...`, which the scripts in completions/ call. The last word is the one being typed.

It prints a choice a line, with its description after a tab, or `:files`.
"""

import functools
from collections.abc import Callable, Iterator

import click
from click.shell_completion import CompletionItem, ShellComplete

from ccmux import config, hosts, text, trash
from ccmux.errors import CcmuxError
from ccmux.history import choices
from ccmux.sessions import store
from ccmux.system import log

Choices = dict[str, str]


def answer(root: click.Group, words: list[str]) -> Iterator[str]:
    *before, typed = words or [""]
    named = root.get_command(click.Context(root, resilient_parsing=True), before[0]) if before else None
    if named:
        _add_live_choices(named)
    with log.suppress(CcmuxError, OSError):  # the middle of a command line is no place for a complaint
        for item in ShellComplete(root, {}, "ccmux", "").get_completions(before, typed):
            if item.type == "plain":
                yield f"{text.one_line(str(item.value))}\t{text.one_line(item.help or '', 70)}"
            else:
                yield ":files"


def _add_live_choices(command: click.Command) -> None:
    for param in command.params:
        if source := _SOURCES.get(f"{command.name} {param.name}", _SOURCES.get(param.name or "")):
            param.shell_complete = functools.partial(_matching, source)  # type: ignore[method-assign]
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_live_choices(subcommand)


def _matching(source: Callable[[], Choices], ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    found = [CompletionItem(value, help=about) for value, about in source().items() if value.startswith(incomplete)]
    # The long form, PROJECT:NAME, is offered only when no short one fits.
    return [item for item in found if ":" not in item.value] or found


def _sessions(*, closed: bool = False) -> Choices:
    found = [session for session in store.sessions(closed=closed) if closed == session.is_closed]
    ours = {name: session.branch for session in found for name in (session.name, session.label)}
    return ours if closed else ours | {row.address: row.branch for row in hosts.last_known()}


def _attempts() -> Choices:
    return {session.group: "its attempts" for session in store.sessions() if session.group} | _sessions()


def _hosts() -> Choices:
    return {name: host.ssh for name, host in config.load().hosts.items()} | {"auto": "the one with the most room"}


def _projects() -> Choices:
    used = {session.project: str(session.repo) for session in store.sessions(closed=True)}
    return used | {name: project.path for name, project in config.load().projects.items()}


def _trash() -> Choices:
    return {item.id: item.name for item in trash.items()}


def _config_keys() -> Choices:
    return dict.fromkeys(config.keys(config.get_key(config.load(), "")), "")


# By the name of an argument or option; `COMMAND NAME` comes first.
_SOURCES: dict[str, Callable[[], Choices] | None] = {
    "name": _sessions,
    "names": _sessions,
    "project": _projects,
    "conversation": choices.conversations,
    "conversations": choices.conversations,
    "memory": choices.memories,
    "memories": choices.memories,
    "items": _trash,
    "key": _config_keys,
    "reopen name": functools.partial(_sessions, closed=True),
    "compare names": _attempts,
    "answer words": lambda: {"allow": "this once", "always": "and the like", "deny": "with a message"},
    "new host": _hosts,
    "auto host": _hosts,
    "new name": None,
    "auto name": None,
    "init name": None,
}
