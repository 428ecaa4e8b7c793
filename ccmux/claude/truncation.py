"""Cutting a conversation short. `--resume-session-at` works only with `-p`, so a shortened copy is resumed instead."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path

from ccmux.claude import folders, records
from ccmux.system import files
from ccmux.system.loose_json import Json, at, parse_object

# They speak of the whole original, or of what followed the cut.
_NOT_COPIED = ("last-prompt", "cost-state", "queue-operation", "api-request")


def copy_before(original: Path, prompt_id: str, began: float, claude_dir: Path, folder: str, new: str) -> None:
    """Write what came before a prompt as the conversation `new`, in that folder of projects/. If nothing did, don't.

    A prompt that Esc took back is not in the transcript. The cut is then at the time that it `began`.
    """
    kept: list[Json] = []
    late = None
    moment = datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    for record in _records(original):
        if prompt_id and _turn_of(record) == prompt_id:
            late = None
            break
        if late is None and record.get("type") in ("user", "assistant") and at(record, "timestamp", str) >= moment:
            late = len(kept)
        if not at(record, "type", str).startswith(_NOT_COPIED):
            kept.append(record)
    if not any(record.get("type") == "user" for record in kept[:late]):
        return
    projects = files.private_folder(claude_dir / "projects")
    with contextlib.suppress(FileExistsError):
        (projects / folder).mkdir(0o700)
    with files.folder_below(projects, [folder]) as place:
        draft = f".ccmux-{os.urandom(6).hex()}.tmp"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=place), "wb") as file:
            file.writelines(_line(record, original.stem, new) for record in kept[:late])
        os.rename(draft, f"{new}.jsonl", src_dir_fd=place, dst_dir_fd=place)


def prompts(transcript: Path, wanted: Collection[str]) -> dict[str, str]:
    """The text of the prompts with these ids."""
    found: dict[str, str] = {}
    for record in _records(transcript):
        if (prompt_id := _turn_of(record)) in wanted and prompt_id not in found:
            blocks = at(record, "message.content", list)
            found[prompt_id] = at(record, "message.content", str) or "\n".join(at(one, "text", str) for one in blocks)
    return found


def _turn_of(record: Json) -> str:
    """Not `promptId`, which a fork overwrites in all that it copies."""
    return str(record.get("turnPromptId", "")) if record.get("type") == "user" else ""


def _records(transcript: Path) -> Iterator[Json]:
    with folders.open_transcript(transcript) as file:
        yield from filter(None, map(parse_object, records.lines(file)))


def _line(record: Json, old: str, new: str) -> bytes:
    """Marked as Claude Code marks a fork's copy, so that no response is paid for twice."""
    if record.get("type") == "assistant":
        record.setdefault("requestSessionId", old)
    if "sessionId" in record:
        record["sessionId"] = new
    # A lone surrogate can only stand in a string, where this writes it as JSON does.
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
