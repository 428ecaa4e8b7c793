"""A private cache of the guard's bytecode. Without one, an install that compiled none makes every call compile it."""

import contextlib
import fnmatch
import importlib.util
import marshal
import os
import struct
import sys
from pathlib import Path

from ccmux import paths
from ccmux.system import files

# What the hook imports, below the package.
_MODULES = ("__init__.py", "text.py", "checkpoints/__init__.py", "checkpoints/request.py")
_PACKAGES = ("masking", "guard", "guard/checks", "guard/shell")


def prepare(cache: Path) -> None:
    """Fill the folder that the hook uses as its `sys.pycache_prefix`, from Python's own cache where there is one."""
    for pattern in (*_MODULES, *(f"{package}/*.py" for package in _PACKAGES)):
        folder, names = os.path.split(f"{paths.PACKAGE}/{pattern}")
        mirror = files.private_folder(Path(f"{cache}{folder}"))
        for name in fnmatch.filter(os.listdir(folder), names):
            source, compiled = f"{folder}/{name}", f"{name[:-3]}.{sys.implementation.cache_tag}.pyc"
            status = os.stat(source)
            header = importlib.util.MAGIC_NUMBER + struct.pack("<3I", 0, int(status.st_mtime) % 2**32, status.st_size)
            if not _if_current(f"{mirror}/{compiled}", header):
                if not (content := _if_current(f"{folder}/__pycache__/{compiled}", header)):
                    content = header + marshal.dumps(compile(Path(source).read_bytes(), source, "exec"))
                # Not files.write, whose fsync for each would double the time that a first session takes to start.
                with open(draft := f"{mirror}/{compiled}.{os.urandom(6).hex()}", "wb") as file:
                    file.write(content)
                os.replace(draft, f"{mirror}/{compiled}")


def _if_current(compiled: str, header: bytes) -> bytes:
    with contextlib.suppress(OSError), open(compiled, "rb", buffering=0) as file:
        if (content := file.read()).startswith(header):
            return content
    return b""
