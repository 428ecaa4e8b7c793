"""From each released format to the next. A step knows its own formats by heart, and none of today's code."""

import json
import os
import sqlite3
from pathlib import Path

from ccmux import paths
from ccmux.system import files


def _to_format_2(db: sqlite3.Connection) -> None:
    """Format 1 had no intents: what a kill had left on disk stood for them, and an empty base for `cancelled`.

    Nor did a session keep a copy of its record.
    """
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'sessions'").fetchone():
        return
    home = paths.ccmux_dir()
    for key, phase, stored in db.execute("SELECT id, phase, record FROM sessions").fetchall():
        record = json.loads(stored)
        was_queued, shelf = record.pop("was_queued", False), Path(record["worktree"]).parents[record["name"].count("/")]
        left = [shelf / f".ccmux-{key}", Path(record["git_dir"], "ccmux-closing", key)]
        left += [home / "trash" / key, home / f"trash/.new-{key}"] if phase == "open" else []
        if phase == "creating":
            phase, record["intent"] = "queued" if was_queued else phase, "create"
        elif phase == "closed" and not record["base"]:
            phase = "cancelled"
        elif (home / "sessions" / key / "closing").exists():
            record["intent"] = "close"
        elif any(map(os.path.lexists, left)):
            record["intent"] = "reopen"
        db.execute("UPDATE sessions SET phase = ?, record = ? WHERE id = ?", (phase, json.dumps(record), key))
        if phase != "creating":
            files.write(home / "sessions" / key / "record.json", json.dumps(record | {"phase": phase}))


STEPS = {1: _to_format_2}  # by the format that they start from
