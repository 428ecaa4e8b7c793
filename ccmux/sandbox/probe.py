"""Finding out whether a sandbox can be applied, by starting one."""

import subprocess
import sys
import tempfile
from pathlib import Path

from ccmux import text
from ccmux.sandbox import bubblewrap
from ccmux.sandbox.box import Box, Unavailable

_TRIAL = 'git --version || exit 101; "$0" -I -S -c "import socket, termios" || exit 102; "$1" --version || exit 103'
_NEEDED = {101: "git", 102: "Python", 103: "Claude Code"}
_NAMESPACES = (
    "allow unprivileged user namespaces: see the sysctls user.max_user_namespaces and "
    "kernel.unprivileged_userns_clone; on Ubuntu, give bwrap an AppArmor profile; in a container, run it privileged"
)


def start_one(like: Box, claude: str) -> None:
    """Start the programs that a session needs, in a sandbox that differs from `like` only in its empty folders."""
    with tempfile.TemporaryDirectory(prefix="ccmux-") as scratch:
        folder = Path(scratch).resolve()
        box = like._replace(folder=str(folder), worktree=str(folder / "worktree"))
        bubblewrap.furnish(box)
        box.private_git.mkdir()
        Path(box.worktree).mkdir()
        command = [*bubblewrap.for_work(box, {}), "/bin/sh", "-c", _TRIAL, sys.executable, claude]
        try:
            done = subprocess.run(
                command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60
            )
        except subprocess.TimeoutExpired:
            raise Unavailable(
                "a trial sandbox did not end within a minute", "check that `claude --version` does"
            ) from None
    said = text.one_line(done.stderr, 300)
    if needed := _NEEDED.get(done.returncode):
        raise Unavailable(
            f"{needed} does not start inside the sandbox: {said}", "add the folders that it needs to sandbox.readOnly"
        )
    if "Unknown option" in said:
        raise Unavailable(f"this bubblewrap is too old: {said}", "install bubblewrap 0.5 or later")
    if done.returncode:
        raise Unavailable(f"bubblewrap can't make a sandbox here: {said or f'status {done.returncode}'}", _NAMESPACES)
