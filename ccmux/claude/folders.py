"""Where Claude Code keeps things."""

import os
import re
from io import BufferedReader
from pathlib import Path

from ccmux import paths
from ccmux.system import files

MANAGED = (Path("/Library/Application Support/ClaudeCode"), Path("/etc/claude-code"))  # an administrator's settings
_SLUG_LIMIT = 200


def config_dir() -> Path:
    return paths.expand(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def sandbox_dirs() -> dict[str, Path]:
    """The Claude Code folder of each sandboxed session, open or closed, by the session's id. Follow no link in them."""
    sessions = sorted(paths.ccmux_dir().glob("sessions/*"))
    return {folder.name: own for folder in sessions if (own := paths.SessionFiles(folder).claude).is_dir()}


def all_dirs() -> list[Path]:
    return [config_dir(), *sandbox_dirs().values()]


def state_file() -> Path:
    """Trust, onboarding and MCP servers."""
    return (config_dir() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"


def policy_files() -> list[Path]:
    """Where an administrator's settings may be: as last fetched from a server, in a macOS profile, or in files."""
    found = [config_dir() / "remote-settings.json", Path("/Library/Managed Preferences/com.anthropic.claudecode.plist")]
    for folder in filter(os.path.isdir, MANAGED):
        found += [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    return found


def scratch_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CODE_TMPDIR") or "/tmp") / f"claude-{os.getuid()}"


def slug(folder: Path) -> str:
    """The name of a working directory's folder under projects/. It is lossy: read `cwd` from the records."""
    encoded = os.path.realpath(folder).encode("utf-16-le", "surrogatepass")
    units = memoryview(encoded).cast("H")
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _SLUG_LIMIT:
        return name
    digest = 0
    for unit in units:
        digest = (digest * 31 + unit + 2**31) % 2**32 - 2**31
    digest, suffix = abs(digest), ""
    while digest:
        digest, digit = divmod(digest, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:_SLUG_LIMIT]}-{suffix or 0}"


def project_dir(folder: Path) -> Path:
    return config_dir() / "projects" / slug(folder)


def is_conversation_id(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", value))


def transcript(conversation: str, claude_dir: Path) -> Path | None:
    return next(claude_dir.glob(f"projects/*/{conversation}.jsonl"), None)


def open_transcript(path: Path) -> BufferedReader:
    """A sandbox may have put links below projects/. That itself is a mount point there, or a link of the user's."""
    with files.folder_below(path.parents[1], [path.parent.name]) as folder:
        return files.open_untrusted(path.name, folder)
