"""What the dashboard shows of the selected session."""

import itertools
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux.agents import details
from ccmux.agents.rows import Request
from ccmux.agents.status import Window
from ccmux.claude import screen
from ccmux.display import sessions
from ccmux.popups.widgets import markdown
from ccmux.system.tmux import Tmux

_DIFF_STYLES = {"F": "bold", "@": "cyan", "+": "green", "-": "red"}
_MAX_STEPS = 30


def request(asked: Request) -> RenderableType:
    """Whole: a long line is folded, never cut."""
    parts: list[RenderableType] = [Text(f"The guard asks: {asked.reason}", "yellow")] if asked.reason else []
    for question in asked.questions:
        title = Text.assemble((question.question, "bold"), (" (one or more)" * question.multiple, "dim"))
        parts += [title, Text("\n".join(sessions.options(question)))]
    if asked.format == "markdown":
        parts.append(markdown(asked.text))
    elif asked.format == "diff":
        parts.append(_patch(asked.text))
    elif asked.kind == "permission":
        parts += [Text(asked.tool or "", "bold magenta"), Text(asked.text, overflow="fold")]
    return Group(*parts, *([Text(f"^a allows from now on: {asked.always}", "dim")] if asked.always else []))


def _patch(source: str) -> Text:
    return Text("\n", overflow="fold").join(Text(line, _DIFF_STYLES.get(line[:1], "")) for line in source.split("\n"))


def turn(transcript: Path) -> list[RenderableType]:
    """The turn that is under way."""
    parts: list[RenderableType] = []
    for step in itertools.islice(details.newest_first(transcript), _MAX_STEPS):
        if step.role == "user":
            return [Text(f"> {step.text}", "dim"), *parts]
        call = Text(f"● {step.text}", "cyan", no_wrap=True, overflow="ellipsis")
        parts.insert(0, call if step.role == "tool" else markdown(step.text))
    return parts


def pane(window: Window) -> list[Text]:
    """Without the blank lines and the empty input box, which would push the agent's words out of a small preview."""
    shown = screen.without_empty_box(Tmux(window.socket).screen(window.pane, colour=True))
    lines = [line for line in Text.from_ansi(shown).split() if line.plain.strip()]
    for line in lines:
        line.rstrip()
        line.no_wrap, line.overflow = True, "ellipsis" if any(map(str.isalnum, line.plain)) else "crop"
    return lines
