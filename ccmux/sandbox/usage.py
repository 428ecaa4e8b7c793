"""The tokens of each reply that passes the proxy. The agent can ask the model without Claude Code's knowing."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ccmux import paths
from ccmux.system.loose_json import amount, parse_object, part

KINDS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")

_CHARACTERS_IN_A_TOKEN = 3


def log(where: paths.SessionFiles) -> Path:
    """A line of JSON a reply, with its `model` and each of KINDS. The sandbox can't see it."""
    return where.sandbox / "usage.jsonl"


def of_message(body: bytes, file: Path) -> bytes:
    """Note the tokens of a reply that came whole, and return it."""
    message = parse_object(body)
    _note(file, message.get("model"), [part(message, "usage")])
    return body


def of_stream(lines: Iterable[bytes], file: Path) -> Iterator[bytes]:
    """Pass whole events on, and note their tokens once they end or are no longer wanted."""
    model, counts, uncounted, unsent = None, [], 0, b""
    try:
        for line in lines:
            event = parse_object(line[5:]) if line.startswith(b"data:") else {}
            if message := part(event, "message"):
                model = message.get("model")
                counts.append(part(message, "usage"))
            elif "usage" in event:
                counts.append(part(event, "usage"))
                uncounted = 0
            elif event.get("type") == "content_block_delta":
                uncounted += sum(len(str(value)) for key, value in part(event, "delta").items() if key != "type")
            unsent += line
            if line.isspace():
                yield unsent
                unsent = b""
        yield unsent
    finally:
        # The output is counted only at the end of a stream, and one that is dropped before that is billed too.
        _note(file, model, [*counts, {"output_tokens": uncounted // _CHARACTERS_IN_A_TOKEN}])


def _note(file: Path, model: object, counts: list[dict[str, Any]]) -> None:
    if isinstance(model, str):
        most = {kind: max(int(amount(count.get(kind))) for count in counts) for kind in KINDS}
        with file.open("a") as lines:
            lines.write(json.dumps({"model": model[:100], **most}) + "\n")
