"""A scripted Messages API on loopback, so that the real Claude Code can run with no account and no network.

A prompt that holds `[[name]]` plays the script of that name, a turn for each reply; a name with a space needs no
brackets. The position is worked out from the request, so one server can serve any number of conversations. A turn is
the text of a final answer, or:

    {"tool": "Bash", "input": {"command": "ls"}}    a tool call; "text" goes before it
    {"tools": [{"tool": ..., "input": ...}, ...]}   several at once
    {"status": 400, "error": "boom"}                an HTTP error
    {"limited_until": 1798720813, "text": "..."}    a subscription's usage limit until then, and the turn after it

A turn may also have "delay" (seconds), "until" (a threading.Event to wait for) and "usage". A function of the request
that returns a turn will do too. With no script to play, the answer is `otherwise`.
"""

import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]

API_KEY = "-".join(["sk", "ant", "api03", "made", "up", "0123456789abcdefghij"])
USAGE = {"input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 1000, "output_tokens": 50}


def claude_environment(url: str) -> dict[str, str]:
    return {
        "ANTHROPIC_API_KEY": API_KEY,
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def skip_onboarding(home: Path, *trusted: Path) -> None:
    """Answer Claude Code's first-run questions in a scratch home."""
    file = home / ".claude.json"
    state = json.loads(file.read_text()) if file.exists() else {}
    state |= {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [API_KEY[-20:]], "rejected": []}}
    state.setdefault("projects", {}).update({str(repo): {"hasTrustDialogAccepted": True} for repo in trusted})
    file.write_text(json.dumps(state))


def texts(message: Json) -> list[str]:
    content = message["content"]
    return [content] if isinstance(content, str) else [block["text"] for block in content if block["type"] == "text"]


class ScriptedApi(ThreadingHTTPServer):
    request_queue_size = 128
    otherwise = "done"

    def __init__(self, scripts: dict[str, list[Any]] | None = None, key: str | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scripts = scripts or {}
        self.key = key  # if set, any other x-api-key gets a 401
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def turn_for(self, body: Json) -> Json:
        if '"title"' in json.dumps(body.get("output_config", {})):
            return {"text": json.dumps({"title": "Scripted conversation"})}
        script, played = [], 0
        for message in reversed(body["messages"]):
            played += message["role"] == "assistant"
            said = "\n".join(texts(message)) if message["role"] == "user" else ""
            if names := re.findall(r"\[\[([\w-]+)\]\]", said) or [
                it for it in self.scripts if " " in it and it in said
            ]:
                script = self.scripts.get(names[-1], [])
                break
        turn = script[played] if played < len(script) else self.otherwise
        turn = turn(body) if callable(turn) else turn
        return {"text": turn} if isinstance(turn, str) else dict(turn)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: ScriptedApi

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append({"method": self.command, "path": self.path, "headers": headers, "body": body})
        route = self.path.partition("?")[0]
        if route == "/v1/messages/count_tokens":
            self._reply(200, json.dumps({"input_tokens": 100}))
        elif route != "/v1/messages" or not body:
            self._fail(404, "not found")
        elif self.server.key and headers.get("x-api-key") != self.server.key:
            self._fail(401, "invalid x-api-key")
        else:
            self._play(self.server.turn_for(body), body)

    do_GET = do_HEAD = do_POST

    def _play(self, turn: Json, body: Json) -> None:
        time.sleep(turn.get("delay", 0))
        if "until" in turn:
            turn["until"].wait(120)
        if time.time() < turn.get("limited_until", 0):
            reset = str(turn["limited_until"])
            quota = {"status": "rejected", "representative-claim": "five_hour", "reset": reset, "5h-reset": reset}
            self._fail(429, "usage limit reached", {f"anthropic-ratelimit-unified-{k}": v for k, v in quota.items()})
        elif "status" in turn:
            self._fail(turn["status"], turn.get("error", "scripted failure"))
        elif body.get("stream"):
            events = _events(_message(turn, body["model"]))
            self._reply(
                200, "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events), "text/event-stream"
            )
        else:
            self._reply(200, json.dumps(_message(turn, body["model"])))

    def _fail(self, status: int, message: str, headers: Json | None = None) -> None:
        kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}
        error = {"type": kinds.get(status, "invalid_request_error"), "message": message}
        self._reply(status, json.dumps({"type": "error", "error": error}), headers=headers)

    def _reply(
        self, status: int, payload: str, content_type: str = "application/json", headers: Json | None = None
    ) -> None:
        try:
            self.send_response(status)
            for name, value in {"content-type": content_type, **(headers or {})}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(payload.encode())))
            self.send_header("request-id", _new_id("req"))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else payload.encode())
        except ConnectionError:  # the user pressed Esc
            self.close_connection = True


def _new_id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex[:24]}"


def _message(turn: Json, model: str) -> Json:
    calls = turn.get("tools", [turn] if "tool" in turn else [])
    blocks = [{"type": "text", "text": turn["text"]}] if "text" in turn else []
    blocks += [{"type": "tool_use", "id": _new_id("toolu"), "name": c["tool"], "input": c["input"]} for c in calls]
    return {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": USAGE | turn.get("usage", {}),
    }


def _events(message: Json) -> Iterator[Json]:
    opening: Json = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = (
                block | {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": message["usage"]["output_tokens"]}}
    yield {"type": "message_stop"}
