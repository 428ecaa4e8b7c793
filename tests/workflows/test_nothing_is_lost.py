"""Random worktrees, a kill at each step, and a full disk."""

import contextlib
import itertools
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux import config, trash
from ccmux.workflows import prune
from tests.support.finishing import (
    bring_back,
    collect_garbage,
    killed_at,
    land,
    make,
    messy,
    on_a_small_disk,
    phase,
    quiet,
    shut,
    state_of,
)
from tests.support.lab import put

# A fork in a process with threads is unsafe only if the child needs them.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

PATHS = ["README.md", "src", "src/a.py", "src/deep/b.py", ".env", "sp ace", "new\nline", "-ü*", os.fsdecode(b"\xff")]
GIT_STEPS = [
    ("add", "-A"),
    ("commit", "-qm", "Work"),
    ("commit", "-qam", "More work"),
    ("commit", "-q", "--amend", "-m", "Amended"),
    ("switch", "-q", "--detach"),
    ("switch", "-qc", "side"),
    ("checkout", "-q", "--orphan", "orphan"),
    ("reset", "-q", "--soft", "HEAD~"),
    ("merge", "--no-commit", "rival"),
    ("rebase", "--autostash", "rival"),
    ("cherry-pick", "rival"),
]
GIT_STEPS_ON_A_PATH = [
    ("add", "-f"),
    ("add", "-N"),
    ("rm", "-rq", "--cached"),
    ("update-index", "--chmod=+x"),
    ("update-index", "--skip-worktree"),
    ("update-index", "--assume-unchanged"),
]
paths = st.sampled_from(PATHS)
writes = st.tuples(st.just("write"), paths, st.binary(max_size=20) | st.just(b"a\r\nb\r\n"))
steps = st.one_of(
    writes,
    st.tuples(st.just("chmod"), paths, st.sampled_from([0o700, 0o755, 0o750])),
    st.tuples(st.just("link"), paths, st.sampled_from(["README.md", "../nowhere", "."])),
    st.tuples(st.sampled_from(["delete", "folder"]), paths, st.none()),
    st.tuples(st.just("git"), st.none(), st.sampled_from(GIT_STEPS)),
    st.tuples(st.just("git"), paths, st.sampled_from(GIT_STEPS_ON_A_PATH)),
)


def take(lab, worktree, kind, name, detail):
    if kind == "git":
        lab.git(worktree, "--literal-pathspecs", *detail, *(["--", name] if name else []), check=False)
        return
    path = worktree / name
    if any(folder.is_symlink() or folder.is_file() for folder in path.parents):
        return
    if kind == "chmod":
        if path.exists() and not path.is_symlink():
            path.chmod(detail)
        return
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "write":
        path.write_bytes(detail)
    elif kind == "link":
        path.symlink_to(detail)
    elif kind == "folder":
        path.mkdir()


def test_any_worktree_survives_close_gc_and_reopen(lab):
    template, numbers = lab.make_repo("template", files=PATHS[:1] + PATHS[2:4]), itertools.count()
    lab.git(template, "switch", "-qc", "rival")
    lab.commit(template, "README.md", "the rival's\n")
    lab.git(template, "switch", "-q", "main")

    @settings(max_examples=15)
    @given(st.booleans(), st.lists(steps, min_size=6, max_size=16))
    def survives(has_a_commit, history):
        name = f"s{next(numbers)}"
        repo = shutil.copytree(template, template.with_name(name))
        session = make(repo, name)
        if has_a_commit:
            lab.commit(session.worktree, "README.md", "ours\n")
        for step in history:
            take(lab, session.worktree, *step)
        before = state_of(lab, session.worktree)
        shut(session, force=True, handoff=False)
        assert not session.worktree.exists()
        collect_garbage(lab, repo)
        bring_back(name)
        assert state_of(lab, session.worktree) == before
        lab.git(session.worktree, "fsck", "--no-dangling")

    survives()


def recover(lab, repo, session):
    """What a user would do after a crash, with git's own housekeeping getting there first."""
    lab.git(repo, "worktree", "prune")
    lab.git(repo, "gc", "--quiet", "--prune=now")
    assert "fail" not in [outcome.action for outcome in prune.prune(config.load(), quiet())]
    if phase(session) == "closed":
        bring_back()
    assert [path.name for path in session.worktree.parent.iterdir()] == ["a"]
    assert list(trash.root().glob("*")) == []


@pytest.mark.parametrize("command", ["close", "reopen"])
def test_a_kill_at_any_step_loses_nothing(lab, repo, command):
    session = make(repo)
    messy(lab, session.worktree)
    before = state_of(lab, session.worktree)
    action = bring_back if command == "reopen" else lambda: shut(session, force=True)
    for step in itertools.count():
        if command == "reopen":
            shut(session, force=True, handoff=False)
        was_killed = killed_at(step, action)
        recover(lab, repo, session)
        assert state_of(lab, session.worktree) == before, f"killed at step {step}"
        if not was_killed:
            break
    assert step > 10


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_kill_at_any_step_of_a_merge_moves_the_target_wholly_or_not_at_all(lab, repo, how):
    session = make(repo)
    tip, old = lab.commit(session.worktree, "work.py"), lab.commit(repo, "other.py")
    for step in itertools.count():
        put(repo / "README.md", "the user's own\n")
        was_killed = killed_at(step, lambda: land(session, how=how, keep=True))
        assert lab.git(repo, "status", "--porcelain", "-b") == "## main\n M README.md"
        assert lab.git(session.worktree, "rev-parse", "HEAD") == tip
        assert lab.git(repo, "diff", "--name-only", old, "main") in ("", "work.py")
        land(session, how=how, keep=True)
        assert lab.git(repo, "rev-list", "--count", "--first-parent", f"{old}..main") == "1"
        assert (repo / "work.py").exists()
        if not was_killed:
            break
        lab.git(repo, "reset", "-q", "--hard", old)
    assert step > 3


def test_with_a_full_trash_nothing_is_removed(lab, repo):
    session = make(repo)
    messy(lab, session.worktree)
    (session.worktree / "data.bin").write_bytes(os.urandom(2_000_000))
    before = state_of(lab, session.worktree)
    script = """
        ccmux close -f a && exit 1
        ls -A "$0"
        mv ~/worktrees/app/a/data.bin ~
        ccmux close -f a
        ccmux reopen -d a
        mv ~/data.bin ~/worktrees/app/a
    """
    done = on_a_small_disk(lab, trash.root(), script)
    assert "No space left on device)\n  nothing was removed" in done.stderr
    assert done.stdout == ""
    assert state_of(lab, session.worktree) == before


def test_a_disk_that_fills_during_the_fast_forward_leaves_the_checkout_as_it_was(lab, repo):
    lab.git(repo, "switch", "-q", "--detach")
    session = make(repo, base="main")
    lab.commit(session.worktree, "README.md")
    lab.commit(session.worktree, "big/data.txt", "x" * 2_000_000)
    script = f"""
        git -C {repo} worktree add -q "$0" main
        ccmux merge a && exit 1
        git -C "$0" status --porcelain; ls "$0"; cat "$0/README.md"
    """
    done = on_a_small_disk(lab, lab.home / "small", script)
    assert "could not move main forward" in done.stderr
    assert done.stdout == "README.md\n# fixture\n"


def test_with_one_disk_for_everything_and_little_room_nothing_is_lost(lab, repo):
    """However little is free, a close or a merge either works, or fails with a message and can be tried again."""
    session = make(repo)
    lab.commit(session.worktree, "work.py")
    lab.commit(repo, "other.py")
    put(session.worktree / ".env", "SECRET=1\n")
    shutil.copytree(lab.home, lab.root / "copy")
    script = f"""
        cp -a {lab.root}/copy/. "$0"; cd "$0"
        for free in 0 36 48 64 96 400; do
            head -c ${{free}}k /dev/zero > room; cat /dev/zero > filler || rm room
            ccmux merge a && break
            rm filler
        done
        rm filler
        ccmux reopen -d a
        cat worktrees/app/a/.env
        git -C code/app status --porcelain
        git -C code/app ls-tree --name-only main work.py
        git -C code/app fsck --no-dangling --no-progress
    """
    done = on_a_small_disk(lab, lab.home, script, size="4m")
    assert done.stdout == "SECRET=1\nwork.py\n"
    assert done.stderr.count("ccmux: ") >= 2 and "a bug in ccmux" not in done.stderr, done.stderr
