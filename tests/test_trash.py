import errno
import itertools
import json
import os
import sys
from pathlib import Path

import pytest

from ccmux import trash
from ccmux.errors import BadInput, NotFound, Taken
from tests.support.finishing import files_in, killed_at, make, on_a_small_disk, shut
from tests.support.forked import forked_commands  # noqa: F401
from tests.support.lab import put


@pytest.fixture
def places(lab):
    folder = lab.home / "claude"
    put(folder / "talk/subagents/one.jsonl", "sub").chmod(0o640)
    (folder / "talk/link").symlink_to("/nowhere")
    return [put(folder / "talk.jsonl", "main"), folder / "talk", folder / "absent"]


@pytest.fixture(params=["one file system", "two"])
def disks(request, monkeypatch):
    """For tests that run in this process, which can't mount one. The last test has a real second file system."""

    def across(call):
        def checked(source, destination, **options):
            if Path(source).is_relative_to(trash.root()) != Path(destination).is_relative_to(trash.root()):
                raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
            return call(source, destination, **options)

        return checked

    if request.param == "two":
        monkeypatch.setattr(os, "rename", across(os.rename))
        monkeypatch.setattr(os, "link", across(os.link))


def test_an_item_comes_back_whole_and_never_over_something(lab, places, disks):
    before = files_in(lab.home / "claude")
    item = trash.put("conversation", "Fix the login", places, {"alias": "abc"})
    assert (files_in(lab.home / "claude"), trash.items()) == ({}, [item])
    places[1].symlink_to("dangling")
    with pytest.raises(Taken, match="won't overwrite"):
        trash.restore(item)
    assert not places[0].exists()
    places[1].unlink()
    trash.restore(trash.find("abc"))
    assert (files_in(lab.home / "claude"), list(trash.root().iterdir())) == (before, [])
    with pytest.raises(NotFound):
        trash.restore(item)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_leaves_each_file_in_its_place_or_in_the_trash(lab, places):
    before = files_in(lab.home / "claude")
    for step in itertools.count():
        was_killed = killed_at(step, lambda: trash.put("conversation", "talk", places))
        for item in trash.items():
            trash.restore(item)
        assert files_in(lab.home / "claude") == before
        if not was_killed:
            break
    assert step > 2


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_removal_and_a_restore_that_were_killed_finish_when_run_again(lab, places, disks):
    def visible():
        return {path: about for path, about in files_in(lab.home / "claude").items() if ".ccmux-" not in path}

    before = visible()
    for step in itertools.count():
        killed = [killed_at(step, lambda: trash.put("conversation", "talk", places))]
        if places[0].exists():
            trash.put("conversation", "talk", places)
        (item,) = trash.items()
        assert visible() == {}
        killed.append(killed_at(step, lambda item=item: trash.restore(item)))
        if trash.items():
            trash.restore(item)
        assert (visible(), trash.items()) == (before, [])
        if not any(killed):
            break


def test_a_name_that_fits_two_items_needs_an_id(lab):
    first, second = (trash.put("memory", "style", [put(lab.home / "style.md")]) for _ in range(2))
    with pytest.raises(BadInput, match=f"{second.id}, {first.id}"):
        trash.find("style")
    assert trash.find(first.id[:8]) == first


def test_a_record_that_is_damaged_or_from_a_later_release_stays_in_sight(places):
    item = trash.put("conversation", "talk", places)
    record = item.folder / trash.RECORD
    record.write_text(json.dumps(json.loads(record.read_text()) | {"added": 1}))
    assert trash.items() == [item]
    record.write_text("{")
    with pytest.raises(NotFound, match="copy its files"):
        trash.restore(trash.find(item.id))


def test_list_restore_and_empty(lab, repo, places):
    session = make(repo)
    put(session.worktree / "draft.txt", "x" * 50_000)
    shut(session, force=True)
    trash.put("conversation", "Fix\x1b[2J the login", places)
    talk, closed = lab.json("trash", "list")
    assert (talk["kind"], closed["name"]) == ("conversation", "a") and 50_000 < closed["size"] < 60_000
    table = lab.ccmux("trash", "list").stdout
    assert "Fix the login" in table and " kB " in table

    assert "a has uncommitted work (draft.txt)" in lab.refused("trash", "empty")
    assert "Nothing to delete" in lab.ccmux("trash", "empty", "--older-than", "1", "-y").stderr
    lab.ccmux("trash", "restore", "app:a", talk["id"])
    assert (session.worktree / "draft.txt").exists() and places[0].exists()

    shut(session, force=True)
    kept = trash.put("conversation", "talk", places)
    lab.ccmux("trash", "empty", "a", "-y")
    assert (list(trash.root().iterdir()), lab.git(repo, "for-each-ref", "refs/ccmux")) == ([kept.folder], "")


def test_a_full_trash_takes_nothing(lab, places):
    (places[1] / "big").write_bytes(os.urandom(2_000_000))
    before = files_in(lab.home / "claude")
    moving = f"from ccmux import trash; from pathlib import *; trash.put('conversation', 'talk', {places!r})"
    done = on_a_small_disk(lab, trash.root(), f'{sys.executable} -c "{moving}" || ls -A "$0"')
    assert "No space left" in done.stderr and done.stdout == ""
    assert files_in(lab.home / "claude") == before
