"""What the user writes in an editor is not lost to an error that follows."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ccmux import paths
from ccmux.cli import output
from ccmux.system import files


@contextlib.contextmanager
def kept_on_failure(pattern: str, content: bytes, hint: str) -> Iterator[Path]:
    """A private file to edit. If it was changed and the block raises, it stays, and the hint is said with its path."""
    draft = paths.ccmux_dir() / pattern.replace("*", os.urandom(3).hex())
    files.write(draft, content)
    try:
        yield draft
    except BaseException:
        if draft.exists() and draft.read_bytes().strip() != content.strip():
            draft.chmod(0o600)  # an editor may have put a new file in its place
            output.warn(f"{hint} {paths.tilde(draft)}")
        else:
            draft.unlink(missing_ok=True)
        raise
    draft.unlink()
