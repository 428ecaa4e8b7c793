"""What `history show` prints."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from ccmux import paths, text
from ccmux.cli import output
from ccmux.config_schema import Cost
from ccmux.display import labels
from ccmux.history import conversations, money, reading
from ccmux.history.conversations import Conversation
from ccmux.system import processes

_MARKS = {"tool": "▸ ", "output": "  ", "error": "✗ ", "thinking": "∴ ", "note": "※ "}
_MAX_MARKDOWN = 50_000


def as_json(conversation: Conversation, *, brief: bool, details: bool) -> dict[str, Any]:
    prompts = {"first_prompt": conversation.first_prompt, "last_prompt": conversation.last_prompt}
    turns = () if brief else reading.turns(conversation.file, details=details)
    messages = [{"role": role, "time": time and time.isoformat(), "text": said} for role, said, time, _ in turns]
    return conversations.as_json(conversation) | prompts | ({} if brief else {"messages": messages})


def console() -> Console:
    """Strings are printed as they are, never read as markup."""
    room, colour = output.screen_width(), output.has_colour()
    return Console(markup=False, emoji=False, highlight=False, width=room, force_terminal=colour)


def show(screen: Console, conversation: Conversation, pricing: Cost, *, brief: bool, details: bool) -> None:
    for name, value in _facts(conversation, pricing, brief):
        if value:
            screen.print(Text.assemble((f"{name:<13}", "dim"), text.one_line(value)), soft_wrap=True)
    speaker = ""
    for turn in () if brief else reading.turns(conversation.file, details=details):
        now = "user" if turn.role == "user" else "assistant"
        if turn.role == "user" or now != speaker:
            speaker, when = now, labels.moment(turn.time.timestamp() if turn.time and 1 < turn.time.year < 9999 else 0)
            who = (labels.SPEAKERS[now], "bold cyan" if now == "user" else "bold magenta")
            screen.print(Text.assemble("\n", who, (f"  {when}" * bool(when), "dim")))
        if turn.role in _MARKS:
            indented = _MARKS[turn.role] + turn.text.rstrip().replace("\n", "\n  ")
            screen.print(Text(indented, "red" if turn.role == "error" else "dim"), soft_wrap=True)
        elif turn.role == "assistant" and screen.is_terminal and len(turn.text) < _MAX_MARKDOWN:
            screen.print(Markdown(turn.text, code_theme="ansi_dark", hyperlinks=False))
        else:
            screen.print(Text(turn.text), soft_wrap=True)


def _facts(conversation: Conversation, pricing: Cost, brief: bool) -> Iterator[tuple[str, str]]:
    yield "Id", conversation.id
    yield "Title", conversation.title and f"{conversation.title} ({labels.ORIGINS[conversation.title_source or '']})"
    yield "Directory", labels.folder(conversation.directory)
    yield "Source", ", ".join(filter(None, (conversation.source, conversation.sandbox and "sandboxed")))
    yield "Branch", conversation.branch
    yield "Started", labels.moment(conversation.started)
    yield "Active", labels.moment(conversation.active)
    yield "Prompts", str(conversation.prompts)
    yield "Size", text.size(conversation.size)
    if conversation.cost is not None and pricing.enabled:
        yield "Cost", f"{money.show(conversation.cost, pricing)} at API list prices"
    if process := conversation.process:
        where = (
            (f"pid {process.pid}", process.kind, process.status, processes.terminal(process.pid)) if process.pid else ()
        )
        yield "Running", ", ".join(filter(None, where)) or "in its sandbox"
    yield "Continued in", conversation.continued_in
    yield "File", paths.tilde(conversation.path)
    for url in conversation.prs:
        yield "Pull request", url
    yield "Resume", f"ccmux resume {conversation.short_id}"
    if brief:
        yield "First prompt", conversation.first_prompt
        yield "Last prompt", conversation.last_prompt if conversation.prompts > 1 else ""
