"""Working out a sandbox from the user's config."""

import os
from pathlib import Path

from ccmux import config, paths
from ccmux.claude import folders
from ccmux.config_schema import Config
from ccmux.sandbox import domains, installation
from ccmux.sandbox.box import Box, Unavailable

# They hold the host's processes, devices and sockets. A socket can be connected to on a read-only mount.
_NEVER_WHOLE = ("/proc", "/dev", "/sys", "/run", "/tmp", "/var/tmp")


def from_config(settings: Config, claude: str) -> Box:
    """All that does not depend on the session."""
    domains.check(settings.sandbox.allow_domains)
    private = [Path.home(), paths.ccmux_dir(), config.worktree_base(settings)]
    tmux = Path(os.environ.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}")
    return Box(
        hidden=[str(path) for path in (*private, folders.config_dir(), paths.cache_dir(), tmux)],
        programs=installation.files_of(claude),
        read_only=[_checked(entry, private) for entry in settings.sandbox.read_only],
        allow_domains=settings.sandbox.allow_domains,
        allow_server_tools=settings.sandbox.allow_server_tools,
    )


def _checked(entry: str, private: list[Path]) -> str:
    path = paths.expand(entry)
    real = path.resolve()
    if not entry.startswith(("/", "~")) or not real.exists():
        raise Unavailable(
            f"sandbox.readOnly has {entry!r}, which is not the full path of anything that exists",
            "correct it, or take it out: ccmux config edit",
        )
    exposed = [place for place in (*private, *map(Path, _NEVER_WHOLE)) if place.resolve().is_relative_to(real)]
    # A link that an agent leaves in a session's files could lead the mount anywhere.
    exposed += [place for place in private[1:] if path.is_relative_to(place) or real.is_relative_to(place.resolve())]
    if exposed:
        raise Unavailable(
            f"sandbox.readOnly has {entry}, which would let the agent into {paths.tilde(exposed[0])}",
            "name only the toolchain's own folder, such as ~/.rustup",
        )
    return str(path)
