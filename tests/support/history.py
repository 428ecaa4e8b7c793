"""Small transcripts, a record at a time."""

import json
import os
import time
import uuid
from datetime import UTC, datetime

from ccmux.claude import folders
from ccmux.history import conversations, spending
from tests.support.lab import put

SECRET = "gh" + "p_" + "Zq8Lw3Rt7Yb1Nc5Vm9Xk2Hd6Jf4Gs0PaUe7T"
MODEL = "claude-opus-4-7"  # $5 and $25 for a million tokens in and out


def stamp(ago=0):
    return datetime.fromtimestamp(time.time() - ago, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def answer(content="ok", id=None, model=MODEL, usage=None, **fields):
    """It costs $0.025, unless `usage` says otherwise."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    usage = {"input_tokens": 0, "output_tokens": 1000} | (usage or {})
    message = {"id": id or f"msg_{uuid.uuid4().hex}", "model": model, "content": blocks, "usage": usage}
    return {"type": "assistant", "message": message, **fields}


def call(name, given, output="", error=False):
    """A tool call and its result."""
    call_id = f"toolu_{uuid.uuid4().hex}"
    return (
        answer([{"type": "tool_use", "id": call_id, "name": name, "input": given}]),
        user([{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": error}]),
    )


def titled(title):
    return {"type": "custom-title", "customTitle": title}


class Transcript:
    def __init__(self, *records, cwd="/work/app", id=None, ago=60, home=None, **context):
        self.id = id or str(uuid.uuid4())
        self.context = {"cwd": str(cwd), "sessionId": self.id, "timestamp": stamp(ago), **context}
        self.path = (home or folders.config_dir()) / "projects" / folders.slug(cwd) / f"{self.id}.jsonl"
        put(self.path, self.lines(*records))

    def lines(self, *records):
        whole = ({"parentUuid": None} | self.context | record if "message" in record else record for record in records)
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in whole)

    def append(self, *records):
        self.write(self.lines(*records).encode())

    def write(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def beside(self, name, content):
        """A file in its folder of subagents and tool results."""
        return put(self.path.with_suffix("") / name, content)

    def mark_running(self, pid=None, **fields):
        entry = {"pid": pid or os.getpid(), "sessionId": self.id, "kind": "interactive", "status": "busy"}
        entry |= {"startedAt": time.time() * 1000, **fields}
        return put(folders.config_dir() / f"sessions/{entry['pid']}.json", json.dumps(entry))

    @property
    def indexed(self):
        return next(each for each in conversations.load() if each.id == self.id)


def total():
    return spending.by_model().total
