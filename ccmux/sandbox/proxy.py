"""The sandbox's one way out: the Messages routes, with the credential added, and the allowed domains."""

import contextlib
import functools
import http.client
import itertools
import json
import os
import socket
import ssl
import threading
import urllib.request
from collections.abc import Generator
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from ccmux.sandbox import domains, messages, relay, usage
from ccmux.sandbox.box import Box
from ccmux.sandbox.credentials import PLACEHOLDER, Upstream
from ccmux.system import network

_MAX_CONNECTIONS = 256
_SILENCE_SECONDS = 3600  # Claude Code has its own, shorter, limit
_MAX_ERROR_BYTES = 1 << 20
_REQUEST_HEADERS = ("accept", "content-type", "user-agent", "x-app", "anthropic-", "x-stainless-", "x-claude-")
_RESPONSE_HEADERS = ("content-type", "request-id", "retry-after", "x-should-retry", "anthropic-ratelimit-")
_OF_ONE_HOP = ("host", "connection", "keep-alive", "upgrade", "proxy-")


class Proxy:
    def __init__(self, box: Box, upstream: Upstream | None) -> None:
        self.box = box
        self.upstream = upstream
        self._room = threading.Semaphore(_MAX_CONNECTIONS)

    def serve(self, listener: socket.socket) -> None:
        """Answer until the listener is shut down."""
        with contextlib.suppress(OSError):
            while self._room.acquire():
                threading.Thread(target=self._answer, args=(listener.accept()[0],), daemon=True).start()

    def _answer(self, connection: socket.socket) -> None:
        try:
            # Either side may hang up or talk nonsense at any point, and the terminal is the agent's screen.
            with connection, contextlib.suppress(OSError, ValueError, http.client.HTTPException):
                _Handler(connection, ("", 0), self)  # type: ignore[arg-type]
        finally:
            self._room.release()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    rbufsize = 1  # what follows the headers of a tunnel must stay in the socket
    server: Proxy  # type: ignore[assignment]

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        self.close_connection = True
        target = urlsplit(f"//{self.path}")
        if remote := self._reach(target.hostname or "", target.port or 443):
            with remote:
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                relay.join(self.connection, remote)

    def do_POST(self) -> None:
        self.close_connection = True
        if self.path.startswith("http://"):
            self._forward_plain_http()
        elif self.command == "POST" and messages.is_route(self.path) and self.server.upstream:
            self._ask_the_model(self.server.upstream)
        else:
            self._refuse(403, "only the agent's requests to the Messages API pass")

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def _reach(self, host: str, port: int) -> socket.socket | None:
        try:
            remote = domains.connect(self.server.box.allow_domains, host, port)
        except domains.Refused as refusal:
            self._refuse(403, str(refusal))
        except OSError as error:
            self._refuse(502, f"{host} can't be reached: {error}")
        else:
            remote.settimeout(None)
            return remote
        return None

    def _forward_plain_http(self) -> None:
        target = urlsplit(self.path)
        if remote := self._reach(target.hostname or "", target.port or 80):
            path = target._replace(scheme="", netloc="").geturl() or "/"
            head = [f"{self.command} {path} HTTP/1.1", f"Host: {target.netloc.rpartition('@')[2]}", "Connection: close"]
            head += [f"{name}: {value}" for name, value in self.headers.items() if not _among(name, _OF_ONE_HOP)]
            with remote:
                remote.sendall("\r\n".join([*head, "", ""]).encode("latin-1"))
                relay.join(self.connection, remote)

    def _ask_the_model(self, upstream: Upstream) -> None:
        length = self.headers.get("content-length", "")
        if not length.isdecimal():
            return self._refuse(411, "the request must state its length")
        if int(length) > messages.MAX_BYTES:
            return self._refuse(413, "the request is larger than 32 MB")
        body = self.rfile.read(int(length))
        try:
            if not self.server.box.allow_server_tools:
                messages.check(body)
        except messages.Refused as refusal:
            return self._refuse(400, str(refusal))  # Claude Code takes a 403 for a bad login
        headers = {
            name.lower(): value
            for name, value in self.headers.items()
            if _among(name, _REQUEST_HEADERS) and value.isprintable()
        }
        headers |= {"content-type": "application/json", **upstream.headers}
        request = urllib.request.Request(upstream.url + self.path, body, headers)
        try:
            response = _opener(upstream.url).open(request, timeout=_SILENCE_SECONDS)
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", type(error).__name__)
            return self._refuse(502, f"{urlsplit(upstream.url).netloc} can't be reached: {cause}")
        with response:
            return self._pass_back(response, upstream)

    def _pass_back(self, response: http.client.HTTPResponse, upstream: Upstream) -> None:
        with contextlib.closing(self._parts(response, upstream)) as parts:
            first = next(parts, b"")  # so that the reply is counted even if the agent has hung up
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if _among(name, _RESPONSE_HEADERS):
                    self.send_header(name, value)
            self.send_header("transfer-encoding", "chunked")
            self.send_header("connection", "close")
            self.end_headers()
            for data in filter(None, itertools.chain([first], parts)):
                self._send_chunk(data)
        self._send_chunk(b"")

    def _parts(self, response: http.client.HTTPResponse, upstream: Upstream) -> Generator[bytes, None, None]:
        log = usage.log(self.server.box.files)
        if response.status >= 300:
            body = response.read(_MAX_ERROR_BYTES)
            # Some gateways quote the key that they refuse. A short one is a dummy, and may be a word.
            for secret in (secret for secret in upstream.secrets.values() if len(secret) >= 8):
                body = body.replace(secret.encode(), PLACEHOLDER.encode())
            yield body
        elif "event-stream" in response.headers.get("content-type", ""):
            yield from usage.of_stream(response, log)
        else:
            yield usage.of_message(response.read(), log)

    def _send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _refuse(self, status: int, why: str) -> None:
        kind = {403: "permission_error", 502: "api_error"}.get(status, "invalid_request_error")
        body = json.dumps({"type": "error", "error": {"type": kind, "message": f"ccmux sandbox: {why}"}}).encode()
        self.send_response_only(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(body)


def _among(header: str, beginnings: tuple[str, ...]) -> bool:
    return header.lower().startswith(beginnings)


@functools.cache
def _opener(url: str) -> urllib.request.OpenerDirector:
    """It has no handler for redirects, which would take the credential to another host."""
    opener = urllib.request.OpenerDirector()
    if not network.is_loopback(url):
        opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    if url.startswith("https:"):
        context = ssl.create_default_context()
        if extra := os.environ.get("NODE_EXTRA_CA_CERTS"):  # where Claude Code's users name their company's authority
            context.load_verify_locations(extra)
        opener.add_handler(urllib.request.HTTPSHandler(context=context))
    return opener
