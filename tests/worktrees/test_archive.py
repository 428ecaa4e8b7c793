import os
import shutil

import pytest

from ccmux import trash
from ccmux.workflows import close, empty_trash
from ccmux.worktrees import archive
from tests.support.finishing import (
    bring_back,
    collect_garbage,
    files_in,
    make,
    messy,
    on_a_small_disk,
    phase,
    saved_files,
    shut,
    state_of,
)
from tests.support.lab import put


def test_only_ignored_folders_with_known_names_are_left_out(lab):
    repo = lab.make_repo(files=["build/Makefile", "web/app.js"], ignore="node_modules\nbuild/*.o\nnotes\ndist\n*.pyc\n")
    session = make(repo)
    left_out = ["node_modules/x/index.js", "web/node_modules/y.js", "web/__pycache__/a.pyc"]
    kept = ["build/main.o", "dist/page.html", "notes/build/plan.md", "target/untracked.rs", "web/dist"]
    for name in left_out + kept:
        put(session.worktree / name)
    lab.git(session.worktree / "dist", "init", "-q")
    put(session.files.set_up)
    said = shut(session, force=True)
    assert "left out, as they can be rebuilt: node_modules, web/__pycache__, web/node_modules" in said
    assert [name for name in saved_files(session) if "/.git/" not in name] == kept
    assert "node_modules" in bring_back().notes[0]
    assert not session.files.set_up.exists()


def test_a_folder_is_left_out_only_on_evidence_that_a_tool_made_it(lab):
    session = make(lab.make_repo(files=["src/app/main.py"], ignore="build/\ndist/\ntarget/\n*env/\nout/\n"))
    kept = ["dist/notes.md", "out/CACHEDIR.TAG", "src/app/build/__init__.py", "venv/plan.md"]
    for name in [*kept, "dist/node_modules/x.js", "env/pyvenv.cfg", "target/debug/app"]:
        put(session.worktree / name)
    put(session.worktree / "target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    assert "can be rebuilt: env, target, dist/node_modules" in shut(session)
    assert saved_files(session) == kept


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"rebuildable": []}, ["a.log", "cache/x", "node_modules/x"]),
        ({"rebuildable": ["/cache/"]}, ["a.log", "node_modules/x"]),
        ({"alsoRebuildable": ["*.log", "README.md"]}, ["cache/x"]),
    ],
)
def test_what_is_rebuildable_can_be_configured(lab, options, kept):
    lab.configure(close=options)
    session = make(lab.make_repo(ignore="*.log\ncache\nnode_modules\n"))
    for name in ("a.log", "cache/x", "node_modules/x"):
        put(session.worktree / name)
    shut(session)
    assert saved_files(session) == kept


def test_what_git_status_overlooks_is_saved(lab, repo):
    lab.git(repo, "config", "filter.strip.clean", "grep -v output")
    lab.commit(repo, ".gitattributes", "*.nb filter=strip\n")
    lab.commit(repo, "book.nb", "code\n")
    session = make(repo)
    put(session.worktree / "book.nb", "code\nan hour's output\n")
    lab.git(session.worktree, "add", "book.nb")
    lab.git(session.worktree, "update-index", "--assume-unchanged", "README.md")
    put(session.worktree / "README.md", "local only\n")
    before = state_of(lab, session.worktree)
    shut(session)
    assert saved_files(session) == ["README.md", "book.nb"]
    bring_back()
    assert state_of(lab, session.worktree) == before


def test_a_repository_deep_in_a_rebuildable_folder_is_saved(lab):
    session = make(lab.make_repo(ignore=".venv\n"))
    put(session.worktree / ".venv/pyvenv.cfg")
    editable = shutil.move(lab.make_repo("lib"), put(session.worktree / ".venv/src/x").parent)
    commit = lab.commit(editable, "my-patch.py")
    shut(session)
    bring_back()
    assert lab.git(editable, "rev-parse", "HEAD") == commit


def test_a_file_system_that_is_mounted_in_a_rebuildable_folder_is_not_emptied(lab):
    session = make(lab.make_repo(ignore=".next\n"))
    done = on_a_small_disk(lab, session.worktree / ".next/data", 'touch "$0/set"; ccmux close a || true; ls "$0"')
    assert "unmount it first" in done.stderr and done.stdout == "set\n"


def test_a_worktree_inside_the_worktree_keeps_its_index_and_commits(lab):
    repo = lab.make_repo(ignore=".claude\n.env\n")
    inner = (session := make(repo)).worktree / ".claude/worktrees/helper"
    lab.git(session.worktree, "worktree", "add", "-q", "--detach", inner)
    messy(lab, inner)
    before = state_of(lab, inner)
    shut(session)
    lab.git(repo, "worktree", "prune")
    collect_garbage(lab, repo)
    bring_back()
    assert state_of(lab, inner) == before
    assert "locked" not in lab.git(repo, "worktree", "list")


def test_teardown_runs_in_the_worktree_and_its_failure_needs_force(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "teardown": ["sleep 600 & echo $PWD >> ~/ran", "exit 3"]}})
    session = make(repo)
    with pytest.raises(close.Unsaved, match="exited with status 3"):
        shut(session)
    assert (phase(session), trash.items()) == ("open", [])
    assert "exited with status 3" in shut(session, force=True)
    assert (lab.home / "ran").read_text() == f"{session.worktree}\n" * 2


def test_what_a_teardown_deletes_or_writes_is_saved_and_setup_runs_again(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "teardown": "rm -r .env db; echo down > log.txt"}})
    put(repo / ".git/info/exclude", "db")
    session = make(repo)
    for path in (session.worktree / ".env", session.worktree / "db/dev.sqlite", session.files.set_up):
        put(path)
    before = files_in(session.worktree)
    assert "what the teardown wrote is apart" in shut(session)
    assert "what its teardown wrote is in" in bring_back().notes[0]
    assert files_in(session.worktree) == before
    assert (trash.find("a-teardown").folder / archive.FILES / "log.txt").read_text() == "down\n"
    assert not session.files.set_up.exists()


def test_what_a_teardown_resets_comes_back(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "teardown": "git checkout -q ."}})
    session = make(repo)
    put(session.worktree / "README.md", "an hour's work\n")
    shut(session, force=True)
    bring_back()
    assert (session.worktree / "README.md").read_text() == "an hour's work\n"


@pytest.mark.parametrize("end", ["exit 1", "kill -9 $PPID"])
def test_what_a_teardown_deleted_is_kept_though_the_close_does_not_happen(lab, repo, end):
    lab.configure(projects={"app": {"path": str(repo), "teardown": f"test ! -e .env || {{ rm .env; {end}; }}"}})
    session = make(repo)
    put(session.worktree / ".env", "ONLY=here\n")
    said = lab.ccmux("close", "a", check=False).stderr
    assert phase(session) == "open"
    said += lab.ccmux("close", "a").stderr
    (copy,) = trash.root().glob(f"*/{archive.FILES}/.env")
    assert copy.read_text() == "ONLY=here\n"
    assert f"are in ~/{copy.parent.relative_to(lab.home)}" in said
    kept = trash.get(copy.parents[1].name)
    assert lab.git(repo, "rev-parse", archive.pin(kept.id)) == session.base
    assert empty_trash.only_here(kept) == "files that may be nowhere else (.env)"


def test_what_is_saved_is_the_state_before_the_teardown(lab, repo):
    teardown = "cp README.md .env; echo more >> new/untracked.sh; git reset -q --hard HEAD~1"
    lab.configure(projects={"app": {"path": str(repo), "teardown": teardown}})
    messy(lab, (session := make(repo)).worktree)
    before = state_of(lab, session.worktree)
    shut(session, force=True)
    collect_garbage(lab, repo)
    bring_back()
    assert state_of(lab, session.worktree) == before


def test_what_was_staged_is_kept_if_a_teardown_resets_it_and_the_close_is_killed(lab, repo):
    lab.configure(projects={"app": {"path": str(repo), "teardown": "git reset -q; kill -9 $PPID"}})
    messy(lab, (session := make(repo)).worktree)
    lab.ccmux("close", "-f", "a", check=False)
    (kept,) = lab.json("trash", "list")
    index = {"GIT_INDEX_FILE": f"{kept['folder']}/git/index"}
    assert (phase(session), lab.git(repo, "show", ":README.md", env=index)) == ("open", "staged only")


def test_no_copy_is_kept_of_what_the_main_checkout_gave_and_still_has(lab):
    repo = lab.make_repo(ignore=".env*\n.claude\nlinked\n")
    session = make(repo)
    for name in (".env", ".env.edited", ".env.later", ".env.gone", ".claude/rules/a.md", "untracked.txt"):
        put(session.worktree / name, put(repo / name, "TOKEN=1\n").read_text()).chmod(0o640)
    put(session.worktree / ".env.edited", "TOKEN=2\n")
    os.utime(put(session.worktree / ".env.from-here"), (1, 1))
    put(repo / ".env.from-here")
    (repo / "linked").symlink_to(put(session.worktree / "linked/only-here").parent)
    before = files_in(session.worktree)
    shut(session, force=True)
    assert saved_files(session) == [".env.edited", ".env.from-here", "linked/only-here", "untracked.txt"]
    put(repo / ".env.later", "TOKEN=3\n")
    (repo / ".env.gone").unlink()
    changed, gone = bring_back().notes
    assert changed.endswith("changed since: .env.later") and gone.endswith("no longer has: .env.gone")
    del before[".env.gone"]
    assert files_in(session.worktree) == before | {".env.later": ("0o100640", b"TOKEN=3\n")}


def test_a_close_says_when_the_trash_has_grown_large(repo):
    first, second = make(repo, "a"), make(repo, "b")
    for session in (first, second):
        os.truncate(put(session.worktree / ".env"), 300_000_000)
    assert "grown large" not in shut(first)
    assert "the trash has grown large (600.0 MB)" in shut(second)
