"""Deleting from the trash, where an item may be a session with a ref of its own."""

from pathlib import Path

from ccmux import text, trash
from ccmux.sessions import close, store
from ccmux.sessions.finish import ending, heads, saving, wings


def only_here(item: trash.Item) -> str:
    """The work, ignored files apart, that would go with a closed session, in words."""
    session = store.get(item.id) if item.kind == saving.KIND else None
    if not session:
        return ""
    last, found = ending.of(session), []
    if last.uncommitted:
        found.append(f"uncommitted work ({text.some(last.uncommitted)})")
    if item.meta["detached"] and session.git_dir.is_dir() and heads.is_stray(session, last.commit):
        found.append("commits that are on no branch")
    if (item.folder / saving.GIT / "modules").is_dir():
        found.append("its own clones of submodules, with any commits that were not pushed")
    return " and ".join(found)


def discard(item: trash.Item) -> None:
    session = store.get(item.id) if item.kind == saving.KIND else None
    if item.kind != saving.KIND:
        trash.discard(item.id)
    elif not session:
        saving.discard(item.id, Path(item.meta["git_dir"]))
    else:
        close.mended(session)  # that may need the item
        with wings.turn(session):
            if trash.get(item.id) == item:  # else it was reopened while the user was being asked
                saving.discard(item.id, session.git_dir)
