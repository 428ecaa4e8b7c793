"""The quickstart's tour: the real Claude Code against a scripted API, in a scratch home, repository and tmux server.

On a terminal the user presses the keys, and the status line says which. Without one, the same steps run as commands.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scripted_api import ScriptedApi, claude_environment, skip_onboarding

PROMPTS = {"fix-greeting": "Fix the greeting", "add-farewell": "Add a farewell", "tidy-up": "Tidy up"}
FAREWELL = "That is the loop. Esc, then exit, deletes all that the tour made."
# Leaving and coming back take no prefix key, which the user's own tmux would catch first.
TMUX_CONF = """set -g mouse on
set -g focus-events on
set -g status 2
set -g status-format[1] '#[fill=blue,bg=blue,fg=brightwhite,bold] #{@step}'
set -g status-left ''
set -g status-right 'F1: the dashboard '
bind -n F1 run-shell -b 'ccmux dashboard'
"""


class Step(NamedTuple):
    hint: str
    is_done: Callable[[], bool]
    command: str


class Tour:
    def __init__(self, scratch: Path, ccmux: Path, api: ScriptedApi) -> None:
        self.home = scratch / "home"
        self.repo = self.home / "demo"
        self.api, self.is_over = api, threading.Event()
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
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=self.repo, env=self.env, text=True, **streams)
        if check and done.returncode:
            sys.exit(f"quickstart: {command[0]} {command[1]} failed\n{done.stdout}")
        return str(done.stdout.rstrip())

    def file(self, session: str, name: str) -> Path:
        return self.home / "worktrees/demo" / session / name

    def set_the_scene(self) -> None:
        self.repo.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Tour\nemail = tour@example.com\n")
        (self.home / ".tmux.conf").write_text(TMUX_CONF)
        (self.home / ".bashrc").write_text("PS1='$ '\n")
        (self.repo / "greet.sh").write_text("echo Helo, world\n")
        (self.repo / "NOTES.md").write_text("A week of thinking.\n")
        self.run("git", "init", "-qb", "main")
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "Greet the world")
        skip_onboarding(self.home, self.repo)
        self.run("ccmux", "init")
        self.run("ccmux", "config", "set", "projects.demo.preMerge", "sh greet.sh")
        self.run("ccmux", "config", "set", "notify", '{"message": false, "bell": false}')
        self.run("tmux", "-u", "new-session", "-d", "-s", "ccmux", "-n", "shell", "bash; tmux detach-client")

    def start_the_agents(self) -> None:
        def shell(command: str) -> dict[str, Any]:
            return {"tool": "Bash", "input": {"command": command}}

        def say_farewell(request: dict[str, Any]) -> dict[str, Any]:
            return shell(f"echo echo {'See you' if 'See you' in str(request['messages'][-1]) else 'Goodbye'} > bye.sh")

        greet = {"file_path": str(self.file("fix-greeting", "greet.sh"))}
        ways = [{"label": word, "description": f'It prints "{word}"'} for word in ("Goodbye", "See you")]
        question = {"question": "Which farewell?", "header": "Farewell", "multiSelect": False, "options": ways}
        scripts: list[list[Any]] = [
            [
                {"tool": "Read", "input": greet},
                {"tool": "Edit", "input": greet | {"old_string": "Helo", "new_string": "Hello"}},
                {"tool": "Write", "input": {"file_path": str(self.repo / "LOG.md"), "content": "Fixed.\n"}},
                shell("git commit -qam 'Fix the greeting'"),
                "I fixed the typo. I also tried to write in your own checkout, by mistake, and the guard refused.",
            ],
            [
                {"tool": "AskUserQuestion", "input": {"questions": [question]}},
                say_farewell,
                shell("git add bye.sh && git commit -qm 'Add a farewell'"),
                "It is in `bye.sh`.",
            ],
            [shell("rm NOTES.md"), "I deleted NOTES.md, which looked unused."],
        ]
        self.api.scripts = dict(zip(PROMPTS.values(), scripts, strict=True))
        self.api.otherwise = "I am only a script. A real agent would now act on that."
        for name, prompt in PROMPTS.items():
            mode = "manual" if name == "fix-greeting" else "acceptEdits"
            self.run(
                "ccmux", "new", name, "-d", "--prompt", prompt, "--", "--permission-mode", mode, "--allowedTools=Bash"
            )
            self.run("ccmux", "wait", name, "--timeout", "90", check=False)

    def steps(self) -> list[Step]:
        def has(file: Path, words: str = "") -> Callable[[], bool]:
            return lambda: file.exists() and words in file.read_text()

        def has_landed() -> bool:
            return has(self.repo / "greet.sh", "Hello")() and has(self.repo / "bye.sh")()

        return [
            Step(
                "Answer: fix-greeting asks to make this edit. Ctrl-Y allows it.",
                has(self.file("fix-greeting", "greet.sh"), "Hello"),
                "answer fix-greeting allow",
            ),
            Step(
                "Answer: add-farewell has a question. Press 1 or 2.",
                has(self.file("add-farewell", "bye.sh")),
                "answer add-farewell 1",
            ),
            Step(
                "Rewind: tidy-up deleted your notes. Select it; Ctrl-R, Enter, y.",
                has(self.file("tidy-up", "NOTES.md")),
                "rewind tidy-up -y",
            ),
            Step(
                "Review: select fix-greeting; Ctrl-D. c comments, s sends; m, y merges.",
                has(self.repo / "greet.sh", "Hello"),
                "diff fix-greeting",
            ),
            Step(
                "Land: select add-farewell; Ctrl-G, y tests the result and merges it.",
                has_landed,
                "merge fix-greeting add-farewell",
            ),
        ]

    def guide(self) -> None:
        steps = self.steps()
        for number, step in enumerate(steps, 1):
            self.run("tmux", "set", "-g", "@step", f"{number}/{len(steps)} {step.hint}", check=False)
            while not (step.is_done() or self.is_over.wait(0.2)):
                pass
        self.run("tmux", "set", "-g", "@step", FAREWELL, check=False)

    def be_driven(self) -> bool:
        threading.Thread(target=self.guide, daemon=True).start()
        self.run(
            "tmux",
            "send-keys",
            "-t",
            "=ccmux:shell",
            "until tmux lsc | grep -q .; do sleep .1; done; clear; ccmux",
            "Enter",
        )
        subprocess.run(["tmux", "-u", "attach", "-t", "=ccmux:shell"], env=self.env)
        self.is_over.set()
        return True

    def play(self) -> bool:
        for command in ("list", *(step.command for step in self.steps()), "list -a"):
            print(f"$ ccmux {command}\n{self.run('ccmux', *shlex.split(command))}\n", flush=True)
            self.run("ccmux", "wait", *PROMPTS, "--timeout", "90", check=False)
        has_landed, is_back = self.steps()[-1].is_done(), self.file("tidy-up", "NOTES.md").exists()
        refused = not (self.repo / "LOG.md").exists() and "PreToolUse" in json.dumps(self.api.requests)
        print(f"Two sessions {'landed on main' if has_landed else 'DID NOT LAND'}.")
        print(f"The deleted notes {'came back' if is_back else 'DID NOT COME BACK'}.")
        print(f"A write to the main checkout was {'refused by the guard' if refused else 'NOT REFUSED'}.")
        return has_landed and is_back and refused

    def clear_up(self) -> None:
        if self.repo.is_dir():
            self.run(
                "ccmux", "close", "-f", *(folder.name for folder in self.home.glob("worktrees/demo/*")), check=False
            )
            self.run("tmux", "kill-server", check=False)


def main() -> int:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):  # as an exception, these let us clear up
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="ccmux-tour-", ignore_cleanup_errors=True) as scratch, ScriptedApi() as api:
        tour = Tour(Path(scratch).resolve(), Path(sys.argv[1]), api)
        try:
            print("Starting three agents in a scratch repository…", file=sys.stderr)
            tour.set_the_scene()
            tour.start_the_agents()
            went_well = tour.be_driven() if sys.stdin.isatty() and sys.stdout.isatty() else tour.play()
        finally:
            tour.clear_up()
    print('\nNext, in a repository of your own:\n  ccmux new "Fix the flaky login test"\n  ccmux')
    return 0 if went_well else 1


if __name__ == "__main__":
    sys.exit(main())
