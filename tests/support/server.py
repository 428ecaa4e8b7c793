"""A `ccmux serve` of the lab's own, and GitHub's side of the conversation."""

import hashlib
import hmac
import http.client
import json
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

from tests.support.lab import wait_for

SECRET = "-".join(["made", "up", "webhook", "0123456789"])
TOKEN = "-".join(["made", "up", "bearer", "9876543210"])
UNSANDBOXED = {"CCMUX_WEBHOOK_ALLOW_UNSANDBOXED": "1"}  # the lab has no credential, so no sandbox can start

# Notes where it was started, and never answers: its run works until it is interrupted.
BUSY_CLAUDE = """#!/bin/sh
[ "$1" = --version ] && exec echo "2.1.358 (Claude Code)"
env > "{root}/env-of-run"
echo "$CCMUX_WORKTREE" >> "{root}/runs"
exec cat > /dev/null
"""


def configure(lab, *repos, n8n=(), **keys):
    """Each repository is the project of its folder's name, and the first is the default."""
    projects = {"projects": {repo.name: {"path": str(repo)} for repo in repos}} | (
        {"defaultProject": repos[0].name} if repos else {}
    )
    lab.configure(**projects | keys, n8n={"webhookSecret": SECRET, "authToken": TOKEN, **dict(n8n)})


def use_busy_claude(lab):
    lab.program("claude", BUSY_CLAUDE.format(root=lab.root))


def runs(lab):
    """PROJECT/NAME for each time that the busy stand-in was started."""
    log = lab.root / "runs"
    return ["/".join(line.split("/")[-2:]) for line in log.read_text().split()] if log.exists() else []


def wait_for_runs(lab, count):
    wait_for(lambda: len(runs(lab)) >= count, lambda: f"{count} runs, not {runs(lab)}\n{lab.root / 'serve.log'}")
    return runs(lab)


def payload(number=7, action="opened", repository="acme/app", association="OWNER", label=None, **issue):
    """The fields of GitHub's `issues` event that matter. None leaves a field out."""
    issue = {"number": number, "title": "The login fails", "body": "Since Monday.", "user": {"login": "ann"}} | issue
    found = {
        "action": action,
        "issue": issue | ({"author_association": association} if association else {}),
        "repository": repository and {"name": repository.partition("/")[2], "full_name": repository},
        "label": label and {"name": label},
        "sender": {"login": "ann"},
    }
    return {key: value for key, value in found.items() if value}


def signed(body, event="issues", secret=SECRET):
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Event": event, "Content-Type": "application/json"}


def head(body, **changes):
    """The start of a signed request, for a raw socket."""
    headers = {"Host": "x", "Content-Length": len(body), **signed(body)} | changes
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value is not None)
    return f"POST /webhook/github HTTP/1.1\r\n{lines}\r\n".encode()


def read_reply(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, json.loads(reply.read())


class Server:
    """`patch` is Python that runs in the server's process before it starts."""

    def __init__(self, lab, env=None, patch="", tls=None):
        self._log, self._tls = lab.root / "serve.log", tls
        self._earlier = len(self._log.read_text()) if self._log.exists() else 0
        program = [sys.executable, "-c", f"{patch}\nfrom ccmux.cli.main import main\nmain()"] if patch else ["ccmux"]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*program, "serve", "--port", "0"],
                cwd=lab.home,
                env=lab.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        with self.process.stdout as out:
            line = out.readline()
        assert line.startswith("Listening on "), self.log()
        self.url = line.split()[-1]
        self.port = urlsplit(self.url).port

    def log(self):
        return self._log.read_text()[self._earlier :]

    def wait_for_log(self, words, times=1):
        wait_for(lambda: self.log().count(words) >= times, lambda: f"{words!r} in:\n{self.log()}")

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def request(self, method, path, body=None, headers=None):
        if self._tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self._tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())
        finally:
            connection.close()

    def deliver(self, content, event="issues", secret=SECRET):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        return self.request("POST", "/webhook/github", body, signed(body, event, secret))

    def queue(self, *args, **fields):
        """Deliver an issue that must be new, and return its session's name."""
        status, reply = self.deliver(payload(*args, **fields))
        assert (status, set(reply), reply["ok"]) == (200, {"ok", "sessionName"}, True), reply
        return reply["sessionName"]

    def call(self, route, content=None, token=TOKEN):
        body = content if content is None or isinstance(content, bytes) else json.dumps(content)
        method = "GET" if content is None else "POST"
        return self.request(method, f"/session/{route}", body, {"Authorization": f"Bearer {token}"})

    def statuses(self):
        return {session["name"]: session["status"] for session in self.call("list")[1]["sessions"]}

    def reload(self, expected="reloaded the config"):
        before = self.log().count(expected)
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log(expected, before + 1)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()
        assert "Traceback" not in self.log(), self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()
