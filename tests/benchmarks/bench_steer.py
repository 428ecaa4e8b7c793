import itertools
import os
import pty
import select
import shutil
import statistics
import subprocess
import termios
import time

import psutil

from ccmux.agents import send, status
from contrib.scripted_api import ScriptedApi
from tests.benchmarks.harness import PYTHON, Figure, against_python, seconds
from tests.support import agents
from tests.support.lab import bash

IDLE_SECONDS = 20


class Dashboard:
    """`ccmux dashboard` on a terminal of its own, up to the frame that shows the sessions."""

    def __init__(self, lab, words=b"waiting"):
        self._terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._process = subprocess.Popen(["ccmux", "dashboard"], env=lab.env, cwd=lab.home, **streams)
        os.close(theirs)
        self.pid = self._process.pid
        self.read_until(words)

    def type(self, keys):
        os.write(self._terminal, keys)

    def drain(self, seconds):
        until = time.monotonic() + seconds
        while select.select([self._terminal], [], [], max(0, until - time.monotonic()))[0]:
            os.read(self._terminal, 65536)

    def read_until(self, words):
        seen = b""
        while words not in seen:
            seen += os.read(self._terminal, 65536)

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)


def first_frame(lab, rounds=9):
    ours, bare, opened = [], [], []
    for _ in range(rounds + 1):
        ours.append(seconds(lambda: opened.append(Dashboard(lab))))
        opened.pop().close()
        bare.append(seconds(lambda: lab.run(*PYTHON)))
    ours, bare = statistics.median(ours[1:]), statistics.median(bare[1:])
    note = f"{ours * 1000:.0f} ms against {bare * 1000:.0f} ms"
    return Figure("The dashboard's first frame, 20 sessions", ours / bare, 30, note=note)


def calls_a_refresh(lab, session, refreshes=5):
    """Each refresh is known by the words that it picks up from the pane in the preview."""
    log, tty = lab.home / "calls", lab.tmux("display", "-p", "-t", agents.pane(session), "#{pane_tty}")
    lab.program("tmux", f'#!/bin/sh\necho >> {log}\nexec {shutil.which("tmux")} "$@"\n')
    dashboard, counts = Dashboard(lab), []
    for _ in range(refreshes + 3):
        words = os.urandom(4).hex()
        with open(tty, "w") as pane:
            print(words, file=pane)
        dashboard.read_until(words.encode())
        counts.append(len(log.read_text()))
    dashboard.close()
    (lab.bin / "tmux").unlink()
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(counts[2:]))


def cpu_seconds(pid):
    with open(f"/proc/{pid}/schedstat") as stat:  # in nanoseconds: psutil counts in hundredths of a second
        return int(stat.read().split()[0]) / 1e9


def status_lag(lab, repo):
    """With the real Claude Code, from an act for which no hook fires to the status that follows it."""
    scripts = {"ask": [bash("sleep 60; touch late")]}
    with ScriptedApi(scripts) as api:
        lab.use_real_claude(api)
        session, lags = agents.new(lab, "real", repo, *agents.MANUAL), {}

        def timed(what, act, state):
            act()
            lags[what] = seconds(lambda: agents.reaches(lab, session, state))

        def answer(key):
            send.send(session, "[[ask]] go")
            agents.reaches(lab, session, "waiting")
            time.sleep(2)  # Claude Code ignores a key that comes too soon
            agents.press(lab, session, key)

        timed("Esc at a dialog", lambda: answer("Escape"), "idle")
        timed("approval", lambda: answer("Enter"), "working")
        timed("Esc in a tool", lambda: agents.press(lab, session, "Escape"), "idle")
        timed("SIGKILL", agents.agent_process(session).kill, "failed")
    note = ", ".join(f"{what} {lag:.1f}" for what, lag in lags.items())
    return Figure("The status's longest lag", max(lags.values()), 2, "s", note)


def measure(lab):
    repo, sessions = lab.make_repo(), []

    def grow_to(number):
        sessions.extend(agents.new(lab, f"s{at}", repo) for at in range(len(sessions), number))

    grow_to(5)
    agents.pretend(lab, sessions[0], "waiting")
    few = calls_a_refresh(lab, sessions[0])

    grow_to(20)
    for session in sessions:
        agents.pretend(lab, session, "idle")
    launchers = [status.read(session).window.launcher for session in sessions]
    before = sum(map(cpu_seconds, launchers))
    time.sleep(IDLE_SECONDS)
    used = sum(map(cpu_seconds, launchers)) - before
    yield Figure("20 idle sessions", 100 * used / IDLE_SECONDS, 1, "% of a core")
    largest = max(psutil.Process(pid).memory_info().rss for pid in launchers)
    yield Figure("The largest of their launchers", largest / 1e6, 20, "MB resident")

    agents.pretend(lab, sessions[0], "waiting")
    yield against_python(lab, "`status`, 20 sessions", 6, lambda: lab.ccmux("status"))
    yield against_python(lab, "`next`, 20 sessions", 12, lambda: lab.ccmux("next"))
    yield first_frame(lab)

    grow_to(100)
    many = calls_a_refresh(lab, sessions[0])
    yield Figure("tmux calls in a refresh, 100 sessions", many / few, 1, "× 5 sessions", f"{many:g} against {few:g}")
    yield status_lag(lab, repo)
