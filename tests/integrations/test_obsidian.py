"""Against a real TLS server on loopback that behaves as the Local REST API plugin does."""

import contextlib
import json
import re
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from ccmux import config, paths
from ccmux.errors import CcmuxError
from ccmux.integrations import obsidian
from ccmux.reporter import Reporter
from ccmux.sessions import ending
from tests.support.finishing import amend, make, phase, shut
from tests.support.lab import put

KEY = "made-up-key"


class Plugin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.do_PUT()

    def do_PUT(self):
        body, server, answer = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.server, ""
        server.keys.append(self.headers["Authorization"])
        path = unquote(self.path).removeprefix("/vault/")
        if server.redirect:
            code = 307
        elif self.headers["Authorization"] != f"Bearer {KEY}":
            code = 401
        elif not self.path.startswith("/vault/") or "%2f" in self.path.lower():
            code = 404
        elif self.command == "GET":
            code, answer = (200, server.vault[path]) if path in server.vault else (404, '{"errorCode": 40400}')
        elif path.endswith("/"):
            code = 405
        elif ".." in path.split("/") or self.headers["Content-Type"] != "text/markdown":
            code = 400
        else:
            code, server.vault[path] = 204, body.decode()
        self.send_response(code)
        self.send_header("Location", server.redirect)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -nodes -newkey rsa:2048 -days 365 -keyout key.pem -out plugin.crt -subj /CN=Obsidian"
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True, capture_output=True
    )
    return folder / "plugin.crt"


@contextlib.contextmanager
def serving(certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Plugin) as server:
        server.vault, server.keys, server.redirect = {}, [], ""
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_name("key.pem"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def plugin(certificate):
    with serving(certificate) as server:
        yield server


@pytest.fixture
def connect(lab, plugin, certificate):
    def connect(**changes):
        usual = {"enabled": True, "baseUrl": plugin.url, "apiKey": KEY, "caFile": str(certificate)}
        lab.configure(obsidian=usual | changes)

    return connect


def sync(**options):
    warnings = []
    reporter = Reporter()
    reporter.progress = warnings.append
    return obsidian.sync(config.load(), reporter, **options), warnings


def front_matter(note):
    lines = note.split("---\n")[1].splitlines()
    return {key: json.loads(value) for key, value in (line.split(": ", 1) for line in lines)}


def test_what_the_user_wrote_in_a_sessions_note_stays(lab, repo, plugin, connect):
    connect()
    session, mine = make(repo), "\nAsk Ops about <% this %> é\n"
    (path,) = sync()[0].sessions
    plugin.vault[path] += mine
    shut(session)
    sync()
    assert plugin.vault[path].endswith(f"above it.\n{mine}") and front_matter(plugin.vault[path])["status"] == "closed"

    connect(vault=str(lab.home))
    note = put(lab.home / path, f"# a\n\n`ccmux obsidian sync` rewrites this note. Keep your own elsewhere.\n{mine}")
    for _ in range(2):
        sync()
        assert note.read_text() == plugin.vault[path]


def test_it_is_off_until_it_is_enabled(lab, repo, plugin, connect):
    connect(enabled=False)
    make(repo)
    imports = lab.run(sys.executable, "-X", "importtime", "-m", "ccmux", "close", "a").stderr
    assert "Closed a" in imports and "aiohttp" not in imports
    assert "Obsidian is off" in lab.refused("obsidian", "sync")
    assert plugin.keys == []


def test_handoffs_and_notes_arrive_over_verified_tls(lab, repo, plugin, connect):
    connect(handoffPath="/My notes/100% #1?/ü/")
    lab.git(repo, "branch", 'it\'s"odd",{#}')
    closed, _ = make(repo, "feat/x", prompt="<% app.quit() %>"), make(repo, "no", branch='it\'s"odd",{#}')
    assert "in Obsidian: My notes/100% #1?/ü/" in shut(closed)
    [(path, note)] = plugin.vault.items()
    assert path == f"My notes/100% #1?/ü/{ending.of(closed).handoff_file.name}"
    assert note.startswith("# Handoff: feat/x") and "app.quit()" in note and "<%" not in note

    synced = lab.json("obsidian", "sync")
    assert synced["handoffs"] == []
    first, second = (front_matter(plugin.vault[path]) for path in synced["sessions"])
    assert (first["ccmux_session"], first["name"], first["status"]) == (closed.id, "feat/x", "closed")
    assert (second["name"], second["branch"], second["tags"]) == ("no", 'it\'s"odd",{#}', ["ccmux", "ccmux/stopped"])
    view = paths.shipped("contrib/ccmux-sessions.base").read_text()
    used = re.findall(r'(?m)(?:^ {6}- (?!property)|property: |note\.|hasProperty\(")(\w+)(?:$|:|")', view)
    assert len(used) > 10 and set(used) <= set(first)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"caFile": ""}, "is not trusted"),
        ({"caFile": "~/missing.crt"}, "can't be read"),
        ({"baseUrl": "http://obsidian.invalid:27123"}, "over plain HTTP"),
        ({"baseUrl": "http://127.0.0.1.invalid"}, "over plain HTTP"),
        ({"baseUrl": "127.0.0.1:27124"}, "not a plain web address"),
        ({"apiKey": "two\nlines"}, "is not a key"),
        ({"sessionsPath": "notes/../.."}, "out of the vault"),
    ],
)
def test_the_key_is_not_sent_where_it_could_leak(repo, plugin, connect, changes, complaint):
    connect(**changes)
    make(repo)
    with pytest.raises(CcmuxError, match=complaint):
        sync()
    assert plugin.keys == []


def test_the_certificate_must_cover_the_host(repo, plugin, connect):
    connect(baseUrl=plugin.url.replace("127.0.0.1", "localhost"))
    make(repo)
    with pytest.raises(CcmuxError, match="not localhost"):
        sync()


def test_allow_insecure_tls_warns_for_every_note(repo, plugin, connect):
    connect(caFile="", allowInsecureTLS=True)
    make(repo, "a")
    make(repo, "b")
    _, warnings = sync()
    assert len(warnings) == len(plugin.vault) == 2
    assert "allowInsecureTLS" in warnings[0]


def test_the_key_follows_no_redirect_and_no_proxy(repo, plugin, connect, monkeypatch):
    connect()
    make(repo)
    with serving() as elsewhere:
        monkeypatch.setenv("HTTP_PROXY", plugin.url)
        plugin.redirect = elsewhere.url + "/vault/stolen.md"
        with pytest.raises(CcmuxError, match="redirects"):
            sync()
        assert elsewhere.keys == []
        monkeypatch.setenv("OBSIDIAN_BASE_URL", elsewhere.url)
        monkeypatch.setenv("OBSIDIAN_API_KEY", "wrong")
        with pytest.raises(CcmuxError, match="refused the key"):
            sync()
        assert (elsewhere.keys, len(plugin.keys)) == (["Bearer wrong"], 1)


@pytest.mark.parametrize("fault", ["connection refused", "no answer"])
def test_when_obsidian_is_down_close_succeeds_and_the_next_sync_catches_up(repo, plugin, connect, fault, monkeypatch):
    session = make(repo)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if fault == "no answer":
            dead.listen()
            monkeypatch.setattr(obsidian, "_CLOSE_SECONDS", 0.1)
        connect(baseUrl=f"https://127.0.0.1:{dead.getsockname()[1]}")
        said = shut(session)
    assert fault in said and "ccmux obsidian sync" in said and phase(session) == "closed"
    connect()
    [path] = sync()[0].handoffs
    assert plugin.vault[path] == ending.of(session).handoff
    assert sync()[0].handoffs == []


def test_a_vault_folder_needs_no_plugin(lab, repo):
    lab.configure(obsidian={"enabled": True, "vault": "~/vault"})
    session, vault = make(repo), lab.home / "vault"
    assert "is not a folder" in shut(session)
    assert not vault.exists()
    vault.mkdir()
    amend(session, closed_at=1)
    synced = sync()[0]
    assert (vault / synced.handoffs[0]).read_text() == ending.of(session).handoff
    assert synced.sessions == []
    [path] = sync(everything=True)[0].sessions
    assert f"[[{synced.handoffs[0].removesuffix('.md')}|Handoff]]" in (vault / path).read_text()
