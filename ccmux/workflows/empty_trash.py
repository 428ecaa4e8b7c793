"""Deleting from the trash, where an item may be a session with a ref of its own."""

from pathlib import Path

from ccmux import isolation, text, trash
from ccmux.reporter import Reporter
from ccmux.sessions import ending, store
from ccmux.sessions.record import Session
from ccmux.workflows import recover
from ccmux.worktrees import archive, heads, lineage


def only_here(item: trash.Item) -> str:
    """The work, ignored files apart, that would go with a closed session, in words."""
    if item.kind != archive.KIND:
        return ""
    if not (session := store.get(item.id)):
        return "files that may be nowhere else"
    last, found = ending.of(session), []
    if last.uncommitted:
        found.append(f"uncommitted work ({text.some(last.uncommitted)})")
    if session.git_dir.is_dir() and any(_is_lost(session, tip) for tip in {last.commit, *item.meta["tips"].values()}):
        found.append("commits that are on no branch")
    if (item.folder / archive.GIT / "modules").is_dir():
        found.append("its own clones of submodules, with any commits that were not pushed")
    return " and ".join(found)


def _is_lost(session: Session, commit: str | None) -> bool:
    """Its branch may have been deleted since the close."""
    landing = lineage.last_landing(session)
    if not commit or (landing and landing.tip == commit) or not heads.is_stray(session, commit):
        return False
    return not lineage.merged_into(session, commit, session.target)


def discard(item: trash.Item) -> None:
    session = store.get(item.id) if item.kind == archive.KIND else None
    if item.kind != archive.KIND:
        trash.discard(item.id)
    elif not session:
        archive.discard(item.id, Path(item.meta["git_dir"]))
    else:
        with recover.locked(session, Reporter()) as session:  # mending it may need the item
            if trash.get(item.id) == item:  # else it was reopened while the user was being asked
                archive.discard(item.id, session.git_dir)
                if session.is_closed:
                    isolation.of(session).discard()
