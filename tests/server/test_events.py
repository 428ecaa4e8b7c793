"""The event that says that a run has ended."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ccmux.sessions import lookup
from tests.support.lab import put, wait_for
from tests.support.runs import ended
from tests.support.server import UNSANDBOXED, Server, configure, signed, use_busy_claude, wait_for_runs


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append((self.path, self.headers, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def n8n(lab, repo):
    use_busy_claude(lab)
    with HTTPServer(("127.0.0.1", 0), Receiver) as n8n:
        n8n.received, n8n.statuses = [], []
        n8n.keys = {"enabled": True, "webhookUrl": f"http://127.0.0.1:{n8n.server_port}/private-path"}
        configure(lab, repo, n8n=n8n.keys)
        threading.Thread(target=n8n.serve_forever, args=(0.02,), daemon=True).start()
        yield n8n
        n8n.shutdown()


def events(n8n, count):
    wait_for(lambda: len(n8n.received) >= count, f"{count} events")
    return [json.loads(body) for _, _, body in n8n.received]


def run_and_interrupt(lab, repo, name, nth):
    session = lab.json("auto", name, "--prompt", "work", "--detach", cwd=repo)
    wait_for_runs(lab, nth)
    lab.tmux("send-keys", "-t", session["window"], "C-c")
    assert ended(lookup.find(name)).state == "failed"


def test_the_event_is_signed_tried_again_and_never_redirected(lab, n8n):
    n8n.statuses.append(307)
    server = Server(lab, UNSANDBOXED)
    server.queue()
    wait_for_runs(lab, 1)
    assert not n8n.received
    lab.tmux("send-keys", "-t", lab.listed("issue-7")["window"], "C-c")
    first, second = events(n8n, 2)
    assert first == second
    assert first.pop("id") and first.pop("endedAt")
    assert first == {
        "event": "run.ended",
        "name": "issue-7",
        "project": "app",
        "status": "failed",
        "reason": "interrupted: Ctrl-C was pressed",
        "branch": "ccmux/issue-7",
        "sandboxed": False,
        "issue": {"repository": "acme/app", "number": 7},
    }
    for path, headers, body in n8n.received:
        assert (path, headers["X-Hub-Signature-256"]) == ("/private-path", signed(body)["X-Hub-Signature-256"])
    assert "answered 307" in server.log() and "private-path" not in server.log()
    assert server.deliver(body)[0] == 400  # it is signed with the same secret, and must be of no use as a delivery


def test_a_run_that_ended_while_the_server_was_down_is_announced_once(lab, repo, n8n):
    configure(lab, repo, n8n=n8n.keys | {"enabled": False})
    server = Server(lab, UNSANDBOXED)
    run_and_interrupt(lab, repo, "before", 1)
    server.stop()
    configure(lab, repo, n8n=n8n.keys)
    run_and_interrupt(lab, repo, "after", 2)
    lab.ccmux("close", "after")

    server = Server(lab, UNSANDBOXED)
    assert [(each["name"], each["status"], each["issue"]) for each in events(n8n, 1)] == [("after", "failed", None)]
    server.stop()
    server = Server(lab, UNSANDBOXED)
    server.queue()
    wait_for_runs(lab, 3)
    server.wait_for_log("started app:issue-7")
    assert server.call("close", {"name": "issue-7"})[0] == 200
    assert [(each["name"], each["status"]) for each in events(n8n, 2)] == [("after", "failed"), ("issue-7", "stopped")]


def test_a_start_that_failed_is_announced(lab, repo, n8n):
    put(repo / ".git/hooks/post-checkout", "#!/bin/sh\necho 'no room' >&2\nexit 1\n").chmod(0o755)
    Server(lab, UNSANDBOXED).queue()
    [event] = events(n8n, 1)
    assert (event["status"], event["branch"], event["issue"]["number"]) == ("failed", None, 7)
    assert "no room" in event["reason"]
