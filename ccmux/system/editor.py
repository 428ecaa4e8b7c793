"""The user's editor."""

import os
import subprocess
from pathlib import Path

from ccmux.errors import CcmuxError


def edit(path: Path, folder: Path | None = None) -> None:
    """It takes the terminal until the editor ends."""
    # As in git, the editor is a shell command. The file's name is no part of it: an agent may have chosen that.
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if code := subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", path], cwd=folder):
        raise CcmuxError(
            f"the editor failed: {editor} exited with status {code}", "set VISUAL or EDITOR to your editor"
        )
