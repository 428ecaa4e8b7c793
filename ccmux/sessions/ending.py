"""What is kept of a closed session outside the trash: its last commit and its handoff."""

import json
from dataclasses import dataclass
from pathlib import Path

from ccmux import paths
from ccmux.errors import BadInput
from ccmux.sessions import lookup, store
from ccmux.sessions.record import Session
from ccmux.system import files
from ccmux.system.loose_json import parse_object


@dataclass(frozen=True)
class Ending:
    commit: str | None
    uncommitted: list[str]
    handoff_file: Path | None
    had_transcript: bool = True

    @property
    def handoff(self) -> str:
        return files.read_users_text(self.handoff_file) if self.handoff_file and self.handoff_file.exists() else ""


def handoffs_dir() -> Path:
    return paths.ccmux_dir() / "handoffs"


def find(name: str) -> Session:
    """The session of that name that was closed last, even if an open one has the name now."""
    session = lookup.find(name, closed=True)
    alike = [
        other
        for other in store.sessions(closed=True)
        if other.is_closed and (other.name, other.git_dir) == (session.name, session.git_dir)
    ]
    if not alike:
        raise BadInput(f"{session.name} is not closed", f"go to it: ccmux attach {session.name}")
    return max(alike, key=lambda other: other.closed_at or 0)


def of(session: Session) -> Ending:
    try:
        stored = parse_object((session.files.folder / "ending.json").read_bytes())
        handoff = stored["handoff"] and handoffs_dir() / stored["handoff"]
        return Ending(stored["commit"], stored["uncommitted"], handoff, stored.get("had_transcript", True))
    except (FileNotFoundError, KeyError, TypeError):  # the work itself is in the trash
        return Ending(None, [], None)


def write(session: Session, ending: Ending) -> None:
    handoff = ending.handoff_file and ending.handoff_file.name
    stored: dict[str, object] = {"commit": ending.commit, "uncommitted": ending.uncommitted, "handoff": handoff}
    stored["had_transcript"] = ending.had_transcript
    files.write(session.files.folder / "ending.json", json.dumps(stored))
