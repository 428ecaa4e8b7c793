"""The config that the server runs on, with all that is derived from it, so that a reload swaps it in one step."""

from ccmux import config
from ccmux.server import connections
from ccmux.server.routing import Router
from ccmux.server.sandbox_check import SandboxCheck


class Loaded:
    def __init__(self) -> None:
        self.settings = config.load()
        self.tls = connections.tls_context(self.settings.n8n.tls)
        self.router = Router(self.settings)
        self.sandbox = SandboxCheck(self.settings)


class Current:
    def __init__(self) -> None:
        self.loaded = Loaded()
        self.stopping = False
