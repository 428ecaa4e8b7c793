"""The server's life: start, reload on SIGHUP, and drain on SIGTERM."""

import asyncio
import contextlib
import gc
import resource
import signal
import ssl
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from ccmux import paths
from ccmux.errors import CcmuxError, Taken
from ccmux.server import connections, events, reboot, sandbox_check
from ccmux.server.current import Current, Loaded
from ccmux.server.dispatcher import Dispatcher
from ccmux.server.intake import Intake
from ccmux.server.log import log
from ccmux.server.routes import Routes
from ccmux.sessions import projects
from ccmux.system import locks

_POLL_SECONDS = 0.5
_DRAIN_SECONDS = 5
_COLLECT_AFTER = 50_000  # new objects; at Python's 700, a burst's connections are searched for cycles over and over
_OPEN_FILES = 8192  # the usual 256 or 1,024 would let idle connections keep the queue from opening its database


def address(port: int, *, tls: bool) -> str:
    return f"http{'s' * tls}://{connections.HOST}:{port}"


def serve(port: int | None, listening: Callable[[str], None]) -> None:
    """Returns after SIGTERM or Ctrl-C."""
    current = Current()
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locks.held(reboot.lock_file(), wait=False))
        except BlockingIOError:
            raise Taken(
                f"another ccmux serve is using {paths.tilde(paths.ccmux_dir())}",
                "stop it first; one serves all projects",
            ) from None
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))
        asyncio.run(_Daemon(current).run(port, listening))


class _Daemon:
    def __init__(self, current: Current) -> None:
        self._current = current
        self._tls = current.loaded.tls
        self._stop, self._wake = asyncio.Event(), asyncio.Event()

    async def run(self, port: int | None, listening: Callable[[str], None]) -> None:
        loop, current = asyncio.get_running_loop(), self._current
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._ask_to_stop)
        if self._tls:
            self._tls.sni_callback = self._use_newest_certificate
        with ThreadPoolExecutor(4) as workers:
            intake = Intake(current, self._wake.set)
            routes = Routes(current, intake, workers)
            runner = web.AppRunner(routes.application(), shutdown_timeout=0.5)
            await runner.setup()
            assert runner.server
            port = current.loaded.settings.n8n.serve_port if port is None else port
            listener = await connections.listen(runner.server, port, self._tls)
            await asyncio.to_thread(_warn_of_gaps, current.loaded)
            gc.freeze()
            gc.set_threshold(_COLLECT_AFTER)
            listening(address(listener.sockets[0].getsockname()[1], tls=bool(self._tls)))
            dispatcher = Dispatcher(current)

            async def dispatch() -> bool:
                await intake.lull()
                return not current.stopping and await asyncio.to_thread(dispatcher.step)

            announce = events.Announcer(current).step
            jobs = asyncio.gather(self._repeat(dispatch, self._wake), self._repeat(announce, self._stop))
            await self._stop.wait()
            listener.close()
            deadline = time.monotonic() + _DRAIN_SECONDS
            while routes.in_flight and time.monotonic() < deadline:
                await asyncio.sleep(0.02)
            await runner.cleanup()
            await jobs
        log.info("stopped; runs go on, and the queue waits for the next start")

    async def _repeat(self, step: Callable[[], Awaitable[bool | None]], wake: asyncio.Event) -> None:
        """Take steps until the server stops, with a pause after each that returns nothing true."""
        last_error = ""
        while not self._current.stopping:
            wake.clear()
            try:
                moved, last_error = await step(), ""
            except Exception as error:  # a full disk, say: the next step may do better
                if str(error) != last_error:
                    log.error("%s", error, exc_info=not isinstance(error, CcmuxError | OSError))
                moved, last_error = False, str(error)
            if not moved:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(wake.wait(), _POLL_SECONDS)

    def _ask_to_stop(self) -> None:
        self._current.stopping = True
        self._stop.set()
        self._wake.set()

    def _reload(self) -> None:
        old = self._current.loaded
        try:
            new = Loaded()
        except (CcmuxError, OSError) as error:
            log.error("keeping the old config: %s", error)
            return
        self._current.loaded = new
        log.info("reloaded the config")
        if new.settings.n8n.serve_port != old.settings.n8n.serve_port or bool(new.tls) != bool(self._tls):
            log.warning("a new port, or switching TLS on or off, takes a restart")
        asyncio.get_running_loop().run_in_executor(None, _warn_of_gaps, new)

    def _use_newest_certificate(self, connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> None:
        connection.context = self._current.loaded.tls or connection.context


def _warn_of_gaps(loaded: Loaded) -> None:
    settings = loaded.settings
    if sandbox_check.escape_is_open():
        log.warning(
            "%s=1: where the sandbox can't start, runs go UNSANDBOXED. The text of an issue can then read your files "
            "and run any command as you. Never set it on a server that the internet can reach.",
            sandbox_check.ESCAPE,
        )
    if not settings.n8n.auth_token:
        log.warning("/session/* answers 503 until n8n.authToken is set: ccmux serve --init")
    if settings.n8n.enabled and not events.wanted(settings.n8n):
        log.warning("n8n.enabled sends no event until n8n.webhookUrl and n8n.webhookSecret are set")
    if not settings.n8n.webhook_secret:
        log.warning("/webhook/github answers 503 until n8n.webhookSecret is set: ccmux serve --init")
        return
    if not settings.projects:
        log.warning("every issue is ignored until a project is registered: run ccmux init in it")
    for key in settings.projects:  # this also loads GitPython, which the first delivery would wait for
        try:
            projects.find(settings, key)
        except CcmuxError as error:
            log.warning("the issues of %s get a 503: %s", key, error)
    for llm in {project.default_llm for project in settings.projects.values()}:
        if fault := loaded.sandbox.fault(llm):
            log.warning("%s: %s", "no sandbox" if sandbox_check.escape_is_open() else "issues get a 503", fault)
