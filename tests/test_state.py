import contextlib
import sqlite3
from pathlib import Path

import pytest

from ccmux import state
from ccmux.audit import dismissals
from ccmux.config_schema import Config
from ccmux.server import deliveries
from ccmux.server.github import Issue
from ccmux.sessions import projects, store
from ccmux.sessions.record import Run
from tests.support.finishing import bring_back, make, on_a_small_disk, shut
from tests.support.forked import forked_commands  # noqa: F401
from tests.support.lab import put


def test_a_newer_format_is_refused_untouched(lab, repo):
    put(state.database(), "")
    with contextlib.closing(sqlite3.connect(state.database())) as db:
        db.executescript(f"PRAGMA user_version = {state.VERSION + 1}; CREATE TABLE future (x);")
    before = state.database().read_bytes()
    assert "upgrade ccmux" in lab.refused("list") and "upgrade ccmux" in lab.refused("new", "a", cwd=repo)
    assert state.database().read_bytes() == before


def scramble_a_record(path):
    path.write_bytes(path.read_bytes().replace(b'"name": "live"', b'"name"; "live"'))


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"junk" * 3000),
        lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0")),
        scramble_a_record,
    ],
)
def test_a_lost_database_is_rebuilt_with_every_session(lab, repo, damage):
    make(repo, "live", run=Run("go", budget_usd=2))
    put((closed := make(repo, "shut")).worktree / "work.txt", "unsaved")
    shut(closed, force=True)
    before = store.sessions(closed=True)
    damage(state.database())
    assert "is now rebuilt" in lab.ccmux("trash", "list").stderr
    assert store.sessions(closed=True) == before
    assert make(repo, "new").port != before[0].port
    assert (bring_back("shut").session.worktree / "work.txt").read_text() == "unsaved"


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_rebuilt_database_keeps_the_tables_that_can_still_be_read(repo, is_cut_short):
    issue = deliveries.Asked(Issue("dev/app", 7, "Broken", "It is."), projects.find(Config(), str(repo)), False)
    deliveries.accept(Config(), [issue])
    make(repo, "live")
    dismissals.add(["3fa1c2d4e5f6"])
    with state.transaction("CREATE TABLE last (x)") as db:
        db.execute("INSERT INTO last VALUES (zeroblob(20000))")
    if is_cut_short:
        state.database().write_bytes(state.database().read_bytes()[:-8192])
    else:
        scramble_a_record(state.database())
    assert store.unfinished() == [] and any(state.database().parent.glob("*.damaged-*"))
    assert dismissals.load() == {"3fa1c2d4e5f6"}
    assert deliveries.accept(Config(), [issue]) == [("issue-7", True)]


def test_a_damaged_database_is_kept_and_a_forgotten_session_stays_so(repo):
    store.forget(make(repo))
    put(state.database(), "not a database" * 100)
    assert store.sessions(closed=True) == []
    assert [file.read_text() for file in state.database().parent.glob("*.damaged-*")] == ["not a database" * 100]


def test_on_a_full_disk_sessions_are_listed_and_the_trash_is_emptied(lab, repo):
    make(repo, "live")
    put((closed := make(repo, "shut")).worktree / "big", "x" * 200_000)
    shut(closed, force=True)
    script = """cp -a ~/.ccmux "$0/ccmux"; export CCMUX_DIR="$0/ccmux" XDG_CACHE_HOME="$0/cache"
        cat /dev/zero >"$0/full" 2>/dev/null || ccmux list; ccmux trash list; ccmux trash empty -y; ls "$0/ccmux/trash"
    """
    done = on_a_small_disk(lab, lab.home / "disk", script)
    assert "live" in done.stdout and "Deleted 1 item" in done.stderr and done.stdout.count(closed.id) == 1


def test_it_is_private_and_in_wal_mode():
    with state.transaction("CREATE TABLE IF NOT EXISTS t (x)") as db:
        db.execute("INSERT INTO t VALUES (1)")
    assert state.query("", "PRAGMA journal_mode")[0][0] == "wal"
    assert state.query("", "PRAGMA user_version")[0][0] == state.VERSION
    assert state.database().stat().st_mode & 0o777 == 0o600


def test_a_record_with_a_field_from_a_later_release_is_read(lab, repo):
    make(repo)
    with state.transaction("") as db:
        db.execute("UPDATE sessions SET record = json_set(record, '$.later', 1)")
    assert [session.name for session in store.sessions()] == ["a"]
