"""Whether an issue's run gets a sandbox, goes without, or can't start."""

import os
import threading
import time

from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.isolation import sandbox
from ccmux.sandbox.box import Unavailable
from ccmux.sessions import projects
from ccmux.sessions.projects import Project

ESCAPE = "CCMUX_WEBHOOK_ALLOW_UNSANDBOXED"

_TRUST_SUCCESS = 60  # seconds
_TRUST_FAILURE = 2


def escape_is_open() -> bool:
    return os.environ.get(ESCAPE) == "1"


class SandboxCheck:
    """The check starts a real sandbox, which is too slow for each delivery, so its answer is kept for a while."""

    def __init__(self, settings: Config) -> None:
        self._settings = settings
        self._known: dict[str, tuple[float, CcmuxError | None]] = {}
        self._lock = threading.Lock()

    def fault(self, llm: str) -> CcmuxError | None:
        with self._lock:
            expires, fault = self._known.get(llm, (0, None))
            if expires < time.monotonic():
                try:
                    sandbox.check(self._settings, llm)
                    fault = None
                except CcmuxError as error:
                    fault = error
                lasts = _TRUST_FAILURE if fault and not escape_is_open() else _TRUST_SUCCESS
                self._known[llm] = (time.monotonic() + lasts, fault)
            return fault

    def sandboxed(self, project: Project) -> bool:
        """Raises Unavailable if the project's runs can have no sandbox, and may not go without."""
        fault = self.fault(self._llm(project))
        if fault and not escape_is_open():
            raise Unavailable(fault.problem, fault.fix)
        return not fault

    def has_broken(self, project: Project) -> bool:
        """Check afresh."""
        self._known.pop(self._llm(project), None)
        return bool(self.fault(self._llm(project)))

    def _llm(self, project: Project) -> str:
        return projects.options(self._settings, project.repo).default_llm
