"""Starting runs and waiting for them, without the cost of a `ccmux list` at each look."""

import json
import os
import random
import string
import uuid
from unittest import mock

from ccmux import config
from ccmux.agents import status
from ccmux.claude import folders
from ccmux.reporter import Reporter
from ccmux.runs import logs, progress, runner, spec
from ccmux.sessions import lookup, projects, store
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Run, Session
from ccmux.workflows import create
from contrib.scripted_api import texts
from tests.support.lab import put, wait_for

# Made up here, so that no scanner finds a token in this file.
SECRET = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))


def auto(lab, repo, *args, name="job", env=None):
    """A new run. As root it gets no IS_SANDBOX, since a real user has none."""
    started = lab.ccmux("auto", name, "--detach", *args, cwd=repo, env={"IS_SANDBOX": None} | (env or {}))
    assert "sandboxed" in started.stderr
    return lookup.find(name)


def worked(lab, repo, goal, *claude_args, **limits):
    """A run whose loop is worked in this process, so that it can be patched. Returns it, its ending and its pauses."""
    lab.configure(projects={"app": {"path": str(repo), "setup": "exec sleep 900"}})  # keeps its own loop from starting
    os.environ.update(lab.env)
    settings, pauses = config.load(), []
    request = create.Request("job", projects.find(settings, "app"))
    session = create.create(settings, spec.request(spec.Run(goal, **limits), request), Reporter())
    claude = [str(lab.bin / "claude"), *claude_args, "--settings", str(session.files.settings)]
    with mock.patch.object(runner.Loop, "_pause", side_effect=pauses.append):
        return session, runner.Loop(settings, session, claude).work(), pauses


def log_of(session):
    return "\n".join(logs.read(session, None))


def ended(session):
    """Its status, once the launcher has published the end."""
    wait_for(lambda: status.read(session).state in ("done", "failed"), lambda: f"the end of:\n{log_of(session)}", 120)
    return status.read(session)


def iterations(session):
    return progress.read(session).iterations


def screen(lab, session):
    return lab.screen({"window": status.read(session).window.id})


def prompts(body):
    return [text for message in body["messages"] if message["role"] == "user" for text in texts(message)]


def in_order(*turns):
    """Scripted turns that are played once each, whatever the conversation holds. The last one repeats."""
    left = list(turns)
    return [lambda body: left.pop(0) if len(left) > 1 else left[0]] * 50


def recorded(lab, repo, name="job", **fields):
    """A session that is only a record: closed, unless the fields say otherwise."""
    usual = {
        "id": os.urandom(6).hex(),
        "phase": Phase.CLOSED,
        "project": repo.name,
        "repo": repo,
        "git_dir": repo / ".git",
        "worktree": lab.home / "worktrees" / repo.name / name,
        "branch": f"ccmux/{name}",
        "owns_branch": True,
        "base": "",
        "target": "main",
        "port": 20000,
        "first_conversation": str(uuid.uuid4()),
        "created_at": 1.0,
        "run": Run("work"),
    }
    session = Session(name=name, **usual | fields)
    store.save(session)
    session.files.folder.mkdir(parents=True, exist_ok=True)
    return session


def transcribe(session, *said):
    """Give a recorded session a conversation, in which the user and the agent take turns."""
    rows = [
        {
            "type": (role := ("user", "assistant")[number % 2]),
            "uuid": str(uuid.uuid4()),
            "sessionId": session.first_conversation,
            "cwd": str(session.worktree),
            "timestamp": "2026-01-01T00:00:00Z",
            "message": {"role": role, "content": [{"type": "text", "text": words}]},
        }
        for number, words in enumerate(said)
    ]
    home = session.files.claude if session.sandboxed else folders.config_dir()
    file = home / "projects" / folders.slug(session.worktree) / f"{session.first_conversation}.jsonl"
    put(file, "".join(json.dumps(row) + "\n" for row in rows))
