"""The routes, who may call them, and how an error becomes a reply."""

import asyncio
import dataclasses
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from ccmux.errors import BadInput, CcmuxError, NotFound
from ccmux.server import connections, github, session_api
from ccmux.server.connections import Refused
from ccmux.server.current import Current
from ccmux.server.intake import Intake
from ccmux.server.log import log, safe

WEBHOOK = "/webhook/github"


@dataclasses.dataclass
class Routes:
    current: Current
    intake: Intake
    workers: Executor  # for /session/*, apart from the queue's threads, so that a slow teardown delays no delivery
    in_flight: int = 0

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._answer])
        app.router.add_get("/health", self._health)
        app.router.add_get("/session/list", self._list)
        app.router.add_post("/session/new", self._new)
        app.router.add_post("/session/close", self._close)
        app.router.add_post(WEBHOOK, self._webhook)
        return app

    @web.middleware
    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.in_flight += 1
        try:
            if request.path.startswith("/session/"):
                self._check_token(request)
            return await handler(request)
        except web.HTTPException as error:
            reply = connections.refusal(error.status, error.reason.lower())
            reply.headers.update({name: error.headers[name] for name in ["Allow"] if name in error.headers})
            return reply
        except Refused as error:
            status, reason = error.status, safe(error)
        except BadInput as error:
            status, reason = 400, safe(error)
        except (CcmuxError, OSError) as error:
            status, reason = 503, safe(error)
        except Exception:
            log.exception("this is a bug in ccmux")
            status, reason = 500, "this is a bug in ccmux; the details are in the server's log"
        finally:
            self.in_flight -= 1
        # The route, because the path and the query are the client's own text.
        route = request.match_info.route.resource
        log.warning("%s: %d, %s", route.canonical if route else "an unknown route", status, reason)
        return connections.refusal(status, reason)

    def _check_token(self, request: web.Request) -> None:
        token = self.current.loaded.settings.n8n.auth_token
        if not token:
            raise Refused(503, "n8n.authToken is not set; make one with: ccmux serve --init")
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not github.same_secret(given.strip(), token):
            raise Refused(401, "the token is missing or wrong")

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"ok": True})

    async def _webhook(self, request: web.Request) -> web.Response:
        settings = self.current.loaded.settings
        if not settings.n8n.webhook_secret:
            raise Refused(503, "n8n.webhookSecret is not set; make one with: ccmux serve --init")
        body = await connections.read_body(request)
        expected = github.signature(settings.n8n.webhook_secret, body)
        if not github.same_secret(request.headers.get(github.SIGNATURE_HEADER, ""), expected):
            raise Refused(401, "the signature is missing or wrong")
        issue = None
        try:
            issue = github.read(request.headers.get(github.EVENT_HEADER) or "issues", body, settings.webhook)
            if not issue:
                log.info("GitHub's ping arrived")
                return web.json_response({"ok": True, "pong": True})
            receipt = await self.intake.take(issue)
        except github.Ignored as reason:
            log.info("ignored %s: %s", issue or "a delivery", reason)
            return web.json_response({"ok": False, "reason": safe(reason)})
        repeat = {"dedup": True} if receipt.repeat else {}
        return web.json_response({"ok": True, "sessionName": receipt.name, **repeat})

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"sessions": await self._work(session_api.sessions)})

    async def _new(self, request: web.Request) -> web.Response:
        asked = github.decode(await connections.read_body(request), session_api.New)
        await self._work(session_api.new, self.current.loaded.settings, asked)
        log.info("started %s, for /session/new", asked.name)
        return web.json_response({"ok": True, "name": asked.name}, status=201)

    async def _close(self, request: web.Request) -> web.Response:
        asked = github.decode(await connections.read_body(request), session_api.Close)
        await self._work(session_api.close, self.current.loaded.settings, asked)
        log.info("closed %s, for /session/close", asked.name)
        return web.json_response({"ok": True, "name": asked.name})

    async def _work(self, action: Callable[..., Any], *arguments: object) -> Any:
        try:
            return await asyncio.get_running_loop().run_in_executor(self.workers, action, *arguments)
        except BadInput:
            raise
        except CcmuxError as error:
            raise Refused(404 if isinstance(error, NotFound) else 409, str(error)) from None
