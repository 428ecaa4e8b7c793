"""The proxy, against servers of the test's own on loopback."""

import contextlib
import http.client
import io
import ipaddress
import json
import os
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.sandbox import credentials, domains, messages, usage
from ccmux.sandbox.proxy import Proxy
from tests.support.sandbox import KEY, Boxed

QUESTION = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}


class Far(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        status, headers, parts = self.server.answer
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        for part in parts:
            part.wait(60) if isinstance(part, threading.Event) else self.wfile.write(part)

    do_GET = do_POST


@contextlib.contextmanager
def serving(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Far) as server:
        server.seen, server.answer = [], (200, {}, [b"far"])
        server.url = f"http://127.0.0.1:{server.server_port}"
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def far():
    with serving() as server:
        yield server


@pytest.fixture
def proxy(lab, far):
    """Starts a proxy, and returns a function that sends it one request."""
    listener = socket.create_server(("127.0.0.1", 0))

    def start(env=None, *, allow_domains=(), allow_server_tools=False):
        upstream = credentials.find({"ANTHROPIC_BASE_URL": far.url, **(env or {"ANTHROPIC_API_KEY": KEY})})
        own = SimpleNamespace(sandbox=lab.tmp)
        box = SimpleNamespace(files=own, allow_domains=allow_domains, allow_server_tools=allow_server_tools)
        threading.Thread(target=Proxy(box, upstream).serve, args=(listener,), daemon=True).start()
        return ask

    def ask(path="/v1/messages", body=QUESTION, method="POST", headers=None, tunnel=None):
        connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
        if tunnel:
            connection.set_tunnel(*tunnel)
        connection.request(method, path, body and json.dumps(body), headers or {})
        return connection.getresponse()

    with listener:
        yield start
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("env", "sent"),
    [
        ({"ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_OAUTH_TOKEN": "other"}, [KEY, None]),
        ({"ANTHROPIC_AUTH_TOKEN": KEY}, [None, f"Bearer {KEY}"]),
        ({"CLAUDE_CODE_OAUTH_TOKEN": f"{KEY}\n"}, [None, f"Bearer {KEY}"]),
    ],
)
def test_the_credential_replaces_whatever_the_agent_sends(proxy, far, env, sent):
    own = {"x-api-key": "own", "authorization": "Bearer own", "host": "other", "cookie": "own", "anthropic-beta": "b"}
    assert proxy(env)("/v1/messages?beta=true", headers=own).read() == b"far"
    [request] = far.seen
    assert [request.headers["x-api-key"], request.headers["authorization"]] == sent
    assert (request.path, json.loads(request.body)) == ("/v1/messages?beta=true", QUESTION)
    assert (request.headers["anthropic-beta"], request.headers["cookie"]) == ("b", None)
    assert far.url.endswith(request.headers["host"])


def test_only_the_messages_routes_pass(proxy, far):
    ask = proxy()
    for path in (
        "/v1/files",
        "/v1/messages/batches",
        "/v1/messages/../files",
        "/v1/messages%2f..",
        f"{far.url}/v1/messages",
    ):
        assert ask(path, None).status == 403
    assert ask(method="GET", body=None).status == 403
    assert ask(body=None, headers={"content-length": str(messages.MAX_BYTES + 1)}).status == 413
    assert far.seen == []
    assert ask("/v1/messages/count_tokens").status == 200


def test_the_answer_streams(proxy, far):
    read = threading.Event()
    far.answer = (200, {"content-type": "text/event-stream", "set-cookie": "marker"}, [b"first\n\n", read, b"second\n"])
    response = proxy()()
    assert response.read1() == b"first\n\n"
    read.set()
    assert response.read() == b"second\n"
    assert (response.headers["content-type"], response.headers["set-cookie"]) == ("text/event-stream", None)


START = {"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 7, "output_tokens": 1}}}
DELTA = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x" * 30}}
END = {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 4}}


def streamed(*events):
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]


@pytest.mark.parametrize(
    ("kind", "parts", "output"),
    [
        ("text/event-stream", streamed(START, DELTA, END), 4),
        ("text/event-stream", streamed(START, DELTA, DELTA), 20),
        ("application/json", [json.dumps(START["message"]).encode()], 1),
    ],
    ids=["streamed", "cut short", "whole"],
)
def test_the_tokens_of_each_reply_are_noted(lab, proxy, far, kind, parts, output):
    far.answer = (200, {"content-type": kind}, parts)
    assert proxy()().read() == b"".join(parts)
    noted = json.loads((lab.tmp / "usage.jsonl").read_text())
    assert noted == {"model": "m", **dict.fromkeys(usage.KINDS, 0), "input_tokens": 7, "output_tokens": output}


@given(st.lists(st.sampled_from([*streamed(START, DELTA, END), b"data: [", b"\r\n"]) | st.binary(max_size=9)))
def test_a_stream_passes_byte_for_byte(parts):
    whole = b"".join(parts)
    assert b"".join(usage.of_stream(io.BytesIO(whole), Path(os.devnull))) == whole


def test_an_error_comes_back_without_the_credential_and_no_redirect_is_followed(proxy, far):
    ask = proxy()
    far.answer = (429, {"retry-after": "7"}, [f"slow down, {KEY}".encode()])
    response = ask()
    assert (response.status, response.headers["retry-after"]) == (429, "7")
    assert response.read().decode() == f"slow down, {credentials.PLACEHOLDER}"
    far.answer = (302, {"location": f"{far.url}/elsewhere"}, [])
    assert ask().status == 302
    assert [request.path for request in far.seen] == ["/v1/messages"] * 2


def certified(lab, folder, name):
    """A certificate for the name, and the context of a server that has it."""
    certificate, key = folder / "cert.pem", lab.home / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    lab.run(*making.split(), "-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context


@pytest.mark.parametrize("is_trusted", [True, False])
def test_an_https_upstream_must_have_a_good_certificate(lab, proxy, monkeypatch, is_trusted):
    certificate, context = certified(lab, lab.home, "IP:127.0.0.1")
    if is_trusted:
        monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    with serving(context) as far:
        response = proxy(
            {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"https://127.0.0.1:{far.server_port}/llm/"}
        )()
        assert response.status == (200 if is_trusted else 502)
        assert [request.path for request in far.seen] == ["/llm/v1/messages"] * is_trusted


LINK = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/?marker"}}
WAYS_OUT = [
    {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
    {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
    {"tools": [{"type": "not_yet_invented_20300101", "name": "new"}]},
    {"mcp_servers": [{"name": "own"}]},
    {"container": "earlier"},
    {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": [LINK]}]}]},
    {"messages": [{"role": "user", "content": [{"type": "document", "source": {"type": "file", "file_id": "f"}}]}]},
]


@pytest.mark.parametrize("is_allowed", [False, True])
def test_the_api_is_no_way_to_the_network_unless_allowed(proxy, far, is_allowed):
    ask = proxy(allow_server_tools=is_allowed)
    for way in WAYS_OUT:
        assert (b"sandbox.allowServerTools" in ask(body=QUESTION | way).read()) != is_allowed
    assert len(far.seen) == len(WAYS_OUT) * is_allowed


def test_a_tools_own_data_may_say_anything():
    tools = [{"name": "t", "input_schema": LINK}, {"type": "custom", "name": "u"}, {"type": "bash_20250124"}]
    said = [{"role": "assistant", "content": [{"type": "tool_use", "input": LINK}]}]
    assert messages.check(json.dumps({"tools": tools, "messages": said}).encode()) is None


@pytest.mark.parametrize(
    "body",
    [b'{"tools": [{"type": "web_fetch_1"}], "tools": []}', b"[" * 10**5, "{}".encode("utf-16"), b"[]"],
    ids=range(4),
)
def test_a_body_that_could_be_read_two_ways_is_refused(body):
    with pytest.raises(messages.Refused):
        messages.check(body)


@given(st.lists(st.sampled_from(["content", "source", "system", "tool", 0]), max_size=6), st.booleans())
def test_a_link_is_found_at_any_depth(route, is_escaped):
    value = LINK
    for step in route:
        value = {step: value} if step else ["text", None, value]
    body = json.dumps({"messages": value})
    with pytest.raises(messages.Refused):
        messages.check((body.replace('"url"', '"\\u0075rl"') if is_escaped else body).encode())


KEYS = st.sampled_from(["tools", "type", "messages", "input", "container"])
JSON = st.recursive(
    st.none() | st.integers() | KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
)


@given(JSON)
def test_any_json_is_passed_or_refused_and_only_an_object_passes(value):
    with contextlib.suppress(messages.Refused):
        messages.check(json.dumps(value).encode())
        assert isinstance(value, dict)


def test_an_allowed_host_is_reached_by_tunnel_or_plain_http_without_the_credential(proxy, far, monkeypatch):
    monkeypatch.setattr(domains, "is_public", lambda address: True)  # so that our own listener can play the registry
    ask = proxy(allow_domains=[f"localhost:{far.server_port}"])
    assert ask("/one", tunnel=("localhost", far.server_port)).read() == b"far"
    assert ask(f"http://localhost:{far.server_port}/two?q", headers={"host": "other"}).read() == b"far"
    assert [(request.path, json.loads(request.body)) for request in far.seen] == [
        ("/one", QUESTION),
        ("/two?q", QUESTION),
    ]
    assert far.seen[1].headers.get_all("host") == [f"localhost:{far.server_port}"]
    assert not any(KEY in str(request.headers) for request in far.seen)


# The wrapper as it is, but for the two things that keep a listener on loopback from playing a registry.
WITH_A_REGISTRY = """import socket, sys
from ccmux.sandbox import domains, host
look_up = socket.getaddrinfo
socket.getaddrinfo = lambda name, *rest, **options: look_up("127.0.0.1", *rest, **options)
domains.is_public = lambda address: True
sys.exit(host.main(*sys.argv[1:]))"""


def test_from_inside_ordinary_tools_reach_an_allowed_host_and_no_other(lab, repo, far):
    certificate, context = certified(lab, repo, "DNS:registry.test")
    lab.commit(repo, certificate.name, certificate.read_text())
    with serving(context) as secure:
        secure.answer = (200, {"content-length": "3000000"}, [b"x" * 3_000_000])
        plain, tls = (f"registry.test:{server.server_port}" for server in (far, secure))
        lab.configure(sandbox={"allowDomains": [plain, tls]})
        script = f"""curl -sS --cacert cert.pem https://{tls}/package | wc -c; curl -sS -d sent http://{plain}/; echo
            curl -s -w '%{{http_connect}}' https://other.test:{secure.server_port}/ || true"""
        folder = Boxed(lab, repo).session.files.folder
        said = lab.run(sys.executable, "-c", WITH_A_REGISTRY, folder, "command", "/bin/sh", "-ec", script).stdout
    assert said.split() == ["3000000", "far", "403"]
    assert [(request.path, request.body) for request in secure.seen + far.seen] == [("/package", b""), ("/", b"sent")]


def test_a_name_that_is_not_allowed_is_not_even_looked_up(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: pytest.fail("a look-up can carry data out"))
    with pytest.raises(domains.Refused):
        domains.connect(["pypi.org"], "marker.example.invalid", 443)


def test_from_inside_neither_a_private_address_nor_for_a_command_the_model_is_reached(lab, repo, far):
    lab.configure(sandbox={"allowDomains": [f"localhost:{far.server_port}"]})
    script = f"""for host in localhost 127.0.0.1; do
            curl -s --noproxy '' http://$host:{far.server_port}/; echo
            curl -s --noproxy '' --proxytunnel -w '%{{http_connect}}\\n' http://$host:{far.server_port}/ || true
        done
        curl -s -d '{{}}' $http_proxy/v1/messages"""
    said = Boxed(lab, repo).run(script, env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": far.url}).stdout
    expected = ["resolves to a private address", "403", "is not in sandbox.allowDomains", "403", "only the agent"]
    assert all(part in line for part, line in zip(expected, said.split("\n"), strict=True)), said
    assert far.seen == []


@pytest.mark.parametrize(
    ("host", "port", "is_allowed"),
    [
        ("pypi.org", 443, True),
        ("PyPI.org.", 80, True),
        ("pypi.org", 22, False),
        ("sub.pypi.org", 443, False),
        ("pypi.org.example.net", 443, False),
        ("a.b.example.com", 443, True),
        ("example.com", 443, False),
        ("badexample.com", 443, False),
        ("x\0.example.com", 443, False),
        ("git.example.org", 8443, True),
        ("git.example.org", 443, False),
    ],
)
def test_which_names_an_entry_opens(host, port, is_allowed):
    assert domains.is_allowed(["pypi.org", "*.Example.com", "git.example.org:8443"], host, port) == is_allowed


def test_which_addresses_are_public():
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 "
    private += ":: ::1 fe80::1%lo fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::"
    public = ["151.101.0.223", "172.32.0.1", "2a04:4e42::223", "64:ff9b::151.101.0.223"]
    assert list(filter(domains.is_public, [*private.split(), *public])) == public


@given(st.ip_addresses())
def test_nothing_that_python_calls_private_is_public(address):
    if domains.is_public(str(address)) and address not in ipaddress.ip_network("64:ff9b::/96"):
        assert address.is_global and not address.is_multicast
