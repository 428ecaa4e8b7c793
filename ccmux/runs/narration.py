"""Claude Code's stream, as lines for a person."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ccmux import text
from ccmux.claude.headless import blocks
from ccmux.history import masked
from ccmux.system.loose_json import Json, part

Kind = Literal["heading", "speech", "tool", "output", "trouble"]

# The first of these that a tool's input has says what the call is about.
_SUBJECTS = ("command", "file_path", "notebook_path", "url", "query", "pattern", "skill", "description")
_WIDTH = 200
_MAX_SPEECH = 8000


class Remark(NamedTuple):
    kind: Kind
    words: str


def safe(words: str, limit: int) -> str:
    """Masked before it is cut short, since half a secret is no longer recognised."""
    return text.shortened(masked.whole(words).strip(), limit)


def brief(words: str, width: int = _WIDTH) -> str:
    return masked.line(words, width)


def remarks(event: Json, worktree: Path) -> Iterator[Remark]:
    indent = "  " if event.get("parent_tool_use_id") else ""  # a subagent
    for kind, words in _remarks(event, worktree):
        yield Remark(kind, indent + words)


def _remarks(event: Json, worktree: Path) -> Iterator[Remark]:
    match event.get("type"), event.get("subtype"):
        case "assistant", _ if not event.get("error"):
            for block in blocks(event):
                if block.get("type") == "text" and (words := safe(str(block.get("text")), _MAX_SPEECH)):
                    yield Remark("speech", words)
                elif block.get("type") == "tool_use":
                    given = part(block, "input")
                    subject = next((str(given[key]) for key in _SUBJECTS if key in given), "")
                    yield Remark("tool", "> " + brief(f"{block.get('name')} {subject.removeprefix(f'{worktree}/')}"))
        case "user", _:
            yield from (_outcome(block) for block in blocks(event) if block.get("type") == "tool_result")
        case "system", "api_retry":
            problem = f"{event.get('error_status') or 'no answer'}, {event.get('error')}"
            yield Remark("trouble", brief(f"The API failed ({problem}); Claude Code tries again"))
        case "system", "compact_boundary":
            yield Remark("output", "The conversation was compacted")


def _outcome(block: Json) -> Remark:
    content = block.get("content")
    if isinstance(content, list):
        content = "\n".join(str(piece.get("text", "")) for piece in content if isinstance(piece, dict))
    said = str(content or "").strip()
    if block.get("is_error"):
        return Remark("trouble", f"  ! {brief(said, 2 * _WIDTH)}")
    lines = said.count("\n") + 1
    return Remark("output", f"  {brief(said, 70) if lines == 1 else text.count(lines, 'line')}")
