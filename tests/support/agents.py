"""Sessions made and watched in-process, which costs a fraction of the `ccmux` command."""

import contextlib
import json
import os
import sys
import time
from pathlib import Path
from unittest import mock

import psutil

from ccmux import config
from ccmux.agents import status
from ccmux.claude import folders
from ccmux.reporter import Reporter
from ccmux.sessions import projects
from ccmux.workflows import create
from contrib.scripted_api import texts
from tests.support.lab import asked, put, wait_for
from tests.support.terminal import Terminal

MANUAL = ("--permission-mode", "manual")


def new(lab, name, repo, *claude_args, **asked):
    with mock.patch.dict(os.environ, lab.env):
        settings = config.load()
        request = create.Request(name, projects.find(settings, str(repo)), claude_args=claude_args, **asked)
        return create.create(settings, request, Reporter())


def launch(lab, session):
    """The stand-in's latest start in this session."""
    return lab.launch_of({"worktree": str(session.worktree), "name": session.name})


def agent_process(session):
    """The launcher's other children are the tmux calls that come and go."""
    launcher = psutil.Process(status.read(session).window.launcher)
    return min(launcher.children(), key=lambda child: (child.create_time(), child.pid))


def pane(session):
    return status.read(session).window.pane


def screen(lab, session):
    window = status.read(session).window
    return lab.tmux("capture-pane", "-p", "-t", window.pane) if window else "no window"


def shows(lab, session, words):
    wait_for(lambda: words in screen(lab, session), lambda: f"{words!r} in:\n{screen(lab, session)}")


def press(lab, session, *keys):
    lab.tmux("send-keys", "-t", pane(session), *keys)


def press_until(lab, session, key, done):
    """Claude Code ignores a key that comes just after a dialog has opened."""
    for _ in range(30):
        press(lab, session, key)
        with contextlib.suppress(AssertionError):
            return wait_for(lambda: done(screen(lab, session)), seconds=1.5)
    raise AssertionError(screen(lab, session))


def reaches(lab, session, state, detail=None):
    def reached():
        now = status.read(session)
        return now.state == state and detail in (None, now.detail) and now

    return wait_for(reached, lambda: f"{state} {detail}: {status.read(session)}\n{screen(lab, session)}")


def prompts(api):
    """The user's texts in the newest request of a conversation."""
    turns = asked(api)
    return [text for turn in turns[-1:] for said in turn["messages"] if said["role"] == "user" for text in texts(said)]


def pretend(lab, session, state, waiting_for="permission prompt"):
    """Have the stand-in `claude` write what the real one would, and wait for the launcher to follow."""
    pid = launch(lab, session)["pid"]
    now = int(time.time() * 1000)
    entry = {"status": {"working": "busy"}.get(state, state), "startedAt": now, "statusUpdatedAt": now}
    put(lab.home / f".claude/sessions/{pid}.json", json.dumps(entry | {"waitingFor": waiting_for}))
    return reaches(lab, session, state)


def converse(lab, session, prompt, reply):
    """Give the stand-in a transcript."""
    said = (("user", prompt), ("assistant", [{"type": "text", "text": reply}]))
    lines = [json.dumps({"type": role, "message": {"role": role, "content": content}}) for role, content in said]
    put(folders.project_dir(session.worktree) / f"{session.first_conversation}.jsonl", "\n".join([*lines, ""]))


def attach(lab, size=(80, 24)):
    """A terminal that shows a shell in a tmux session of the user's own."""
    lab.tmux("new-session", "-d", "-s", "mine", "-n", "shell", "-c", lab.home, "env", "PS1=$ ", "bash", "--norc")
    terminal = Terminal(lab, "tmux", "-u", "attach", "-t", "mine", size=size)
    terminal.wait_for("0:shell")
    return terminal


def window_in_view(lab):
    return lab.tmux("list-clients", "-F", "#{window_name}")


def click(terminal, words):
    y, line = next((y, line) for y, line in enumerate(terminal.screen().split("\n"), 1) if words in line)
    x = line.index(words) + 1
    terminal.type(f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")


def python_in(folder):
    """This Python and its packages, by a path that runs through the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.symlink_to(Path(sys.prefix))
    return folder / "bin/python"
