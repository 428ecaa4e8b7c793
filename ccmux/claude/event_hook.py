"""What the status hooks report, without any of the conversation's text. Each prompt waits for its imports."""

import json
import os
import time

_KEPT = ("hook_event_name", "session_id", "source", "reason", "tool_name", "error")


def report(log: str, payload: dict[str, object]) -> None:
    event: dict[str, object] = {key: str(payload[key])[:100] for key in _KEPT if key in payload}
    if "prompt" in payload:  # Claude Code prompts itself when a background task ends
        event["typed"] = not str(payload["prompt"]).startswith("<task-notification>")
    if "background_tasks" in payload:
        event["background"] = bool(payload["background_tasks"])
    event |= {"at": time.time(), "pid": int(os.environ.get("CLAUDE_PID", 0))}
    with open(log, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(json.dumps(event) + "\n")
