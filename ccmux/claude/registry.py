"""Claude Code's own record of each running process: sessions/<pid>.json. A killed process leaves its file behind."""

from pathlib import Path
from typing import Any

from ccmux.claude.events import parse_object
from ccmux.system.files import open_untrusted


def entry(claude_dir: Path, pid: int) -> dict[str, Any]:
    """The record of one process. It is empty while there is none, or while it is being rewritten."""
    try:
        with open_untrusted(claude_dir / "sessions" / f"{pid}.json") as file:
            return parse_object(file.read(65536))
    except OSError:
        return {}
