import contextlib
import sqlite3

from ccmux import state
from ccmux.sessions import store
from tests.support.lab import put


def test_a_newer_format_is_refused_untouched(lab, repo):
    put(state.database(), "")
    with contextlib.closing(sqlite3.connect(state.database())) as db:
        db.executescript(f"PRAGMA user_version = {state.VERSION + 1}; CREATE TABLE future (x);")
    before = state.database().read_bytes()
    assert "upgrade ccmux" in lab.refused("list") and "upgrade ccmux" in lab.refused("new", "a", cwd=repo)
    assert state.database().read_bytes() == before


def test_a_damaged_database_is_named_and_kept(lab, repo):
    put(state.database(), "not a database" * 100)
    assert "state.db is damaged" in lab.refused("new", "a", cwd=repo)
    assert state.database().read_text() == "not a database" * 100
    assert lab.git(repo, "branch", "--list", "ccmux/*") == ""


def test_it_is_private_and_in_wal_mode():
    with state.transaction("CREATE TABLE IF NOT EXISTS t (x)") as db:
        db.execute("INSERT INTO t VALUES (1)")
    assert state.query("", "PRAGMA journal_mode")[0][0] == "wal"
    assert state.query("", "PRAGMA user_version")[0][0] == state.VERSION
    assert state.database().stat().st_mode & 0o777 == 0o600


def test_a_record_with_a_field_from_a_later_release_is_read(lab, repo):
    lab.new("a", repo)
    with state.transaction("") as db:
        db.execute("UPDATE sessions SET record = json_set(record, '$.later', 1)")
    assert [session.name for session in store.sessions()] == ["a"]
