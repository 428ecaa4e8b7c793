"""Having Claude draw rules from a session's conversation. It gets no tools, and nothing from the worktree."""

import collections
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from ccmux.agents import conversations
from ccmux.claude import backends, headless, program
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound
from ccmux.history import reading
from ccmux.history.transcripts import File
from ccmux.runs import briefing, narration, rules
from ccmux.sessions import projects
from ccmux.sessions.record import Session
from ccmux.system import files, log
from ccmux.system.loose_json import Json, at, parse_object

# In characters. Together they fit the context of a local model.
_OPENING, _CLOSING, _KNOWN = 15_000, 85_000, 20_000
_PATIENCE = 600
_ROLE = "You review the work of a coding agent, and write the rules that would have made it go better."
_QUESTION = (
    f"From the conversation above, write up to {rules.MAX_RULES} rules for the project's CLAUDE.md. Take them from "
    "mistakes, corrections, refused actions and facts that took effort to find. Keep only what will hold for other "
    "tasks in this project, and leave out what CLAUDE.md says already. Answer with a Markdown list and nothing else: "
    "one short imperative sentence an item. If there is nothing worth keeping, answer NONE."
)


def default_llm(settings: Config, session: Session) -> str:
    """A conversation that was held with the local model stays with it."""
    return session.llm if session.llm != "claude" else projects.options(settings, session.repo).default_llm


def reflect(settings: Config, session: Session, llm: str) -> list[str]:
    transcripts = conversations.files(session)
    said = excerpt(f"{turn.role.title()}: {turn.text}\n\n" for file in transcripts for turn in reading.turns(file))
    if not said:
        raise NotFound(f"{session.name} has no conversation to reflect on", "see those there are: ccmux history list")
    texts = [f"This is the conversation. {briefing.quote(said.strip())}", _QUESTION]
    with log.suppress(CcmuxError, OSError):  # it only saves repeats
        if known := narration.safe(rules.read(rules.file_of(session)), _KNOWN):
            texts.insert(0, f"This is the project's CLAUDE.md. {briefing.quote(known)}")
    answer = _ask(settings, llm, headless.message(texts, literal=True), transcripts[-1])
    found = rules.parse(answer)
    if not found and not answer.strip(" \n*`").upper().startswith("NONE"):
        raise CcmuxError(f"the answer holds no list of rules: {narration.brief(answer)}", "try again")
    return found


def excerpt(turns: Iterable[str], opening: int = _OPENING, closing: int = _CLOSING) -> str:
    """The start, which has the task, and the end, which has how it went."""
    head, size, dropped = "", 0, False
    tail: collections.deque[str] = collections.deque()
    for turn in turns:
        room = opening - len(head)
        head += turn[:room]
        if rest := turn[room:]:
            tail.append(rest)
            size += len(rest)
        while tail and size - len(tail[0]) >= closing:
            size, dropped = size - len(tail.popleft()), True
    gap = "\n\n[part of the conversation is left out]\n\n" if dropped or size > closing else ""
    return head + gap + "".join(tail)[-closing:]


def _ask(settings: Config, llm: str, prompt: bytes, transcript: File) -> str:
    env = backends.environment(settings, llm, program.environment(os.environ))
    with tempfile.TemporaryDirectory(prefix="ccmux-reflect-") as empty:
        files.write(overrides := Path(empty, "settings.json"), json.dumps(backends.overrides(settings, llm)))
        command = [
            *(program.find(), *headless.STREAMING, *headless.TEXT_ONLY, *backends.arguments(settings, llm)),
            *("--settings", str(overrides), "--system-prompt", _ROLE),
        ]
        try:
            done = subprocess.run(
                command, cwd=empty, env=env | {"PWD": empty}, input=prompt, capture_output=True, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired:
            raise CcmuxError(f"there was no answer within {_PATIENCE // 60} minutes", "try again") from None
    last = {str(event.get("type")): event for event in map(parse_object, done.stdout.split(b"\n"))}
    with log.suppress(OSError):
        _record_usage(transcript, at(last, "assistant.message.model", str), at(last, "result.usage", dict))
    result = headless.result(last["result"]) if "result" in last else None
    if not result or result.ending != "completed":
        said = result.text if result else done.stderr.decode(errors="replace") or f"exit status {done.returncode}"
        raise CcmuxError(f"Claude Code gave no rules: {narration.brief(said, 400)}", "check it with: ccmux doctor")
    return result.text


def _record_usage(transcript: File, model: str, usage: Json) -> None:
    """`cost` reads transcripts, and this start leaves none. So its tokens go down as a subagent's, with no text."""
    if not usage.get("output_tokens"):
        return
    name = f"agent-reflect-{os.urandom(6).hex()}"
    record = {
        "type": "assistant",
        "sessionId": transcript.conversation,
        "timestamp": datetime.now(UTC).isoformat(),
        "message": {"id": name, "model": model, "usage": usage},
    }
    beside = transcript._replace(path=str(Path(transcript.path).with_name(f"{name}.jsonl")))
    with open(beside.descriptor(os.O_WRONLY | os.O_CREAT | os.O_EXCL), "w") as file:
        file.write(json.dumps(record) + "\n")
