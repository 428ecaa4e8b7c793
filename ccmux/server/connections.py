"""The limits on a client that has not yet proved who it is: time, size and TLS."""

import asyncio
import ssl
import tempfile
from typing import cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ccmux import paths
from ccmux.config_schema import Tls
from ccmux.errors import CcmuxError

HOST = "127.0.0.1"
MAX_BODY = 1024 * 1024
PATIENCE = 5.0  # seconds for a handshake, for the headers, for the next request, and for taking a reply
BODY_PATIENCE = 20.0

_BODY_IN_MEMORY = 64 * 1024  # the rest waits on disk, so that stalled uploads can't fill the memory
_LINGER = 2.0  # closing on a client that is still sending would reset the connection before it read its 413


class Refused(Exception):
    """Ends a request with this status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Connection(web.RequestHandler):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._own_transport = cast(asyncio.Transport, transport)
        self._own_transport.set_write_buffer_limits(high=1, low=0)
        self._unread: asyncio.TimerHandle | None = None
        super().connection_made(transport)

    def pause_writing(self) -> None:
        """aiohttp would wait for ever on a client that asks and never reads."""
        super().pause_writing()
        self._unread = asyncio.get_running_loop().call_later(PATIENCE, self._own_transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._unread:
            self._unread.cancel()

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        """aiohttp's own would put the offending line, which may hold a token, in the reply and in the log."""
        return refusal(400, "the request is not valid HTTP")


def refusal(status: int, reason: str) -> web.Response:
    reply = web.json_response({"ok": False, "error": reason}, status=status)
    reply.force_close()
    return reply


async def listen(server: web.Server, port: int, tls: ssl.SSLContext | None) -> asyncio.Server:
    loop = asyncio.get_running_loop()

    def connection() -> _Connection:
        return _Connection(
            server,
            loop=loop,
            keepalive_timeout=PATIENCE,  # also the deadline for the headers
            lingering_time=_LINGER,
            auto_decompress=False,  # the signature is of the bytes as sent, and so is the limit
            access_log=None,  # type: ignore[arg-type]  # aiohttp documents None, but its annotation lacks it
            max_headers=64,
            max_field_size=4096,
            read_bufsize=_BODY_IN_MEMORY,
        )

    deadline = PATIENCE if tls else None
    try:
        return await loop.create_server(
            connection, HOST, port, backlog=4096, ssl=tls, ssl_handshake_timeout=deadline, ssl_shutdown_timeout=deadline
        )
    except OSError as error:
        cause = str(error.strerror).rpartition(": ")[2]
        raise CcmuxError(f"can't listen on {HOST}:{port}: {cause}", "choose another port with --port") from None


async def read_body(request: web.Request) -> bytes:
    _check_size(request.content_length or 0)
    try:
        if request.content_length and request.content.is_eof():  # most arrive with their headers
            return request.content.read_nowait()
        async with asyncio.timeout(BODY_PATIENCE):
            with tempfile.SpooledTemporaryFile(_BODY_IN_MEMORY, dir=str(paths.ccmux_dir())) as body:
                while body.write(await request.content.readany()):
                    _check_size(body.tell())
                body.seek(0)
                return body.read()
    except TimeoutError:
        raise Refused(408, "the body took too long") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError, ssl.SSLError):
        raise Refused(400, "the body is cut short, or wrongly framed") from None


def _check_size(size: int) -> None:
    if size > MAX_BODY:
        raise Refused(413, "the body is larger than 1 MiB")


def tls_context(options: Tls) -> ssl.SSLContext | None:
    if not options.cert_file and not options.key_file:
        return None
    if not options.cert_file or not options.key_file:
        raise CcmuxError("TLS needs both n8n.tls.certFile and n8n.tls.keyFile", "set the other one, or neither")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(paths.expand(options.cert_file), paths.expand(options.key_file), password="")
    except OSError as error:
        raise CcmuxError(
            f"can't use {options.cert_file} and {options.key_file} for TLS: {error.strerror}",
            "n8n.tls takes a PEM certificate and its key, with no passphrase",
        ) from None
    return context
