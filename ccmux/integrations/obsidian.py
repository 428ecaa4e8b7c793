"""Handoffs and session notes in Obsidian, through a vault folder or the Local REST API."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ccmux import paths
from ccmux.agents import costs, status
from ccmux.config_schema import Config, Obsidian
from ccmux.errors import CcmuxError
from ccmux.history import masked
from ccmux.integrations import handoffs
from ccmux.reporter import Reporter
from ccmux.sessions import ending, store
from ccmux.sessions.record import Session
from ccmux.system import files
from ccmux.system.loose_json import parse_object

RECENT_DAYS = 7

_CLOSE_SECONDS = 2
_SYNC_SECONDS = 10
_LAST_LINE = "Write below this line: `ccmux obsidian sync` rewrites what is above it.\n"
_AFTER_IT = re.compile(r"(?m)^.*`ccmux obsidian sync` rewrites.*\n?")


@dataclass(frozen=True)
class Synced:
    handoffs: list[str]  # paths in the vault
    sessions: list[str]


def send_handoff(settings: Config, handoff: Path, reporter: Reporter) -> None:
    """Obsidian's trouble is never an error, and never takes long."""
    if not settings.obsidian.enabled:
        return
    try:
        files.write(_unsent() / handoff.name, "")
        for path in _send_handoffs(settings.obsidian, [handoff], _CLOSE_SECONDS, reporter):
            reporter.note(f"in Obsidian: {path}")
    except (CcmuxError, OSError) as error:
        problem = error.problem if isinstance(error, CcmuxError) else error
        reporter.note(f"the handoff is not in Obsidian yet ({problem}); send it later: ccmux obsidian sync")


def sync(settings: Config, reporter: Reporter, *, everything: bool = False) -> Synced:
    """Send the handoffs that are still owed, and a note for each session that is open or was closed lately."""
    options = settings.obsidian
    if not options.enabled:
        raise CcmuxError(
            "Obsidian is off",
            "set obsidian.vault or obsidian.apiKey, and then: ccmux config set obsidian.enabled true",
        )
    owed = [ending.handoffs_dir() / marker.name for marker in sorted(_unsent().glob("*.md"))]
    sent = _send_handoffs(options, owed, _SYNC_SECONDS, reporter)
    oldest = 0 if everything else time.time() - RECENT_DAYS * 86400
    chosen = [one for one in store.sessions(closed=True) if one.has_started and (one.closed_at or oldest) >= oldest]
    spent = costs.of_all(chosen) if settings.cost.enabled else {}
    notes = [
        (_place(options.sessions_path, f"{handoffs.file_stem(one)}.md"), _note(options, one, spent.get(one.id)))
        for one in chosen
    ]
    return Synced(sent, list(_write(options, notes, _SYNC_SECONDS, reporter, _users_part)))


def _unsent() -> Path:
    """An empty file for each handoff that Obsidian is owed."""
    return paths.ccmux_dir() / "obsidian-unsent"


def _send_handoffs(options: Obsidian, owed: Sequence[Path], seconds: float, reporter: Reporter) -> list[str]:
    notes = [(_place(options.handoff_path, file.name), files.read_users_text(file)) for file in owed if file.exists()]
    sent = []
    for path in _write(options, notes, seconds, reporter):
        (_unsent() / Path(path).name).unlink(missing_ok=True)
        sent.append(path)
    return sent


def _place(folder: str, name: str) -> str:
    parts = [part for part in folder.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise CcmuxError(f"{folder} leads out of the vault", "correct obsidian.handoffPath or obsidian.sessionsPath")
    return "/".join([*parts, name])


def _users_part(note: str) -> str:
    """All of it, if our last line was taken out."""
    return _AFTER_IT.split(note, maxsplit=1)[-1]


def _write(
    options: Obsidian,
    notes: list[tuple[str, str]],
    seconds: float,
    reporter: Reporter,
    kept: Callable[[str], str] | None = None,
) -> Iterator[str]:
    """Yields each path once its note is in the vault. `kept` gives what to append, from the note that is there."""
    # The Templater plugin can run whatever follows `<%` in a new note, even inside a code block.
    notes = [(path, content.replace("<%", "<\u200b%")) for path, content in notes]
    if not notes:
        return
    if not options.vault:
        from ccmux.integrations import obsidian_api

        yield from obsidian_api.put_all(options, notes, seconds, reporter, kept)
        return
    vault = paths.expand(options.vault)
    if not vault.is_dir():
        raise CcmuxError(f"the vault {paths.tilde(vault)} is not a folder", "mount it, or correct obsidian.vault")
    for path, content in notes:
        old = (vault / path).read_bytes() if (vault / path).is_file() else b""
        if (new := content.encode() + os.fsencode(kept(os.fsdecode(old)) if kept else "")) != old:
            files.write(vault / path, new)
        yield path


def _note(options: Obsidian, session: Session, spent: costs.Amount | None) -> str:
    now, run = status.read(session), session.files.progress
    properties = {
        "ccmux_session": session.id,
        "name": session.name,
        "status": now.state,
        "costUSD": round(spent.usd, 4) if spent and spent.usd is not None else None,
        "iterations": parse_object(run.read_bytes()).get("iterations", 0) if run.exists() else 0,
        "durationSec": round((session.closed_at or time.time()) - session.created_at),
        "branch": masked.line(session.branch, 250),
        "project": masked.line(session.project, 250),
        "llm": session.llm,
        "createdAt": _moment(session.created_at),
        "updatedAt": _moment(now.since),
        "tags": ["ccmux", f"ccmux/{now.state}"],
    }
    # JSON is YAML, and its quoting keeps any text a string.
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in properties.items()]
    body = [f"# {handoffs.inline(session.label)}"]
    if handoff := ending.of(session).handoff_file:
        body.append(f"[[{_place(options.handoff_path, handoff.stem)}|Handoff]]")
    return "\n".join(["---", *lines, "---", "", "\n\n".join(body), "", _LAST_LINE])


def _moment(seconds: float) -> str:
    """In local time and with no zone, which is the form that Obsidian reads as a date."""
    return datetime.fromtimestamp(seconds).isoformat(timespec="seconds")
