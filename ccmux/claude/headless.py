"""Claude Code with nobody at the keyboard: `-p`, spoken to in lines of JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ccmux.errors import BadInput
from ccmux.system.loose_json import Json, amount, part

STREAMING = (
    *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    "--include-partial-messages",  # only these have a reply's final token count
)
# For a question and its answer: no tool, hook, CLAUDE.md, plugin or MCP server, and no transcript left behind.
TEXT_ONLY = (
    *("--tools", "", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands"),
    *("--setting-sources", "user", "--no-session-persistence"),
)
# Claude Code answers this once its SessionStart hooks have run, and before it has seen any prompt.
GREETING = b'{"type": "control_request", "request_id": "ccmux", "request": {"subtype": "initialize"}}\n'

BACKGROUND_COMMAND = "local_bash"

_RESERVED = {
    "--input-format": "a run needs its own",
    "--output-format": "a run needs its own",
    "--json-schema": "a run needs the agent's answer as text",
    "--no-session-persistence": "a run goes on in one conversation",
    "--max-budget-usd": "give ccmux --budget instead",
}


class Result(NamedTuple):
    """The line that ends a turn."""

    ending: str  # completed, api_error, budget_exhausted, max_turns and others
    text: str
    http_status: int | None
    usd: float | None  # of this turn alone
    total_usd: float  # of the conversation, as far as its transcript tells


def check_arguments(arguments: Sequence[str]) -> None:
    for flag in flags(arguments):
        if flag in _RESERVED:
            raise BadInput(f"{flag} can't be passed to a run's Claude Code", f"leave it out: {_RESERVED[flag]}")


def message(texts: Iterable[str], *, literal: bool) -> bytes:
    """A prompt. Unless it is literal, its last text is read as if typed: `/command` runs and `@path` is inlined."""
    content = [{"type": "text", "text": text} for text in texts]
    line = {"type": "user", "message": {"role": "user", "content": content}, "client_composed": literal}
    return json.dumps(line).encode() + b"\n"


def result(event: Json) -> Result:
    errors = event.get("errors")
    text = event.get("result") or ("; ".join(map(str, errors)) if isinstance(errors, list) else "")
    ending = str(event.get("terminal_reason") or "completed")
    if event.get("is_error") and ending == "completed":
        ending = "error"
    status, usage = event.get("api_error_status"), event.get("model_usage_since_last_result")
    usd = sum(amount(part(usage, model).get("costUSD")) for model in usage) if isinstance(usage, dict) else None
    return Result(
        ending, str(text), status if isinstance(status, int) else None, usd, amount(event.get("total_cost_usd"))
    )


def background_tasks(event: Json) -> list[str] | None:
    """The kind of each task that is now running, if the line tells. `-p` waits for a command for ever (2.1.358)."""
    tasks = event.get("tasks")
    if event.get("subtype") != "background_tasks_changed" or not isinstance(tasks, list):
        return None
    return [str(task.get("task_type")) for task in tasks if isinstance(task, dict)]


def begins_turn(event: Json) -> bool:
    return event.get("subtype") == "init" or (event.get("type") == "assistant" and not event.get("parent_tool_use_id"))


def blocks(event: Json) -> list[Json]:
    """The content of an `assistant` or `user` line."""
    content = part(event, "message").get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def flags(arguments: Sequence[str]) -> list[str]:
    return [argument.partition("=")[0] for argument in arguments]
