"""GitHub's API on a unix socket, for the real gh: so its JSON and its paging are gh's own."""

import io
import json
import os
import re
import socketserver
import threading
import zipfile
from http.server import BaseHTTPRequestHandler

from tests.support.lab import put

HOME = "https://github.com/acme/app"


def check_run(name, conclusion, started="2026-01-01T00:00:00Z"):
    run = {"__typename": "CheckRun", "name": name, "startedAt": started, "conclusion": conclusion}
    return run | {"status": "COMPLETED" if conclusion else "IN_PROGRESS", "detailsUrl": f"{HOME}/actions/runs/5/job/6"}


def thread(*comments, resolved=False):
    nodes = [{"author": login and {"login": login}, "body": body} for login, body in comments]
    return {"isResolved": resolved, "path": "login.py", "line": 3, "comments": {"nodes": nodes}}


class GitHub(socketserver.ThreadingUnixStreamServer):
    """The repository gets a remote there, whose pushes go to a folder."""

    daemon_threads = True

    def __init__(self, lab, repo):
        self.pulls, self.threads, self.reviews, self.permissions, self.requests = [], [], [], {}, []
        self.log, self.answering = "", threading.Event()
        self.answering.set()
        super().__init__(str(lab.root / "github"), _Handler)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        put(lab.home / ".config/gh/config.yml", f'version: "1"\nhttp_unix_socket: {self.server_address}\n')
        put(lab.home / ".config/gh/hosts.yml", "github.com:\n  oauth_token: made-up\n  user: dev\n")
        lab.env["TMPDIR"] = os.environ["TMPDIR"] = str(lab.tmp)  # gh keeps the logs that it has read there
        lab.git(lab.home, "init", "-q", "--bare", bare := lab.home / "remote.git")
        lab.git(repo, "remote", "add", "origin", f"{HOME}.git")
        lab.git(repo, "config", "remote.origin.pushurl", bare)

    def server_close(self):
        self.answering.set()
        self.shutdown()
        super().server_close()

    def add(self, branch, head="0" * 40, state="OPEN", checks=None, commits=(), owner="acme", **fields):
        rollup = checks and {"contexts": {"nodes": checks, "pageInfo": {"hasNextPage": False}}}
        pull = {"number": (number := len(self.pulls) + 1), "url": f"{HOME}/pull/{number}", "state": state}
        pull |= {"headRefName": branch, "headRefOid": head, "baseRefName": "main"}
        pull |= {
            "headRepositoryOwner": {"login": owner},
            "closedAt": None if state == "OPEN" else "2100-01-01T00:00:00Z",
        }
        pull |= {"statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]}}
        self.pulls.insert(0, pull | {"commits": {"nodes": [{"commit": {"oid": oid}} for oid in commits]}} | fields)

    def graphql(self, query, variables):
        if "reviewThreads" in query:
            pull = {"reviewThreads": _page(self.threads, variables, 100)}
            return {"pullRequest": pull | {"latestOpinionatedReviews": {"nodes": self.reviews}}}
        if "pullRequests(" in query:
            found = [pull for pull in self.pulls if variables.get("headBranch") in (None, pull["headRefName"])]
            return {"pullRequests": _page(found, variables, variables["limit"]) | {"totalCount": len(found)}}
        return {"pullRequest": next(pull for pull in self.pulls if pull["number"] == variables["pr_number"])}

    def rest(self, path):
        if asked := re.search("/collaborators/(.*)/permission", path):
            return asked[1] in self.permissions and {"permission": self.permissions[asked[1]]}
        if path.endswith("/logs"):
            with zipfile.ZipFile(archive := io.BytesIO(), "w") as logs:
                logs.writestr("test/1_Run tests.txt", "".join(f"2026-01-01T00:00:00.1Z {line}\n" for line in self.log))
            return self.log and archive.getvalue()
        ended = {"status": "completed", "conclusion": "failure"}
        job = ended | {"id": 6, "run_id": 5, "name": "test", "steps": [ended | {"name": "Run tests", "number": 1}]}
        run = ended | {"id": 5, "workflow_id": 4, "run_attempt": 1}
        return {"jobs/6": job, "runs/5": run, "workflows/4": {"id": 4, "name": "CI"}}.get(
            path.partition("/actions/")[2]
        )


def _page(nodes, variables, size):
    end = int(variables.get("endCursor") or 0) + size
    return {"pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}, "nodes": nodes[end - size : end]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(asked)
        self.server.answering.wait(60)
        self._send({"data": {"repository": self.server.graphql(asked["query"], asked.get("variables", {}))}})

    def do_GET(self):
        self._send(self.server.rest(self.path.partition("?")[0]))

    def _send(self, answer):
        body = answer if isinstance(answer, bytes) else json.dumps(answer or {"message": "Not Found"}).encode()
        self.send_response(200 if answer else 404)
        self.send_header("Content-Type", "application/zip" if isinstance(answer, bytes) else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
