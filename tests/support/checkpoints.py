"""Turns played by a shell, through the hooks that a session really gives Claude Code."""

import json
import os
import stat
import uuid

from ccmux import config
from ccmux.agents import status
from ccmux.reporter import Reporter
from ccmux.system import trees
from ccmux.workflows import rewind
from tests.support import agents
from tests.support.lab import put


class Agreeing(Reporter):
    asked = ""

    def confirm(self, question, detail=""):
        self.asked = f"{question}\n{detail}"
        return True


class Played:
    """A session with the stand-in `claude`, whose part this plays."""

    def __init__(self, lab, repo, name="fix"):
        self.lab, self.session = lab, agents.new(lab, name, repo)
        self.worktree, self.prompt_id = self.session.worktree, ""
        agents.launch(lab, self.session)

    def hook(self, event, **fields):
        hook = json.loads(self.session.files.settings.read_text())["hooks"][event][0]["hooks"][0]
        known = {"prompt_id": self.prompt_id, "session_id": status.read(self.session).conversation}
        payload = {"hook_event_name": event, "cwd": str(self.worktree), **known, **fields}
        said = self.lab.run(hook["command"], *hook["args"], input=json.dumps(payload)).stdout
        return json.loads(said) if said else {}

    def begin(self, prompt="work"):
        self.prompt_id = str(uuid.uuid4())
        conversation = status.read(self.session).conversation
        transcript = self.lab.home / f".claude/projects/p/{conversation}.jsonl"
        record = {"type": "user", "turnPromptId": self.prompt_id, "message": {"role": "user", "content": prompt}}
        put(transcript, (transcript.read_text() if transcript.exists() else "") + json.dumps(record) + "\n")
        return self.hook("UserPromptSubmit", prompt=prompt)

    def shell(self, script):
        return self.lab.run("bash", "-ec", script, cwd=self.worktree).stdout

    def end(self):
        said = self.hook("Stop")
        agents.reaches(self.lab, self.session, "idle")
        return said

    def turn(self, script, prompt="work"):
        self.begin(prompt)
        agents.reaches(self.lab, self.session, "working")
        self.shell(script)
        return self.end()

    def rewind(self, point="", **options):
        self.reporter = Agreeing()
        return rewind.rewind(config.load(), self.session, self.reporter, str(point), **options)

    def undo(self):
        return rewind.undo(config.load(), self.session, Agreeing())

    def state(self):
        return state(self.lab, self.worktree)


def state(lab, worktree):
    """Every byte, mode and link, the index and HEAD."""
    found = {}
    for path, about in trees.walk(worktree, lambda path, _: path.rpartition("/")[2] == ".git"):
        whole = worktree / path
        content = os.readlink(whole) if whole.is_symlink() else whole.read_bytes() if whole.is_file() else None
        found[path] = (stat.filemode(about.st_mode), content)
    head = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    asked = (("ls-files", "--stage"), head, ("diff", "--cached", "--name-status"))  # the last leaves out `add -N`
    return found, [lab.git(worktree, "--no-optional-locks", *question) for question in asked]
