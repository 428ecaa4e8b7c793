"""The popup of conversations."""

import os
import shutil
import subprocess
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux import config, paths, text
from ccmux.agents.conversations import with_sessions
from ccmux.display import labels
from ccmux.history import conversations, index, search, selection
from ccmux.history.conversations import Conversation
from ccmux.history.selection import Filters
from ccmux.popups.base import Action, Cell, Column, Popup
from ccmux.popups.widgets import markdown
from ccmux.system.tmux import Tmux, current_socket
from ccmux.workflows import conversation_changes, resume

Result = TypeVar("Result")

_FIRST_MESSAGES, _LAST_MESSAGES, _MESSAGE_LENGTH = 4, 30, 3000
_SHORTEST_SEARCH = 3
# Each with the variable that says it can work.
_CLIPBOARDS = (("PATH", "pbcopy"), ("WAYLAND_DISPLAY", "wl-copy"), ("DISPLAY", "xclip", "-selection", "clipboard"))


class _Conversations(Popup[Conversation, Result]):
    COLUMNS = (
        Column("ACTIVE", right=True),
        Column("STATUS"),
        Column("TITLE", shrink=True),
        Column("DIRECTORY", shrink=True),
        Column("MSGS", right=True, optional=True),
        Column("ID", optional=True),
    )

    def identify(self, item: Conversation) -> str:
        return "/".join(item.key)

    def cells(self, item: Conversation) -> Sequence[Cell]:
        return (
            labels.last_active(item),
            item.status and Text(item.status, "green"),
            Text(item.title[:200] or "(no prompt)", labels.TITLE_STYLES.get(item.title_source or "prompt", "")),
            labels.folder(item.directory),
            str(item.prompts),
            item.short_id,
        )

    def words(self, item: Conversation) -> str:
        return item.words

    def search(self, typed: str) -> Collection[str]:
        return ["/".join(key) for key in search.conversations_with(typed)] if self._is_search(typed) else ()

    def preview(self, item: Conversation) -> RenderableType:
        facts = (item.short_id, labels.folder(item.directory), item.branch, labels.moment(item.started))
        parts: list[RenderableType] = [Text(" · ".join(filter(None, (*facts, item.sandbox and "sandboxed"))), "dim")]
        typed = self.typed
        if self._is_search(typed):
            for role, before, match, after, *_ in search.in_messages(search.query(typed), [item], 5).get(item.key, ()):
                parts.append(Text.assemble((f"{role}: ", "dim"), before, (match, "bold red"), after))
        messages = [message for message in search.messages(item) if message[0] in labels.SPEAKERS]
        between = max(0, len(messages) - _FIRST_MESSAGES - _LAST_MESSAGES)
        parts += _rendered(messages[:_FIRST_MESSAGES])
        if between:
            parts.append(Text(f"\n… {text.count(between, 'message')}; all: ccmux history show {item.short_id}", "dim"))
        return Group(*parts, *_rendered(messages[_FIRST_MESSAGES + between :]))

    @staticmethod
    def _is_search(typed: str) -> bool:
        wanted = "".join(selection.terms(text.plain(typed)))
        return len(wanted.encode()) >= _SHORTEST_SEARCH


def _rendered(messages: Sequence[tuple[str, str]]) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for position, (role, said) in enumerate(messages):
        if role == "user" or not position or messages[position - 1][0] != role:
            parts.append(Text(f"\n{labels.SPEAKERS[role]}", "bold cyan" if role == "user" else "bold magenta"))
        shown = said if len(said) <= _MESSAGE_LENGTH else f"{said[:_MESSAGE_LENGTH]}…"
        parts.append(Text(shown) if role == "user" else markdown(shown))
    return parts


class Pick(_Conversations[Conversation]):
    HEADING = "Which one?"
    ACTIONS = (Action("enter", "this one", "leave"),)

    def __init__(self, candidates: Sequence[Conversation]) -> None:
        super().__init__()
        self._candidates = candidates

    def load(self, limit: int | None) -> Sequence[Conversation]:
        return self._candidates[:limit]


class Browse(_Conversations[resume.Outcome]):
    HEADING = "Conversations"
    EMPTY = "There are no conversations."
    ACTIONS: ClassVar[Sequence[Action]] = (
        Action("enter", "resume", "go_on"),
        Action("ctrl+f", "fork to worktree", "fork"),
        Action("ctrl+r", "rename", "rename"),
        Action("ctrl+x", "delete", "delete"),
        Action("ctrl+y", "copy id", "copy_id"),
    )

    def __init__(self, filters: Filters, *, copy: bool = False) -> None:
        super().__init__(" ".join(filters.query))
        self._chosen, self._as_copy = filters._replace(query=()), copy

    def load(self, limit: int | None) -> Sequence[Conversation]:
        if limit is None:
            return selection.matching(with_sessions(conversations.load()), self._chosen)
        if self._chosen.sort != "active" or self._chosen.reverse:
            return []
        return selection.matching(index.read_as_it_is(lambda db: conversations.select(db, limit)), self._chosen)

    def go_on(self, item: Conversation) -> None:
        # It may have been opened, or left, since the list was loaded.
        now = item._replace(process=conversations.running().get(item.key))
        self._enter(lambda folder: resume.resume(config.load(), now, self.reporter, copy=self._as_copy, folder=folder))

    def fork(self, item: Conversation) -> None:
        if name := self.ask("A name for the new session", resume.fork_name(item)):
            self._enter(lambda folder: resume.into_worktree(config.load(), item, name.strip(), self.reporter, folder))

    def rename(self, item: Conversation) -> None:
        conversation_changes.require_idle([item])
        if title := self.ask("A new title", "" if item.title_source == "prompt" else item.title):
            conversation_changes.rename(item, title)

    def delete(self, item: Conversation) -> None:
        conversation_changes.require_idle([item])
        if self.confirm(f"Move {item.short_id} to the trash?", text.one_line(item.title, 200)):
            conversation_changes.remove([item])
            self.say(f"Moved to the trash. To undo: ccmux trash restore {item.id}")

    def copy_id(self, item: Conversation) -> None:
        if current_socket():
            Tmux().run("set-buffer", "-w", "--", item.id)
        else:
            self.call_later(self.copy_to_clipboard, item.id)
        for variable, *command in _CLIPBOARDS:  # not every terminal lets a program set the clipboard
            if os.environ.get(variable) and shutil.which(command[0]):
                subprocess.run(command, input=item.id.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                break
        self.say(f"Copied {item.id}")

    def _enter(self, go: Callable[[Path | None], resume.Outcome]) -> None:
        try:
            self.leave(go(None))
        except resume.FolderGone as error:
            if folder := self.ask(f"{error.problem[0].upper()}{error.problem[1:]}. Use instead:", os.getcwd()):
                self.leave(go(paths.expand(folder.strip())))
