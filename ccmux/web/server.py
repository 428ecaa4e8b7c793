"""The server of the read-only page."""

import asyncio
import contextlib
import hmac
import re
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path

from aiohttp import web

from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.system import log, network
from ccmux.system.loose_json import Json
from ccmux.web import data

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
}
_IDLE_SECONDS = 20  # also how long a client may take over its headers


@contextlib.contextmanager
def listen(port: int) -> Iterator[socket.socket]:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise CcmuxError(
            f"can't listen on port {port}: {error.strerror}", "leave out --port to get a free one"
        ) from None
    with listener:
        yield listener


class Site:
    def __init__(self, listener: socket.socket, snapshot: data.Snapshot) -> None:
        self._listener, self._snapshot = listener, snapshot
        self._token = secrets.token_urlsafe(32)
        self._pages = {path.name: path for path in _STATIC.iterdir()} | {"": _STATIC / "index.html"}
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{self._token}/"

    def serve(self) -> None:
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        server = web.Server(self._answer, access_log=None, keepalive_timeout=_IDLE_SECONDS, lingering_time=0)
        async with await asyncio.get_running_loop().create_server(server, sock=self._listener):
            try:
                await asyncio.Event().wait()
            finally:
                await server.shutdown(0.1)

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        response = await self._respond(request)
        response.headers.update(_HEADERS)
        return response

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        # Any port will do, so that `ssh -L` works. A rebound name is what must not.
        host = request.headers.get("Host", "")
        if not re.fullmatch(r"[\w.:\[\]]+", host) or not network.is_loopback(f"//{host}"):
            return web.Response(status=403)
        token, slash, route = request.path.removeprefix("/").partition("/")
        if not hmac.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return web.Response(status=404)
        if request.method not in ("GET", "HEAD"):
            return web.Response(status=405, headers={"Allow": "GET, HEAD"})
        if not slash:
            return web.Response(status=302, headers={"Location": f"/{token}/"})
        if page := self._pages.get(route):
            return web.Response(body=page.read_bytes(), content_type=_TYPES[page.suffix], charset="utf-8")
        try:
            answer = await asyncio.to_thread(self._look_up, route, request)
        except (CcmuxError, OSError) as error:
            status = 400 if isinstance(error, BadInput) else 404 if isinstance(error, NotFound) else 500
            return web.Response(status=status, text=str(error).encode(errors="replace").decode())
        except Exception as error:  # its message may quote a transcript, and the log masks that
            log.failure(error)
            return web.Response(status=500, text="this is a bug in ccmux\n  ccmux.log has the traceback")
        return web.Response(status=404) if answer is None else web.json_response(answer)

    def _look_up(self, route: str, request: web.BaseRequest) -> Json | None:
        match route:
            case "api/lists":  # the page asks as it loads, so a reload shows the present
                self._snapshot = snapshot = data.Snapshot()
                return snapshot.lists()
            case "api/search":
                return self._snapshot.search(request.query, lambda: request.transport is not None)
            case "api/secret":
                return self._snapshot.secret(request.query)
            case "api/conversation":
                return self._snapshot.conversation(request.query)
        return None
