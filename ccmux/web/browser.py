"""Opening an address that holds a token, without putting it on the browser's command line."""

import contextlib
import html
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ccmux import paths
from ccmux.system import files


@contextlib.contextmanager
def opening(url: str) -> Iterator[None]:
    """The browser is given a file that only the user can read, and that redirects. It lasts as long as the block."""
    with tempfile.NamedTemporaryFile("w", prefix="ccmux-ui-", suffix=".html", dir=_folder()) as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}"><title>ccmux</title>')
        file.flush()
        # In a process of its own with no terminal, because `webbrowser` waits for some browsers, and may pick lynx.
        subprocess.Popen(
            [*paths.module_command("webbrowser"), "-t", Path(file.name).as_uri()],
            env={name: value for name, value in os.environ.items() if name != "TERM"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        yield


def _folder() -> Path:
    """A browser that is a snap can read neither /tmp nor the hidden folders of the home."""
    is_confined = sys.platform == "linux" and (Path.home() / "snap").is_dir()
    return Path.home() if is_confined else files.private_folder(paths.cache_dir())
