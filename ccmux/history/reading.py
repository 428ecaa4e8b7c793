"""A conversation as a person reads it, straight from its file. All that is returned is masked."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ccmux.claude import records
from ccmux.claude.records import Block, Record
from ccmux.history import masked
from ccmux.history.transcripts import File

SPOKEN = ("user", "assistant")

# The argument that says most about a tool call.
_MAIN_ARGUMENTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description", "subject")


class Turn(NamedTuple):
    role: str  # user, assistant, tool (a call), output, error, thinking, or note for what Claude Code put in
    text: str
    time: datetime | None
    offset: int = 0  # of its record in the file


class Gist(NamedTuple):
    first_prompt: str
    last_message: str
    todos: list[str]  # the open ones


def turns(file: File, *, details: bool = False) -> Iterator[Turn]:
    """Prompts, answers, and a line for each tool call and error. With `details`, everything, in full."""
    for offset, record in _records(file):
        for turn in unmasked_turns(record, offset):
            if details or turn.role in SPOKEN:
                yield turn._replace(text=masked.whole(turn.text))
            elif turn.role in ("tool", "error"):
                shown = masked.whole(turn.text)
                yield turn._replace(text=masked.line(shown.partition("\n\n")[0] if turn.role == "tool" else shown, 160))


def gist(files: Iterable[File]) -> Gist:
    """Of conversations that followed one another, oldest first."""
    first = last = ""
    todos = _Todos()
    for file in files:
        todos = _Todos()
        for _, record in _records(file):
            if record.type == "user" and (not first or first.startswith("/clear")):
                first = records.prompt(record) or first
            for block in records.blocks(record):
                todos.follow(block)
                if record.type == "assistant" and block.text.strip() and not record.is_api_error_message:
                    last = block.text
    return Gist(masked.whole(first), masked.whole(last), [masked.line(todo, 300) for todo in todos.open()])


def unmasked_turns(record: Record, offset: int) -> Iterator[Turn]:
    """For callers that mask what they keep. A call is its tool and main argument, a blank line, and the others."""
    if prompt := records.prompt(record):
        yield Turn("user", prompt, record.timestamp, offset)
    for block in () if prompt else records.blocks(record):
        if block.type == "tool_use":
            role, said = "tool", call_text(block.name, records.value(block.input))
        elif block.type == "tool_result":
            role, said = "error" if block.is_error else "output", output_text(block)
        elif block.type == "thinking":
            role, said = "thinking", str(records.value(block.thinking) or "")
        else:
            role, said = "assistant" if record.type == "assistant" else "note", block.text
        if said.strip():
            yield Turn(role, said, record.timestamp, offset)


def _records(file: File) -> Iterator[tuple[int, Record]]:
    """Claude Code 1.0 put the records of subagents among the conversation's own."""
    queue = records.Queue()
    with file.open() as opened:
        for line in records.lines(opened):
            if (record := records.parse(line)) and not (record.is_sidechain and file.kind == "main"):
                yield opened.tell() - len(line), queue.follow(record)


def call_text(tool: str, given: Any) -> str:
    arguments = dict(given) if isinstance(given, dict) else {}
    main = next((arguments.pop(name) for name in _MAIN_ARGUMENTS if isinstance(arguments.get(name), str)), "")
    others = "\n".join(f"{name}: {value}" for name, value in _leaves(arguments))
    return f"{tool} {main}".rstrip() + (f"\n\n{others}" if others else "")


def _leaves(arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each plain value with its key, which the masker may need to know it for a secret."""
    waiting = list(reversed(arguments.items()))
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += ((name, item) for item in reversed(value))
        else:
            yield name, value


def output_text(block: Block) -> str:
    content = records.value(block.content)
    if isinstance(content, list):
        return "\n".join(str(part.get("text") or f"[{part.get('type')}]") for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


class _Todos:
    """TodoWrite gives the whole list each time. TaskCreate and TaskUpdate, which replaced it, give changes."""

    def __init__(self) -> None:
        self._tasks: dict[str, dict[str, Any]] = {}

    def follow(self, block: Block) -> None:
        if block.type == "tool_result" and block.tool_use_id in self._tasks:
            task = self._tasks.pop(block.tool_use_id)
            if not block.is_error:
                number = re.search(r"#(\w+)", output_text(block))
                self._tasks[number[1] if number else str(len(self._tasks) + 1)] = task
        if block.name not in ("TodoWrite", "TaskCreate", "TaskUpdate"):
            return
        if not isinstance(given := records.value(block.input), dict):
            return
        if block.name == "TaskCreate":
            self._tasks[block.id] = given
        elif block.name == "TaskUpdate":
            self._tasks.get(str(given.get("taskId")), {}).update(given)
        elif isinstance(given.get("todos"), list):
            self._tasks = {f"todo {at}": todo for at, todo in enumerate(given["todos"]) if isinstance(todo, dict)}

    def open(self) -> list[str]:
        left = (task for task in self._tasks.values() if task.get("status") not in ("completed", "deleted"))
        return [str(title) for task in left if (title := task.get("subject") or task.get("content"))]
