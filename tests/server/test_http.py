"""The server as its clients see it."""

import contextlib
import gzip
import json
import select
import socket
import ssl
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest

from ccmux.errors import CcmuxError
from ccmux.server import log
from ccmux.server.current import Loaded
from tests.support.lab import put, wait_for
from tests.support.server import SECRET, TOKEN, UNSANDBOXED, Server, configure, head, payload, read_reply, signed

MIB = 1024 * 1024
IMPATIENT = "from ccmux.server import connections as c; c.PATIENCE = c.BODY_PATIENCE = c._LINGER = 0.5"
SMALL_BUFFERS = """
import socket
made = c._Connection.connection_made
def connection_made(self, transport):
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    made(self, transport)
c._Connection.connection_made = connection_made
"""


def certificate(lab, name):
    cert, key = lab.home / f"{name}.crt", lab.home / f"{name}.key"
    lab.run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
        *("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert),
    )
    return {"certFile": str(cert), "keyFile": str(key)}


def until_cut_off(connection, drip=b""):
    """What the server says before it hangs up on a client that keeps sending `drip`."""
    said = bytearray()

    def is_closed():
        with contextlib.suppress(ConnectionError):
            if not select.select([connection], [], [], 0)[0]:
                connection.sendall(drip)
                return False
            said.extend(more := connection.recv(65536))
            return not more
        return True

    wait_for(is_closed, "the server to hang up")
    return bytes(said)


def test_without_its_secrets_it_answers_only_health_and_only_on_loopback(lab):
    server = Server(lab)
    assert server.url == f"http://127.0.0.1:{server.port}"
    listening = [each.laddr for each in psutil.Process(server.process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", server.port)]
    assert server.request("GET", "/health") == (200, {"ok": True})
    assert server.deliver(payload(), secret="")[0] == 503
    for route, content in [("list", None), ("new", {"name": "a"}), ("close", {"name": "a"}), ("other", None)]:
        assert server.call(route, content, token="")[0] == 503
    assert server.request("GET", "/")[0] == 404
    assert server.request("GET", "/webhook/github")[0] == 405
    server.stop()


def test_the_signature_is_checked_first_and_signed_deliveries_get_the_documented_replies(lab, repo):
    configure(lab, repo)
    server = Server(lab, UNSANDBOXED)
    good = json.dumps(payload()).encode()
    right = signed(good)["X-Hub-Signature-256"]
    replies = [
        server.deliver(content, event, secret="wrong")
        for content, event in [(good, "issues"), (b"{", "issues"), (b"{}", "ping"), (b"{}", "push")]
    ]
    for wrong in (None, "", right[:-1], right + "0", right.removeprefix("sha256="), "sha256=\xe9"):
        headers = {"X-GitHub-Event": "issues"} | ({} if wrong is None else {"X-Hub-Signature-256": wrong})
        replies.append(server.request("POST", "/webhook/github", good, headers))
    replies.append(server.request("POST", "/webhook/github", good + b" ", signed(good)))
    zipped = signed(good) | {"Content-Encoding": "gzip"}
    replies.append(server.request("POST", "/webhook/github", gzip.compress(good), zipped))
    assert replies == [(401, {"ok": False, "error": "the signature is missing or wrong"})] * 12
    assert server.statuses() == {}

    assert server.deliver({"zen": "Keep it simple."}, "ping") == (200, {"ok": True, "pong": True})
    for content in (payload(action="closed"), payload(association="NONE"), payload(repository="acme/unknown")):
        status, reply = server.deliver(content)
        assert (status, set(reply), reply["ok"]) == (200, {"ok", "reason"}, False)
    for content in (b"{", b"[" * 500_000, payload(number="7; reboot")):
        assert server.deliver(content)[0] == 400
    assert server.statuses() == {}

    form = urlencode({"payload": json.dumps(payload())}).encode()
    headers = signed(form) | {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.request("POST", "/webhook/github", form, headers) == (200, {"ok": True, "sessionName": "issue-7"})
    assert server.deliver(payload()) == (200, {"ok": True, "sessionName": "issue-7", "dedup": True})
    server.stop()


def test_a_body_stops_at_1_mib_declared_or_streamed(lab):
    configure(lab)
    server = Server(lab)
    assert server.deliver(b"{}".ljust(MIB), "ping")[0] == 200
    with server.connect() as declared:
        declared.sendall(head(b"", **{"Content-Length": MIB + 1}))
        assert read_reply(declared)[0] == 413
    for route, headers in [("/webhook/github", {}), ("/session/new", {"Authorization": f"Bearer {TOKEN}"})]:
        assert server.request("POST", route, iter([b" " * MIB, b" "]), headers)[0] == 413


def test_slow_clients_are_cut_off(lab):
    configure(lab)
    server = Server(lab, patch=IMPATIENT + SMALL_BUFFERS)
    cases = [
        (b"", b"", b""),
        (b"GET /health HTTP/1.1\r\nX-Slow: ", b"a", b""),
        (head(b" " * MIB), b" ", b"HTTP/1.1 408"),
        (head(b" " * MIB).replace(b"/webhook/github", b"/session/new"), b" ", b"HTTP/1.1 401"),
        (b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n", b"", b"HTTP/1.1 200"),
    ]

    def be_slow(case):
        with server.connect() as connection:
            connection.sendall(case[0])
            return until_cut_off(connection, case[1])[:12]

    with ThreadPoolExecutor(len(cases)) as clients:
        assert list(clients.map(be_slow, cases)) == [reply for _, _, reply in cases]

    with socket.socket() as never_reads:
        never_reads.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        never_reads.settimeout(60)
        never_reads.connect(("127.0.0.1", server.port))
        with pytest.raises(ConnectionError):
            while True:
                never_reads.sendall(b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n" * 1000)
    server.stop()


def test_no_reply_or_log_line_holds_a_secret(lab, repo):
    configure(lab, repo)
    server = Server(lab)
    body = json.dumps(payload(title=SECRET, repository="acme/\x1b]0;x\x07\nforged")).encode()
    said = b""
    for request in [
        f"GET /session/list HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\x01\r\n\r\n".encode(),
        f"GET /session/{TOKEN}?token={TOKEN} HTTP/1.1\r\nHost: x\r\nAuthorization: {TOKEN}\r\n\r\n".encode(),
        f"GET /{SECRET} HTTP/9\r\n\r\n".encode(),
        head(b"", **{"Content-Length": None, "Transfer-Encoding": "chunked"}) + f"{SECRET}\r\n".encode(),
        head(body, Connection="close", **{"X-Hub-Signature-256": SECRET}) + body,
        head(body, Connection="close") + body,
    ]:
        with server.connect() as connection:
            connection.sendall(request)
            said += (reply := until_cut_off(connection))
            assert reply.split()[1] in (b"200", b"400", b"401")
    server.stop()
    for secret in (SECRET, TOKEN, signed(body)["X-Hub-Signature-256"][7:], "\x1b", "\nforged"):
        assert secret not in said.decode() + server.log()


def test_sessions_are_made_listed_and_closed_with_the_token(lab, repo):
    configure(lab, repo, lab.make_repo("lib"))
    server = Server(lab)
    for token in ("", "wrong", TOKEN[:-1], TOKEN + "x", SECRET, "\xe9"):
        assert {
            server.call(*asked, token=token)[0] for asked in [["list"], ["new", {"name": "a"}], ["close", b"{"]]
        } == {401}
    for bad in (b"{", b"[]", {}, {"name": 1}, {"name": "../a"}, {"name": "-a"}, {"name": "a", "llm": "x"}):
        assert server.call("new", bad)[0] == 400
    assert server.call("new", {"name": "a", "project": str(repo)})[0] == 400
    assert server.call("list") == (200, {"sessions": []})

    assert server.call("new", {"name": "a"}) == (201, {"ok": True, "name": "a"})
    assert server.call("new", {"name": "a"})[0] == 409
    assert server.call("new", {"name": "a", "project": "lib", "llm": "claude"})[0] == 201
    first, second = server.call("list")[1]["sessions"]
    assert (first["project"], first["branch"], second["project"]) == ("app", "ccmux/a", "lib")
    assert lab.launch_of(first)["cwd"] == first["worktree"]

    assert server.call("close", {"name": "b"})[0] == 404
    assert server.call("close", {"name": "a"})[0] == 400
    notes = put(Path(first["worktree"], "notes.md"))
    status, reply = server.call("close", {"name": "app:a", "force": True})
    assert status == 409 and "notes.md" in reply["error"] and notes.exists()
    commit = lab.commit(first["worktree"], "notes.md")
    assert server.call("close", {"name": "a", "project": "app"}) == (200, {"ok": True, "name": "a"})
    assert lab.git(repo, "rev-parse", "ccmux/a") == commit
    assert [session["project"] for session in server.call("list")[1]["sessions"]] == ["lib"]
    server.stop()


def test_tls_takes_a_renewed_certificate_at_sighup(lab):
    old, new = certificate(lab, "old"), certificate(lab, "new")
    configure(lab, n8n={"tls": old})
    trust = ssl.create_default_context(cafile=old["certFile"])
    server = Server(lab, tls=trust)
    assert server.url.startswith("https://127.0.0.1:")
    assert server.deliver({}, "ping")[0] == 200

    configure(lab, n8n={"tls": old | {"keyFile": new["keyFile"]}})
    server.reload("keeping the old config")
    assert server.deliver({}, "ping")[0] == 200

    configure(lab, n8n={"tls": new})
    server.reload()
    with pytest.raises(ssl.SSLCertVerificationError):
        server.deliver({}, "ping")
    trust.load_verify_locations(new["certFile"])
    assert server.deliver({}, "ping")[0] == 200
    server.stop()


def test_a_slow_handshake_is_cut_off(lab):
    configure(lab, n8n={"tls": certificate(lab, "a")})
    server = Server(lab, patch=IMPATIENT)
    with server.connect() as connection:
        connection.sendall(b"\x16\x03\x01\x3f\xff")
        assert until_cut_off(connection, b"\x01") == b""
    server.stop()


def test_it_never_falls_back_to_plain_http(lab):
    configure(lab, n8n={"tls": {"certFile": "~/a.crt"}})
    assert "n8n.tls.keyFile" in lab.refused("serve")
    configure(lab, n8n={"tls": {"certFile": "~/a.crt", "keyFile": "~/a.key"}})
    with pytest.raises(CcmuxError, match="No such file"):
        Loaded()


def test_sighup_reloads_the_config_and_keeps_the_old_one_if_the_new_is_bad(lab):
    configure(lab)
    server = Server(lab)
    configure(lab, n8n={"webhookSecret": "second"})
    assert server.deliver({}, "ping")[0] == 200
    server.reload()
    assert [server.deliver({}, "ping", secret)[0] for secret in (SECRET, "second")] == [401, 200]
    put(lab.home / ".ccmux/config.json", '{"n8n": {"webhookSecret": "third",')
    server.reload("keeping the old config")
    assert [server.deliver({}, "ping", secret)[0] for secret in ("third", "second")] == [401, 200]


def test_sigterm_finishes_the_delivery_that_is_arriving(lab, repo):
    configure(lab, repo)
    server = Server(lab, UNSANDBOXED, patch="from ccmux.server import daemon; daemon._DRAIN_SECONDS = 60")
    body = json.dumps(payload()).encode()

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port))

    with server.connect() as arriving, server.connect():
        arriving.sendall(head(body) + body[:10])
        assert server.request("GET", "/health")[0] == 200
        server.process.terminate()
        wait_for(refuses, "the port to close")
        arriving.sendall(body[10:])
        assert read_reply(arriving) == (200, {"ok": True, "sessionName": "issue-7"})
        assert server.process.wait(60) == 0
    assert lab.listed("issue-7")["status"] == "queued"


def test_it_says_at_the_start_that_a_projects_folder_is_gone_or_that_another_server_is_up(lab):
    configure(lab, projects={"app": {"path": "~/gone"}})
    server = Server(lab, UNSANDBOXED)
    server.wait_for_log("the issues of app get a 503")
    assert server.deliver(payload())[0] == 503
    assert "another ccmux serve" in lab.refused("serve", "--port", "0")
    said = lab.refused("serve", "--port", server.port, env={"CCMUX_DIR": str(lab.home / "other")})
    assert "address already in use" in said and "--port" in said


def test_init_makes_the_secrets_once_and_prints_githubs_settings(lab):
    lab.configure(worktreeBase="~/wt", n8n={"servePort": 9191})
    first = lab.ccmux("serve", "--init")
    path = lab.home / ".ccmux/config.json"
    saved = json.loads(path.read_text())
    secret, token = saved["n8n"]["webhookSecret"], saved["n8n"]["authToken"]
    assert len(secret) == len(token) == 64 and secret != token and saved["worktreeBase"] == "~/wt"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert all(words in first.stdout for words in (secret, "/webhook/github", "application/json", "Issues"))
    assert "127.0.0.1:9191" in first.stderr and token not in first.stdout + first.stderr
    assert lab.ccmux("serve", "--init").stdout == first.stdout
    assert json.loads(path.read_text()) == saved


def test_the_log_is_masked_and_a_stalled_one_holds_nothing_up():
    written, resumed = [], threading.Event()
    token = "ghp_" + "Zq8Xw3Lk7Vb2Nm9Rt4Yp6Hs1Dg5Jf0Cu8Ae3"
    with log.written_by(lambda line: written.append((resumed.wait(60), line))):
        log.log.info("first")
        log.log.warning("git said: https://%s@github.com/acme/app", token)
        resumed.set()
        wait_for(lambda: len(written) == 2, "both lines")
    assert [in_time for in_time, _ in written] == [True, True]
    assert "WARNING: git said" in written[1][1] and token not in written[1][1]
