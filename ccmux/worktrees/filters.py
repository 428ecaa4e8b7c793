"""Files that Git LFS, git-crypt or the like convert. No filter runs on what a sandbox has written."""

from collections.abc import Iterable

from ccmux import isolation, text
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Session
from ccmux.system.git import Git
from ccmux.worktrees import lineage

_ENCRYPTED = "\0GITCRYPT\0"


def drivers(git: Git, names: Iterable[str]) -> dict[str, str]:
    """The filter of each that has one."""
    told = git.entries("check-attr", "-z", "--stdin", "filter", stdin="\0".join(names))
    pairs = zip(told[::3], told[2::3], strict=True)
    return {name: driver for name, driver in pairs if driver not in ("unspecified", "unset")}


def require_encrypted(session: Session, tip: str, target: str | None) -> None:
    """Refuse a sandbox's commits if any of them holds in clear what git-crypt would have encrypted."""
    if isolation.of(session).trusted:
        return
    git, since = isolation.of(session).git(), lineage.fork_point(session, tip, target)
    log = git.entries(
        "log", "-z", "--format=", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=AM", f"{since}..{tip}"
    )
    written = [(name, entry.split()[3]) for entry, name in zip(log[::2], log[1::2], strict=True)]
    filters = drivers(git, (name for name, _ in written))
    secret = [(name, blob) for name, blob in written if filters.get(name, "").startswith("git-crypt")]
    if clear := {name for name, blob in secret if not git.run("cat-file", "blob", blob).startswith(_ENCRYPTED)}:
        raise CcmuxError(
            f"{session.name} has committed {text.some(sorted(clear))} in clear, as git-crypt can't run in a sandbox",
            "commit such files in your own checkout, and have the agent take them out of all its commits",
        )
