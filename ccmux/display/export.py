"""A conversation as a Markdown document."""

import re
from collections.abc import Iterator

from ccmux import text
from ccmux.display.labels import SPEAKERS, moment
from ccmux.history import reading
from ccmux.history.conversations import Conversation


def markdown(conversation: Conversation, *, details: bool) -> Iterator[str]:
    """Its paragraphs, masked."""
    yield "# " + re.sub(r"[\\`*_\[\]<>#&!~|]", r"\\\g<0>", conversation.title or conversation.id)
    about = {
        "Conversation": conversation.id,
        "Directory": conversation.directory,
        "Branch": conversation.branch,
        "Started": moment(conversation.started),
    }
    yield "\n".join(f"- {name}: {_span(value)}" for name, value in about.items() if value)
    speaker = ""
    for turn in reading.turns(conversation.file, details=details):
        now = SPEAKERS["user" if turn.role == "user" else "assistant"]
        if turn.role == "user" or now != speaker:
            speaker = now
            yield f"## {speaker}"
        if turn.role in SPEAKERS:
            yield _contained(turn.text)
        elif details:
            yield f"*{turn.role.title()}*\n\n{text.fenced(turn.text.rstrip())}"
        else:
            yield f"- {'Error: ' * (turn.role == 'error')}{_span(turn.text)}"


def _longest_ticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)


def _span(content: str) -> str:
    ticks, pad = "`" * (_longest_ticks(content) + 1), " " * ("`" in content)
    return f"{ticks}{pad}{text.one_line(content)}{pad}{ticks}"


def _contained(message: str) -> str:
    """Its Markdown stays, but it runs no HTML, loads no image, and leaves no code block open over what follows."""
    lines, fence, indent = [], "", ""
    for line in message.strip("\n").split("\n"):
        mark = re.fullmatch(r"( {0,3})(`{3,}+(?!.*`)|~{3,})(.*)", line)
        if fence:
            if mark and mark[2].startswith(fence) and not mark[3].strip():
                fence = ""
            elif not line.startswith(indent):  # else it would end the list item that holds the block, and so the block
                line = indent + line
        elif mark:
            indent, fence = mark[1], mark[2]
        else:
            line = re.sub(r"(\\.|(?<!`)(`++)[^`]++\2(?!`))|<(?=[A-Za-z/!?])|!(?=\[)", _escaped, line)
        lines.append(line)
    return "\n".join([*lines, indent + fence] if fence else lines)


def _escaped(match: re.Match[str]) -> str:
    return match[1] or f"\\{match[0]}"
