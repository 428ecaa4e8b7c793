"""Made-up secrets, put together at run time so that no scanner finds one here, and transcripts that hold them."""

import base64
import itertools
import json
import random
import string
import uuid

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def chars(length, seed=0, alphabet=ALNUM):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def github_token(seed=0):
    return "gh" + "p_" + chars(36, seed)


def private_key(seed=0, label="RSA", first_line=None):
    """The whole PEM text, and the lines of its body."""
    body = base64.b64encode(random.Random(seed).randbytes(48 * 5 + 7)).decode()
    lines = [*filter(None, [first_line]), *(body[start : start + 64] for start in range(0, len(body), 64))]
    fence = f"{label} PRIV" + "ATE KEY-----"
    return "\n".join([f"-----BEGIN {fence}", *lines, f"-----END {fence}"]), lines


def holders(root, *values):
    """The files below a folder that hold any of the values."""
    found = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path for path in found if any(value.encode() in path.read_bytes() for value in values))


class Chat:
    """A transcript, written as it goes."""

    _calls = itertools.count()

    def __init__(self, lab, cwd=None, claude_dir=None, day="2026-11-03"):
        self.id, self.cwd, self.day = str(uuid.uuid4()), str(cwd or lab.home / "code/app"), day
        self.path = (claude_dir or lab.home / ".claude") / "projects/-code-app" / f"{self.id}.jsonl"
        self.sidecar = self.path.with_suffix("")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.prompt("Hello")

    def record(self, kind, **fields):
        common = {
            "sessionId": self.id,
            "cwd": self.cwd,
            "uuid": str(uuid.uuid4()),
            "timestamp": f"{self.day}T10:00:00Z",
        }
        with self.path.open("a") as file:
            file.write(json.dumps({"type": kind, **common, **fields}) + "\n")
        return self

    def prompt(self, text, **fields):
        return self.record("user", message={"role": "user", "content": text}, **fields)

    def call(self, name, **arguments):
        self.last_call = f"toolu_{next(self._calls)}"
        block = {"type": "tool_use", "id": self.last_call, "name": name, "input": arguments}
        usage = {"input_tokens": 100_000, "output_tokens": 1000}
        message = {"id": f"msg_{self.last_call}", "model": "claude-opus-4-6", "content": [block], "usage": usage}
        return self.record("assistant", message=message)

    def result(self, content="", is_error=False, **fields):
        block = {"tool_use_id": self.last_call, "type": "tool_result", "content": content, "is_error": is_error}
        return self.prompt([block], **fields)

    def bash(self, command, output=""):
        return self.call("Bash", command=command).result(output)
