"""A disposable user: a home, an environment built from nothing, a tmux server and repositories of its own."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from contrib import scripted_api

CHECKOUT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("CCMUX_TEST_TOOLS", CHECKOUT / ".tools"))  # tests/run fills it
REAL_CLAUDE = TOOLS / "node_modules/.bin/claude"
CCMUX = Path(sys.executable).with_name("ccmux")
# Not under the temp folder, where the guard allows writes. Short, because unix sockets live in it.
LABS = Path("/var/tmp")
SYSTEM_PATH = [Path(found).parent for tool in ("tmux", "git") if (found := shutil.which(tool))]

# The tests commit and collect garbage hundreds of times. None of this changes what git keeps or drops.
GIT_CONFIG = """[maintenance]\nauto = false\n[core]\nfsync = none\n[pack]\nthreads = 1
[gc]\nwriteCommitGraph = false\n[repack]\nupdateServerInfo = false
[user]\nname = Dev\nemail = dev@example.com
"""

# Records how it was started, then sleeps.
STAND_IN = """#!{python} -IS
import json, os, sys
if sys.argv[1:] == ["--version"]:
    sys.exit(print("2.1.358 (Claude Code)"))
if sys.argv[1:] == ["auth", "status"]:
    sys.exit()
if "--init-only" in sys.argv:  # as if its hook had run
    given = os.path.dirname(sys.argv[sys.argv.index("--settings") + 1])
    sys.exit(print('{{"at": 0}}', file=open(given + "/../inbox/trial.jsonl", "a"), flush=True))
stdin = None if os.isatty(0) else sys.stdin.read()
launch = dict(argv=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ), stdin=stdin, pid=os.getpid())
with open({log!r}, "a") as log:
    log.write(json.dumps(launch) + "\\n")
os.execv("/bin/sleep", ["sleep", "900"])
"""
# The same answers, to begin a stand-in that is a shell script.
PASSES_CHECKS = """#!/bin/sh
[ "$1" = --version ] && exec echo "2.1.358 (Claude Code)"
for word; do case $word in */given/trial.json) exec echo '{"at": 0}' >>"${word%/given/*}/inbox/trial.jsonl"; esac; done
"""


def keep_in_memory():
    """Give this process a tmpfs of its own for its labs, since the tests make and delete files by the million."""
    global LABS
    libc, (private, recursive, new_mounts) = ctypes.CDLL(None), (1 << 18, 1 << 14, 0x20000)
    if sys.platform == "linux" and not libc.unshare(new_mounts):
        (folder := LABS / "m").mkdir(exist_ok=True)
        if not libc.mount(None, b"/", None, private | recursive, None) and not libc.mount(
            b"x", bytes(folder), b"tmpfs", 0, None
        ):
            LABS = folder


def wait_for(condition, what="a condition", seconds=60):
    """Poll until the condition gives something true, and return that. `what` may be a function, called on failure."""
    deadline = (asked_at := time.monotonic()) + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        # A condition that starts a program would take the processor from what it waits for.
        time.sleep(min(1, max(0.05, 2 * (time.monotonic() - asked_at))))
        asked_at = time.monotonic()
    return value


def put(path, text="# fixture\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def bash(command):
    """A turn of the scripted API."""
    return {"tool": "Bash", "input": {"command": command}}


def write(path, content="written\n"):
    return {"tool": "Write", "input": {"file_path": str(path), "content": content}}


def asked(api):
    """The body of each request for a turn of the conversation."""
    return [request["body"] for request in api.requests if (request["body"] or {}).get("tools")]


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def ask_each(processes, question):
    """The answers by pid, of those that have not ended meanwhile."""
    answers = {}
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            answers[process.pid] = question(process)
    return answers


class Lab:
    def __init__(self, ccmux=CCMUX, home="home", root=None):
        self._older = set(psutil.pids())
        prefix = "lab" if LABS.name == "tmp" else "l"  # format 1's fixture needs every lab's path to be as long
        self.root = root or Path(tempfile.mkdtemp(prefix=prefix, dir=LABS)).resolve()
        self.root.mkdir(parents=True, exist_ok=not root)
        self.home, self.bin, self.tmp = self.root / home, self.root / "bin", self.root / "t"
        for folder in (self.home, self.bin, self.tmp):
            folder.mkdir()
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(map(str, dict.fromkeys([self.bin, *SYSTEM_PATH, Path("/usr/bin"), Path("/bin")]))),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "TZ": "UTC",
            "TMUX_TMPDIR": str(self.tmp),
            "GIT_CONFIG_NOSYSTEM": "1",
            "CCMUX_LAB": str(self.root),  # marks the processes that are ours to end
            "XDG_LAB_DIR": str(self.root),  # and so does this, which a tmux server that ccmux starts keeps
        }
        put(self.home / ".gitconfig", GIT_CONFIG)
        put(self.home / ".tmux.conf", "")
        (self.bin / "ccmux").symlink_to(ccmux)
        self.program("claude", STAND_IN.format(python=Path(sys.executable).resolve(), log=str(self.root / "launches")))

    def program(self, name, script):
        """Put a program on PATH."""
        (self.bin / name).unlink(missing_ok=True)
        put(self.bin / name, script).chmod(0o755)

    def use_real_claude(self, api):
        assert REAL_CLAUDE.exists(), f"{REAL_CLAUDE} is missing: tests/run installs it"
        (self.bin / "claude").unlink()
        (self.bin / "claude").symlink_to(REAL_CLAUDE.resolve())
        self.env |= scripted_api.claude_environment(api.url)
        self.env |= {"CLAUDE_CODE_TMPDIR": str(self.tmp), "IS_SANDBOX": "1"}  # the second lets root use bypass mode
        scripted_api.skip_onboarding(self.home, *self.home.glob("code/*"))
        put(self.home / ".claude/settings.json", json.dumps({"skipDangerousModePermissionPrompt": True}))

    def run(self, *argv, cwd=None, input="", check=True, env=None, timeout=120):
        """Run a program with no terminal. A None in `env` unsets the variable."""
        done = subprocess.run(
            list(map(str, argv)), **self._context(cwd, env), input=input, capture_output=True, timeout=timeout
        )
        if check:
            assert done.returncode == 0, (
                f"{' '.join(map(str, argv))[:200]}: exit {done.returncode}\n{done.stderr[-2000:]}"
            )
        return done

    def spawn(self, *argv, cwd=None, env=None):
        """Start a program, as the leader of its own process group."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(list(map(str, argv)), **self._context(cwd, env), **pipes)

    def _context(self, cwd, env):
        env = {name: value for name, value in (self.env | (env or {})).items() if value is not None}
        return {"cwd": cwd or self.home, "env": env, "errors": "replace", "start_new_session": True}

    def ccmux(self, *args, **options):
        return self.run("ccmux", *args, **options)

    def json(self, *args, **options):
        return json.loads(self.ccmux(*args, "--json", **options).stdout)

    def refused(self, *args, code=1, **options):
        """The message of a ccmux command that must fail cleanly."""
        done = self.ccmux(*args, check=False, **options)
        assert done.returncode == code, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr and "a bug in ccmux" not in done.stderr, done.stderr
        return done.stderr

    def git(self, repo, *args, **options):
        return self.run("git", "-C", repo, *args, **options).stdout.strip()

    def commit(self, repo, name, text="changed\n"):
        put(Path(repo) / name, text)
        self.git(repo, "add", "--", name)
        self.git(repo, "commit", "-qm", f"Change {name}")
        return self.git(repo, "rev-parse", "HEAD")

    def tmux(self, *args, **options):
        return self.run("tmux", "-u", *args, **options).stdout.rstrip("\n")

    def configure(self, **keys):
        put(self.home / ".ccmux/config.json", json.dumps(keys)).chmod(0o600)

    def make_repo(self, name="app", branch="main", files=("README.md",), ignore=".env\n"):
        repo = self.home / "code" / name
        for file in files:
            put(repo / file)
        put(repo / ".gitignore", ignore)
        self.git(repo, "init", "-qb", branch)
        self.git(repo, "add", "-A")
        self.git(repo, "commit", "-qm", "Start")
        if (self.home / ".claude.json").exists():
            scripted_api.skip_onboarding(self.home, repo)
        return repo

    def new(self, name, repo, *args, **options):
        """A new session, as `--json` gives it."""
        return json.loads(self.ccmux("new", name, "--detach", "--json", *args, cwd=repo, **options).stdout)

    def listed(self, name):
        """The newest session of this name, as `list` gives it."""
        return [session for session in self.json("list", "-a") if session["name"] == name][-1]

    def wait_for_status(self, name, *states):
        looked_at = time.monotonic()

        def reached():
            """`list` is slow, so it is asked when a launcher has written such a status, and every few seconds."""
            nonlocal looked_at
            written = ""
            with contextlib.suppress(FileNotFoundError):
                written = "".join(file.read_text() for file in self.home.glob(".ccmux/sessions/*/status.json"))
            is_likely = not {"stopped", "closed", "queued"}.isdisjoint(states) or any(
                f'"{it}"' in written for it in states
            )
            if not is_likely and written and time.monotonic() - looked_at < 3:
                return None
            session, looked_at = self.listed(name), time.monotonic()
            return session["status"] in states and session

        def seen():
            session = self.listed(name)
            return f"{name} to be {states}: {session}\n{session['window'] and self.screen(session)}"

        return wait_for(reached, seen)

    def screen(self, session):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-200", "-t", session["window"])

    def wait_for_screen(self, session, text):
        wait_for(lambda: text in self.screen(session), lambda: f"{text!r} in:\n{self.screen(session)}")

    def launches(self, session):
        """Each time that the stand-in started in this session's worktree: argv, cwd, env, stdin and pid."""
        log = self.root / "launches"
        rows = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
        return [row for row in rows if row["cwd"] == session["worktree"]]

    def launch_of(self, session):
        return wait_for(lambda: self.launches(session), f"claude to start in {session['name']}")[-1]

    def processes(self):
        """The live processes that were started in this lab."""
        found = []
        for pid in set(psutil.pids()) - self._older:
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (
                    str(self.root) in map(process.environ().get, ("CCMUX_LAB", "XDG_LAB_DIR"))
                    and process.pid != os.getpid()
                ):
                    found.append(process)
        return found

    def process_names(self):
        return set(ask_each(self.processes(), psutil.Process.name).values())

    def command_lines(self):
        return ask_each(self.processes(), lambda process: " ".join(process.cmdline()))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for _ in range(20):  # a dying process can start another
            if not (left := self.processes()):
                break
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            time.sleep(0.02)
        shutil.rmtree(self.root, ignore_errors=True)
