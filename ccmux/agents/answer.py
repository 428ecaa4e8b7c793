"""Answering a request from outside its window."""

import json
import os
import re
from collections.abc import Sequence

from ccmux.agents import environment, requests, send, status
from ccmux.agents.requests import Held
from ccmux.agents.rows import Request
from ccmux.claude import request_hook, screen
from ccmux.errors import BadInput, CcmuxError
from ccmux.sessions.lifecycle import State
from ccmux.sessions.record import Session
from ccmux.system import files, locks, processes
from ccmux.system.loose_json import Json, at
from ccmux.system.tmux import Tmux

AS_TEXT = "text:"  # before an answer that would be read as an option's number, or as `deny`

_TAKE_SECONDS = 10
_SETTLE_SECONDS = 3
_NUMBERS = re.compile(r"[0-9]{1,9}([, ]+[0-9]{1,9})*")


def answer(session: Session, words: Sequence[str], request_id: str | None = None) -> Request:
    """The words are those after `ccmux answer NAME`. Returns once the status shows it, so that `wait` can follow."""
    require_the_user()
    with locks.held(session.files.folder / "answering"):
        request = _find(session, request_id)
        output = {"hookEventName": "PermissionRequest", "decision": decision(request, words)}
        reply, taken = session.files.answers / request.path.name, request.path.with_suffix(request_hook.TAKEN)
        # A call that was allowed in the window keeps its hook while one beside it asks. Only the screen tells.
        held = len(requests.held(session.files))
        left = (held > 1 and _dialogs_left(session)) or held
        try:
            files.write(reply, request.content + json.dumps({"hookSpecificOutput": output}).encode())
            if not send.until(lambda: not os.path.lexists(request.path), _TAKE_SECONDS, 0.01):
                raise CcmuxError(f"{session.name} has not taken the answer", _in_window(session))
            is_ignored = left < held and not send.until(lambda: _dialogs_left(session) != left, _SETTLE_SECONDS, 0.05)
            if is_ignored or not os.path.lexists(taken):
                raise _gone(session)
        finally:
            reply.unlink(missing_ok=True)
            taken.unlink(missing_ok=True)
    send.until(lambda: status.read(session).state is not State.WAITING or requests.held(session.files), _SETTLE_SECONDS)
    return request.shown


def require_the_user() -> None:
    """The user's own shell in a session's pane has the marker too. A command can clear its own environment."""
    environments = (os.environ, *processes.ancestors_environments())
    is_marked = any(environment.MARKER in env and "CLAUDECODE" in env for env in environments)
    if is_marked or any(word.endswith("/given/settings.json") for word in processes.ancestors_arguments()):
        raise CcmuxError("an agent can't answer a request, its own or another's", "tell the user what is waiting")


def decision(request: Held, words: Sequence[str]) -> Json:
    """What the hook tells Claude Code."""
    verb, rest = "".join(words[:1]), " ".join(words[1:]).strip()
    shown, given = request.shown, at(request.asked, "tool_input", dict)
    if verb == "deny":
        return {"behavior": "deny", "message": f"The user declined this{f', and said: {rest}' if rest else '.'}"}
    if shown.kind == "question":
        return {"behavior": "allow", "updatedInput": given | {"answers": _answers(given["questions"], words)}}
    if verb == "always" and not shown.always:
        raise BadInput("Claude Code offers no rule for the like of this request", "answer allow, or deny")
    if verb not in shown.options or rest:
        raise BadInput(f"it asks about {shown.summary}", f"answer {', or '.join(shown.options)} [TEXT]")
    allowed: Json = {"behavior": "allow"} | ({"updatedInput": given} if shown.kind == "plan" else {})
    if verb == "always":
        grants = at(request.asked, "permission_suggestions", list)
        grants = [{"type": "setMode", "mode": "acceptEdits"}] if shown.kind == "plan" else grants
        # Claude Code suggests writing some of them to the project's settings.
        allowed["updatedPermissions"] = [one | {"destination": "session"} for one in grants if isinstance(one, dict)]
    return allowed


def _answers(questions: list[Json], words: Sequence[str]) -> dict[str, str]:
    if len(questions) == 1:
        words = [" ".join(words)]
    if len(words) != len(questions):
        raise BadInput(f"it asks {len(questions)} questions", 'give one argument for each, as in: 2 1,3 "my own words"')
    return {at(one, "question", str): _choice(one, word.strip()) for one, word in zip(questions, words, strict=True)}


def _choice(question: Json, word: str) -> str:
    labels = [at(option, "label", str) for option in at(question, "options", list)]
    if word in ("allow", "always") or not word.removeprefix(AS_TEXT).strip():
        raise BadInput("it asks a question", f"answer with an option's number, from 1 to {len(labels)}, or in words")
    if not _NUMBERS.fullmatch(word):
        return word.removeprefix(AS_TEXT)
    numbers = list(dict.fromkeys(map(int, re.findall("[0-9]+", word))))
    if not all(1 <= number <= len(labels) for number in numbers):
        raise BadInput(f"the options go from 1 to {len(labels)}", f"to answer with that number itself: {AS_TEXT}{word}")
    if len(numbers) > 1 and not at(question, "multiSelect", bool):
        raise BadInput("that question takes one option", "give one number, or answer in words")
    return ", ".join(labels[number - 1] for number in numbers)


def _find(session: Session, request_id: str | None) -> Held:
    now = status.read(session)
    waiting = requests.held(session.files) if now.state is State.WAITING else []
    if found := requests.foremost([one for one in waiting if request_id in (None, one.shown.id)], now.window):
        return found
    if now.state is State.WAITING and not waiting:
        raise CcmuxError(f"what {session.name} waits for ({now.detail}) needs its window", _in_window(session))
    if request_id is not None:
        raise _gone(session)
    raise CcmuxError(f"{session.name} is {now.state}, and asks nothing", f"prompt it: ccmux send {session.name} TEXT")


def _dialogs_left(session: Session) -> int | None:
    window = status.read(session).window
    return screen.dialogs_left(Tmux(window.socket).screen(window.pane)) if window else None


def _gone(session: Session) -> CcmuxError:
    return CcmuxError(f"that request of {session.name} is no longer open, so your answer was not given")


def _in_window(session: Session) -> str:
    return f"answer it there: ccmux attach {session.name}"
