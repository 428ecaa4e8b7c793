"""The quickstart's tour: the real Claude Code against a scripted API, in a scratch home, repository and tmux server."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from scripted_api import ScriptedApi, claude_environment, skip_onboarding

NAME = "fix-greeting"
FAREWELL = """\
My edit in my own worktree went through; the guard refused the other write.
In the shell below, try `ccmux list`, `ccmux diff` or `ccmux dashboard`.
Type `exit` there to leave. Everything that the tour made is then deleted."""


class Tour:
    def __init__(self, scratch: Path, ccmux: Path, api: ScriptedApi) -> None:
        self.home = scratch / "home"
        self.repo = self.home / "demo"
        self.worktree = self.home / "worktrees/demo" / NAME
        self.api = api
        self.tool_results: list[dict[str, Any]] = []
        self.finished = threading.Event()
        self.env = claude_environment(api.url) | {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(ccmux.parent), os.environ["PATH"]]),
            "SHELL": shutil.which("bash") or "/bin/sh",
            "TERM": os.environ.get("TERM", "xterm-256color"),
            "LANG": os.environ.get("LANG", "C.UTF-8"),
            "PAGER": "cat",
            "TMUX_TMPDIR": str(scratch),
            "CLAUDE_CODE_TMPDIR": str(scratch),
        }

    def run(self, *command: str | Path, check: bool = True) -> str:
        done = subprocess.run(
            command, cwd=self.repo, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if check and done.returncode:
            sys.exit(f"quickstart: {command[0]} {command[1]} failed\n{done.stderr}")
        return done.stdout.rstrip()

    def set_the_scene(self) -> None:
        self.repo.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Tour\nemail = tour@example.com\n")
        (self.home / ".tmux.conf").write_text("set -g mouse on\nset -g focus-events on\nset -g status-right ''\n")
        # Leaving takes no tmux key, which the user's own tmux would catch first.
        (self.home / ".bashrc").write_text("PS1='$ '\ntrap 'tmux detach-client' EXIT\n")
        (self.repo / "greet.py").write_text('print("Helo, world")\n')
        self.run("git", "init", "-qb", "main")
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "Greet the world")
        skip_onboarding(self.home, self.repo)
        self.run("ccmux", "init")
        self.run("ccmux", "config", "set", "projects.demo.panes", '[{"split": "below", "size": 20}]')

    def start_the_agent(self, pause: float) -> None:
        greet = {"file_path": str(self.worktree / "greet.py")}
        turns: list[dict[str, Any]] = [
            {"tool": "Read", "input": greet},
            {
                "text": "I'll fix the typo.",
                "tool": "Edit",
                "input": greet | {"old_string": "Helo", "new_string": "Hello"},
            },
            {
                "text": "Now a mistake that agents make: writing to the main checkout.",
                "tool": "Write",
                "input": {"file_path": str(self.repo / "NOTES.md"), "content": "Fixed the greeting.\n"},
            },
        ]
        self.api.scripts["tour"] = [*(turn | {"delay": pause} for turn in turns), self._farewell]
        self.run(
            "ccmux", "new", NAME, "-d", "--prompt", "[[tour]] Fix the greeting", "--", "--permission-mode=acceptEdits"
        )

    def _farewell(self, request: dict[str, Any]) -> str:
        blocks = [block for message in request["messages"] for block in message["content"] if isinstance(block, dict)]
        self.tool_results = [block for block in blocks if block["type"] == "tool_result"]
        self.run("tmux", "select-pane", "-t", "{bottom}", check=False)
        self.finished.set()
        return FAREWELL

    def report(self) -> bool:
        if not self.finished.wait(90):
            sys.exit(f"quickstart: Claude Code did not finish the tour. Its screen:\n{self.run('ccmux', 'peek', NAME)}")
        edited = "Hello" in (self.worktree / "greet.py").read_text()
        refused = not (self.repo / "NOTES.md").exists() and bool(self.tool_results[-1].get("is_error"))
        print(f"$ ccmux list\n{self.run('ccmux', 'list')}\n")
        print(f"The agent's edit of greet.py in its worktree {'succeeded' if edited else 'FAILED'}.")
        print(f"Its write to the main checkout was {'refused by the guard' if refused else 'NOT REFUSED'}:")
        print(f"  {self.tool_results[-1]['content']}")
        return edited and refused

    def clear_up(self) -> None:
        for session in json.loads(self.run("ccmux", "list", "--json", check=False) or "[]"):
            self.run("ccmux", "close", "-f", f"{session['project']}:{session['name']}", check=False)
        self.run("tmux", "kill-server", check=False)


def main() -> int:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):  # as an exception, these let us clear up
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="ccmux-tour-", ignore_cleanup_errors=True) as scratch, ScriptedApi() as api:
        tour = Tour(Path(scratch).resolve(), Path(sys.argv[1]), api)
        watching = sys.stdin.isatty() and sys.stdout.isatty()
        try:
            tour.set_the_scene()
            tour.start_the_agent(pause=1.5 if watching else 0)
            if watching:
                subprocess.run(["ccmux", "attach", NAME], env=tour.env)
            went_well = watching or tour.report()
        finally:
            tour.clear_up()
    print('\nNext, in a repository of your own:\n  ccmux new fix-login --prompt "Fix the login bug"')
    return 0 if went_well else 1


if __name__ == "__main__":
    sys.exit(main())
