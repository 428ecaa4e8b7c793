"""Values that are known only in part. Unicode's noncharacters stand for the rest, so a value stays a plain string."""

import os

UNKNOWN = "\ufdd0"  # anything: nothing at all, several words, or a path to anywhere
SOME_NAME = "\ufdd1"  # one name in a folder, as from `date`, `$$` or `find`
DOWNLOAD = "\ufdd2"  # unknown, and fetched from the network
PROCESSES = "\ufdd3"  # the ids of processes; what they were searched by follows it
SECRET = UNKNOWN + "\ufdd4"  # unknown, and a credential

GIT_DIR = "git dir"  # among the variables, under a name that no real one can have
LAST_PORT = "last port"  # likewise: where the session's block of ports ends


def is_unknown(value: str) -> bool:
    return UNKNOWN in value or DOWNLOAD in value


def shown(value: str) -> str:
    return value.replace(SECRET, UNKNOWN).translate(
        dict.fromkeys(map(ord, (UNKNOWN, SOME_NAME, DOWNLOAD, PROCESSES)), "…")
    )


def absolute(path: str, cwd: str) -> str:
    """Symlinks and `..` are left as they are. The result starts with a slash, unless where it starts is unknown."""
    return path if path.startswith(("/", UNKNOWN, DOWNLOAD)) else os.path.join(cwd, path)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
