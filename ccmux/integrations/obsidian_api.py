"""Obsidian's Local REST API. Apart from obsidian.py because aiohttp takes longer to import than a close takes."""

import asyncio
import os
import ssl
from collections.abc import Callable, Iterator
from urllib.parse import quote

import aiohttp
from yarl import URL

from ccmux import paths, text
from ccmux.config_schema import Obsidian
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.system import network


def put_all(
    options: Obsidian,
    notes: list[tuple[str, str]],
    seconds: float,
    reporter: Reporter,
    kept: Callable[[str], str] | None,
) -> Iterator[str]:
    """Yields each path once its note is written. Each request may take `seconds`."""
    base, key, tls = _base_url(options), _key(options), _tls(options)
    with asyncio.Runner() as runner:
        for path, content in notes:
            if options.allow_insecure_tls and base.scheme == "https":
                reporter.progress(
                    f"warning: obsidian.allowInsecureTLS is on, so the key goes to {base.origin()} unverified"
                )
            url = URL(f"{str(base).rstrip('/')}/vault/{quote(path)}", encoded=True)
            users = kept(runner.run(_request(url, key, tls, None, seconds))) if kept else ""
            runner.run(_request(url, key, tls, content + users, seconds))
            yield path


def _base_url(options: Obsidian) -> URL:
    try:
        url = URL(os.environ.get("OBSIDIAN_BASE_URL") or options.base_url)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password or url.query or url.fragment:
        raise CcmuxError("obsidian.baseUrl is not a plain web address", "the plugin's is https://127.0.0.1:27124")
    if url.scheme == "http" and not network.is_loopback(str(url)):
        raise CcmuxError(f"the key would go to {url.host} over plain HTTP", "use https in obsidian.baseUrl")
    return url


def _key(options: Obsidian) -> str:
    key = (os.environ.get("OBSIDIAN_API_KEY") or options.api_key).strip().removeprefix("Bearer ")
    if not key or not key.isascii() or not key.isprintable():
        raise CcmuxError(
            "obsidian.apiKey is empty, or is not a key",
            "copy it from the plugin's settings: ccmux config set obsidian.apiKey -",
        )
    return key


def _tls(options: Obsidian) -> ssl.SSLContext | bool:
    if options.allow_insecure_tls or not options.ca_file:
        return not options.allow_insecure_tls
    try:
        context = ssl.create_default_context(cadata=paths.expand(options.ca_file).read_text("utf-8-sig"))
    except (OSError, ValueError, TypeError):
        raise CcmuxError(
            f"obsidian.caFile ({options.ca_file}) can't be read as a PEM certificate",
            "save the plugin's certificate there",
        ) from None
    # From Python 3.13 on, the default asks for extensions that a self-signed certificate seldom has.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


async def _request(url: URL, key: str, tls: ssl.SSLContext | bool, content: str | None, seconds: float) -> str:
    """Write the note or, with no content, read it. One that is not there is empty."""
    method, data = ("GET", None) if content is None else ("PUT", content.encode())
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "text/markdown"}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=seconds, ceil_threshold=60)) as client,
            client.request(method, url, data=data, headers=headers, ssl=tls, allow_redirects=False) as response,
        ):
            code, body = response.status, await response.text("utf-8", "replace")
    except aiohttp.ClientConnectorCertificateError as error:
        reason = getattr(error.certificate_error, "verify_message", "")
        raise CcmuxError(
            f"the certificate of {url.origin()} is not trusted: {reason}",
            "save the plugin's certificate and name it in obsidian.caFile; it covers 127.0.0.1, but not localhost",
        ) from None
    except (aiohttp.ClientError, TimeoutError) as error:
        reason = "no answer" if isinstance(error, TimeoutError) else text.one_line(_cause(error), 100)
        raise CcmuxError(
            f"can't reach Obsidian at {url.origin()}: {reason}", "start it, with the Local REST API plugin on"
        ) from None
    if code in (401, 403):
        raise CcmuxError("Obsidian refused the key", "copy it from the plugin's settings into obsidian.apiKey")
    if 300 <= code < 400:
        raise CcmuxError(f"{url.origin()} redirects, and the key never follows", "correct obsidian.baseUrl")
    if (method, code) == ("GET", 404):
        return ""
    if code >= 400:
        raise CcmuxError(f"Obsidian answered {code} for {url.path}", "check obsidian.baseUrl and the notes' folders")
    return body


def _cause(error: aiohttp.ClientError) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return "it does not speak TLS"
    if isinstance(error, aiohttp.ClientConnectorError) and (error.errno or 0) > 0:
        return os.strerror(error.errno or 0).lower()
    return type(error).__name__  # the message of some holds the request's headers
