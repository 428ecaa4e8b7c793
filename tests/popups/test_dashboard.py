import contextlib
import json
import re
import shutil
import time

import psutil

from ccmux.agents import keys, status
from ccmux.popups.dashboard import Dashboard
from ccmux.sessions import store
from ccmux.system.tmux import Tmux
from tests.support import agents
from tests.support.agents import attach, click, pretend, window_in_view
from tests.support.finishing import make
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal


def row(terminal, start):
    return next((line.split() for line in terminal.screen().split("\n") if line.lstrip("│").startswith(start)), [])


def arguments(process):
    with contextlib.suppress(psutil.Error):  # it has just ended
        return process.cmdline()
    return []


def test_it_shows_who_waits_and_what_each_has_done(lab, repo):
    quiet, asking, other = agents.new(lab, "quiet", repo), agents.new(lab, "asking", repo), lab.make_repo("site")
    far = agents.new(lab, "far", other)
    lab.commit(repo, "later.txt")
    lab.commit(asking.worktree, "README.md", "one way\n")
    put(asking.worktree / "notes.txt", "[bold]a note\x1b[2J\n")
    put(quiet.worktree / "README.md", "another way\n")
    denial = {"at": time.time(), "tool": "Bash", "rule": "r", "action": "deny", "words": "no", "call": "a bad call"}
    put(asking.files.denials, json.dumps(denial) + "\n")
    pretend(lab, asking, "waiting")
    with open(lab.tmux("display", "-p", "-t", agents.pane(asking), "#{pane_tty}"), "w") as pane:
        print("\x1b[32mgreen words\x1b[0m", "x" * 66 + " end", "─" * 80, "❯ ", "─" * 80, "a hint", sep="\n", file=pane)

    terminal = Terminal(lab, "ccmux", "dashboard")
    screen = terminal.wait_for("Conflicts with quiet: README.md")
    assert screen.index("app:asking") < screen.index("app:quiet") < screen.index("site:far")
    wait_for(lambda: row(terminal, "app:asking")[-3:] == ["±1", "↑1", "↓1"], terminal.screen)
    screen = terminal.wait_for("conflict · 1 denied")
    assert "permission prompt" in screen and "Denied (r): Bash a bad call" in screen
    assert "\x1b[32mgreen words" in terminal.screen(colour=True)
    assert "enter go  ^s send  ^n new" in screen and "esc quit" in screen
    assert "a hint" not in screen
    terminal.resize(50, 24)
    terminal.wait_for("xx…")
    terminal.wait_for("^r rewind\n^g merge")
    terminal.resize(150, 24)
    terminal.wait_for("x end")

    terminal.keys("C-s")
    terminal.wait_for("Send to asking")
    terminal.enter("hello")
    terminal.wait_for("so nothing was sent")
    pretend(lab, far, "working")
    wait_for(lambda: "working" in row(terminal, "site:far"))
    assert "so nothing was sent" in terminal.screen()

    terminal.type("site\r")
    wait_for(lambda: window_in_view(lab) == "far", terminal.screen)


def test_in_tmux_it_is_a_popup_that_merges_closes_and_restores(lab, repo):
    done, dirty, lost = make(repo, "done"), make(repo, "dirty"), agents.new(lab, "lost", repo)
    commit = lab.commit(done.worktree, "feature.py")
    put(dirty.worktree / "draft.txt")
    lab.tmux("kill-window", "-t", agents.pane(lost))
    agents.reaches(lab, lost, "stopped")
    terminal = attach(lab)
    terminal.enter("ccmux dashboard")
    assert "┌" in terminal.wait_for("3/3")

    terminal.keys("C-g")
    terminal.wait_for("Merge done into main")
    terminal.keys("y")
    terminal.wait_for("Merged done into main")
    terminal.wait_for("2/2")
    assert lab.git(repo, "rev-parse", "main") == commit

    terminal.keys("C-x")
    terminal.wait_for("Close dirty?")
    terminal.keys("y")
    terminal.wait_for("anyway, and keep a copy")
    terminal.keys("n")
    terminal.wait_for("commit them")
    assert (dirty.worktree / "draft.txt").exists()

    click(terminal, "lost")
    terminal.wait_for("Enter brings it back")
    terminal.keys("Enter")
    wait_for(lambda: window_in_view(lab) == "lost", terminal.screen)


def test_it_can_close_the_session_whose_window_it_is_in(lab, repo):
    session = agents.new(lab, "a", repo)
    terminal = Terminal(lab, "tmux", "-u", "attach")
    agents.launch(lab, session)
    terminal.keys("C-b", wait_for(lambda: keys.current(Tmux())))
    terminal.wait_for("Dashboard")
    terminal.keys("d")
    terminal.wait_for("1/1")
    terminal.keys("C-x")
    terminal.wait_for("Close a?")
    terminal.keys("y")
    wait_for(lambda: not [one for one in lab.processes() if "dashboard" in arguments(one)])
    assert status.read(store.get(session.id)).state == "closed"
    assert not session.worktree.exists()


def test_a_refresh_makes_one_tmux_call_however_many_sessions(lab, repo):
    for name in "abc":
        agents.launch(lab, agents.new(lab, name, repo))
    lab.program("tmux", f'#!/bin/sh\necho >> {lab.home}/calls\nexec {shutil.which("tmux")} "$@"\n')
    dashboard = Dashboard()
    entries = dashboard.load(100)
    assert [dashboard.cells(entry)[0] for entry in entries] == ["a", "b", "c"]
    dashboard.preview(entries[0])
    assert (lab.home / "calls").read_text() == "\n"


def test_it_needs_a_terminal(lab):
    assert "needs a terminal" in lab.refused("dashboard")


def test_keys_typed_ahead_reach_the_dialog_that_they_are_for(lab, repo):
    for name in ("one", "two", "three"):
        make(repo, name)
    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("3/3")
    terminal.keys("C-s", "first", "C-j", "second\\", "Enter", "third")
    screen = terminal.wait_for("third")
    assert re.search(r"first +│.*\n.*│ second +│.*\n.*│ third", screen), screen
    terminal.keys("Escape")
    terminal.wait_until_gone("third")
    terminal.keys("Tab", "Tab", "C-p", "clos", "Enter", "y")
    wait_for(lambda: [session.name for session in store.opened()] == ["three"], terminal.screen)
    terminal.wait_for("1/1")
