"""A private cache of the guard's bytecode. Without one, an install that compiled none makes every call compile it."""

import importlib.util
import marshal
import os
import struct
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

from ccmux import paths
from ccmux.system import files

_ASKING = ("checkpoints/__init__.py", "checkpoints/request.py")


def prepare(cache: Path) -> None:
    """Fill the folder that the hook uses as its `sys.pycache_prefix`, from Python's own cache where there is one."""
    shared = [paths.PACKAGE / name for name in ("__init__.py", "text.py", *_ASKING)]
    for source in (*shared, *paths.PACKAGE.glob("masking/*.py"), *(paths.PACKAGE / "guard").rglob("*.py")):
        compiled = cache / source.parent.relative_to("/") / f"{source.stem}.{sys.implementation.cache_tag}.pyc"
        status = source.stat()
        header = importlib.util.MAGIC_NUMBER + struct.pack("<3I", 0, int(status.st_mtime) % 2**32, status.st_size)
        if not _starts_with(compiled, header):
            code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
            # Not files.write, whose fsync for each of these would double the time that a first session takes to start.
            draft = files.private_folder(compiled.parent) / f"{compiled.name}.{os.urandom(6).hex()}"
            draft.write_bytes(header + marshal.dumps(code))
            draft.replace(compiled)


def _starts_with(path: Path, header: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(header)) == header
    except FileNotFoundError:
        return False
