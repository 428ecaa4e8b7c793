"""The files that the `claude` on PATH needs in order to start."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ccmux.claude import program

_HEAD = 8192
# A version manager's shim needs the manager's whole home, so the manager is asked which program it would start.
_MANAGERS = ("asdf", "mise", "nodenv", "volta")


def command() -> str:
    found = program.find()
    for manager in _MANAGERS:
        if re.search(rf"/\.?{manager}/(shims|bin)/claude$", found) and shutil.which(manager):
            answer = subprocess.run([manager, "which", "claude"], cwd="/", capture_output=True, check=False)
            if not answer.returncode:
                return os.fsdecode(answer.stdout).strip()
    return found


def files_of(path: str, depth: int = 3) -> list[str]:
    """A native program is one file. A script needs its interpreter, its npm package, and the program that it wraps."""
    real = Path(os.path.realpath(path))
    with real.open("rb") as file:
        head = os.fsdecode(file.read(_HEAD))
    if not head.startswith("#!") or not depth:
        return [path]
    interpreter = (shutil.which(word) for word in head[2:].partition("\n")[0].split())
    needed = [path, *(os.path.abspath(found) for found in interpreter if found)]
    installed = (folder for folder in real.parents if "node_modules" in folder.parts[-3:-1])
    needed += [str(folder) for folder in installed if (folder / "package.json").is_file()]
    for word in re.findall(r"""(?:\$basedir)?/[^\s"']*claude[^\s"']*""", head):
        wrapped = word.replace("$basedir", os.path.dirname(path))
        if os.path.isfile(wrapped) and os.access(wrapped, os.X_OK):
            needed += files_of(wrapped, depth - 1)
    return needed
