"""Deleting from the trash, where an item may be a session with a ref of its own."""

import stat
from pathlib import Path

from ccmux import isolation, text, trash
from ccmux.checkpoints import thinning
from ccmux.checkpoints.store import Store
from ccmux.reporter import Reporter
from ccmux.sessions import ending, store
from ccmux.sessions.record import Session
from ccmux.system import trees
from ccmux.system.git import Git
from ccmux.workflows import recover
from ccmux.worktrees import archive, heads, lineage


def only_here(item: trash.Item) -> str:
    """The work that would go with a closed session, in words."""
    if item.kind != archive.KIND:
        return ""
    session, git_dir = store.get(item.id), Path(item.meta["git_dir"])
    uncommitted, found = ending.of(session).uncommitted if session else [], []
    if uncommitted:
        found.append(f"uncommitted work ({text.some(uncommitted)})")
    folders = tuple(path for path in uncommitted if path.endswith("/"))
    if others := [path for path in sorted(_saved_files(item) - {*uncommitted}) if not path.startswith(folders)]:
        found.append(f"files that may be nowhere else ({text.some(others)})")
    if not git_dir.is_dir():
        found.append("a repository that is gone, or out of reach")
    elif lost := _lost_commits(item, session, Git(git_dir, [f"--git-dir={git_dir}"])):
        found.append(f"commits that are on no branch ({text.some(lost)})")
    if (item.folder / archive.GIT / "modules").is_dir():
        found.append("its own clones of submodules, with any commits that were not pushed")
    return " and ".join(found)


def _saved_files(item: trash.Item) -> set[str]:
    tops = filter(Path.is_dir, (item.folder / archive.FILES, item.folder / archive.LATER))
    return {path for top in tops for path, found in trees.walk(top) if stat.S_ISREG(found.st_mode)}


def _lost_commits(item: trash.Item, session: Session | None, git: Git) -> list[str]:
    """Since the close, its branch may have been deleted, or the target that it was merged into reset."""
    tips = {item.meta.get("commit"), *item.meta.get("tips", {}).values()}
    if not (lost := [tip for tip in tips if tip and not (session and _has_landed(session, tip))]):
        return []
    options = ["--no-commit-header", "--format=%h %s", "--ignore-missing"]
    lines = git.run("rev-list", *options, *lost, "--not", "--branches", "--tags", "--remotes").splitlines()
    return [text.one_line(line, 60) for line in lines]


def _has_landed(session: Session, commit: str) -> bool:
    git, landing = heads.git_in(session), lineage.last_landing(session)
    if not heads.is_stray(session, commit):
        return True
    if landing and landing.tip == commit and git.commit_of(landing.commit):
        return not heads.is_stray(session, landing.commit)
    return bool(lineage.merged_into(session, commit, session.target))


def discard(item: trash.Item) -> None:
    session = store.get(item.id) if item.kind == archive.KIND else None
    if item.kind != archive.KIND:
        trash.discard(item.id)
    elif not session:
        archive.discard(item.id, Path(item.meta["git_dir"]))
    else:
        with recover.locked(session, Reporter()) as session:  # mending it may need the item
            if trash.get(item.id) == item:  # else it was reopened while the user was being asked
                if session.is_closed:
                    isolation.of(session).discard()
                    thinning.discard(Store(session.files.checkpoints), session.git_dir)
                archive.discard(item.id, session.git_dir)
