"""The part of the launcher that takes checkpoints, when a hook asks and when a turn ends without one.

It runs outside any sandbox, which can ask for a checkpoint but can't reach those that there are.
"""

import contextlib
import json
import signal
import socket
import threading
import time
from collections.abc import Callable

from ccmux import text
from ccmux.agents.launcher import activity
from ccmux.agents.status import Status
from ccmux.checkpoints import request
from ccmux.checkpoints.store import Checkpoint, Kind, Source, Store
from ccmux.claude import folders
from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import State
from ccmux.system import files, log

_POLL_SECONDS = 0.1
_STATUS_LAG_SECONDS = 2
_AT_REST = (State.IDLE, State.DONE, State.FAILED, State.STOPPED)


class CheckpointServer:
    def __init__(self, where: SessionFiles, source: Source, status: Callable[[], Status]) -> None:
        self._given, self._store, self._source, self._status = where.given, Store(where.checkpoints), source, status
        self._prompts: set[str] = set()  # the ids of those that have begun a turn
        self._began: float | None = None  # while a turn is under way
        self._reported: set[str] = set()  # what the user knows to be too large
        self._details = ""
        self._has_prompt = where.prompt.exists()
        self._listener = socket.socket(socket.AF_UNIX)

    def start(self) -> None:
        with log.suppress(OSError):
            (self._given / request.SOCKET).unlink(missing_ok=True)
            with contextlib.chdir(self._given):  # the whole path may be longer than a socket's can be
                self._listener.bind(request.SOCKET)
            self._listener.listen()
            files.write(self._given / request.TURN, "")
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with log.suppress(Exception):
            if self._has_prompt:  # it comes right after SessionStart, so look while Claude Code loads
                self._look_first()
        while True:
            with log.suppress(Exception):  # whatever went wrong, the next checkpoint may work
                self._listener.settimeout(_POLL_SECONDS if self._began else None)
                try:
                    connection = self._listener.accept()[0]
                except TimeoutError:
                    if self._has_stopped():
                        self._end()
                else:
                    self._answer(connection)

    def _answer(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as asked:
            connection.settimeout(request.PATIENCE_SECONDS)
            event, prompt_id, conversation, label = (
                asked.read(request.MAX_BYTES).decode(errors="replace").split("\0", 3)
            )
            try:
                made = self._hear(event, prompt_id[:100], conversation, label)
                warning = self._warning(made) if made else ""
            except OSError as error:
                log.failure(error)
                warning = f"no checkpoint was taken: {error}"
            reply: dict[str, object] = {"systemMessage": f"ccmux: {warning}"} if warning else {}
            if has_news := event == "UserPromptSubmit" and self._store.note.exists():
                reply["hookSpecificOutput"] = {
                    "hookEventName": event,
                    "additionalContext": self._store.note.read_text(),
                }
            if reply:
                connection.sendall(json.dumps(reply).encode())
        if has_news:
            self._store.note.unlink(missing_ok=True)
        if event == "UserPromptSubmit":
            signal.raise_signal(signal.SIGCHLD)  # wakes the watcher, which seldom looks at an idle agent
        elif event == "SessionStart":
            self._look_first()
        elif event in ("Stop", "StopFailure"):
            from ccmux.checkpoints import thinning

            thinning.tidy(self._store, self._source.max_total)

    def _look_first(self) -> None:
        """The first checkpoint reads every file, so no prompt should have to wait for it."""
        if not self._store.cache.exists():
            self._take(Kind.LOOK)

    def _hear(self, event: str, prompt_id: str, conversation: str, label: str) -> Checkpoint | None:
        made, is_prompt = None, event == "UserPromptSubmit"
        if event == "SessionStart":
            return None
        # A queued prompt comes with the id of the running turn. If it gets a turn of its own, only the new id tells.
        if prompt_id not in self._prompts and (prompt_id or is_prompt):
            self._prompts |= {prompt_id} - {""}
            self._began = time.time()
            conversation = conversation if folders.is_conversation_id(conversation) else self._status().conversation
            made = self._take(Kind.START, prompt_id=prompt_id, conversation=conversation, label=label * is_prompt)
            files.write(self._given / request.TURN, prompt_id)
        elif event == "PreToolUse" and label:
            made = self._take(Kind.CALL, label=label)
        return self._end() if event in ("Stop", "StopFailure") else made

    def _has_stopped(self) -> bool:
        """No hook tells of Esc, a denial or a crash."""
        now, began = self._status(), self._began or 0
        if (now.state, now.detail) == activity.IN_BACKGROUND:
            return time.time() - began > _STATUS_LAG_SECONDS
        return now.state in _AT_REST and now.since > began

    def _end(self) -> Checkpoint:
        self._began = None
        return self._take(Kind.END)

    def _take(self, kind: Kind, **fields: str) -> Checkpoint:
        from ccmux.checkpoints import capture  # late, so that it fits in the memory that loading libtmux leaves free

        return capture.take(self._store, self._source, kind, branches=(), **fields)

    def _warning(self, made: Checkpoint) -> str:
        if not made.tree:
            return f"no checkpoint was taken: {made.problem}"
        if made.details == self._details:
            return ""
        self._details, too_large = made.details, self._store.details(made).too_large
        new, self._reported = [path for path in too_large if path not in self._reported], set(too_large)
        return f"too large or unreadable, and so in no checkpoint: {text.one_line(text.some(new))}" if new else ""
