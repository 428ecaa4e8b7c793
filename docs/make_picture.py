"""Writes dashboard.svg: the real dashboard, over real Claude Code sessions that play scripts in a scratch home.

After tests/run has installed the tools: .venv/bin/python -m docs.make_picture
"""

import contextlib
import io
import json
import threading
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from contrib.scripted_api import ScriptedApi
from tests.support import network
from tests.support.lab import Lab, bash, put, wait_for, write
from tests.support.terminal import Terminal

SIZE = (100, 22)
FILES = ("README.md", "src/app.py", "src/auth.py", "src/cart.py", "src/search.py")
COOKIE = 'def session_cookie(token):\n    return Cookie("sid", token, path="/login", same_site="Lax")\n'
TMUX_CONF = """
set -g focus-events on
set -g default-size 92x40
set -g status-style bg=default,fg=white
set -g status-left ' '
set -g status-right ''
set -g window-status-format '#W '
set -g window-status-current-format '#[bold]#W '
"""
COLOURS = (
    "30363d ff7b72 3fb950 d29922 58a6ff d2a8ff 39c5cf c9d1d9 6e7681 ffa198 56d364 e3b341 79c0ff d2a8ff 56d4dd ffffff"
)
# rich's own template fetches its font from the web.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.screen {{ font: {char_height}px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }}
{styles}
</style>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="screen">{matrix}</g></g>
<defs>{lines}</defs>
</svg>
"""


def commit(message):
    return bash(f"git add -A && git commit -qm '{message}'")


def scripts(worktrees, for_ever):
    """Each session's prompt, the status that it comes to rest in, and its agent's turns."""

    def edit(name, file, text=None):
        path = worktrees / name / file
        turns = [{"tool": "Read", "input": {"file_path": str(path)}}] if file in FILES else []
        return [*turns, write(path, text or f"# {name}\n")]

    busy = {"text": "", "until": for_ever}
    migrate = {
        "text": "The cookie was scoped to /login, so the next page never saw it. Old sessions need the new path too.",
        "tool": "Bash",
        "input": {"command": "alembic upgrade head", "description": "Migrate the stored sessions"},
    }
    return {
        "fix-login": (
            "Users are logged out straight after they log in. Find out why, and fix it.",
            "waiting",
            [*edit("fix-login", "src/auth.py", COOKIE.replace("/login", "/")), migrate],
        ),
        "oauth": (
            "Add sign-in with OAuth.",
            "working",
            [*edit("oauth", "src/oauth.py"), commit("Add OAuth"), *edit("oauth", "src/auth.py"), busy],
        ),
        "rate-limit": (
            "Limit each client to 100 requests a minute.",
            "working",
            [*edit("rate-limit", "src/app.py"), *edit("rate-limit", "src/limits.py"), write("/etc/shop.conf"), busy],
        ),
        "fast-search": (
            "Search takes two seconds. Make it fast.",
            "idle",
            [
                *(*edit("fast-search", "src/index.py"), commit("Index the products")),
                *(*edit("fast-search", "src/search.py"), commit("Search the index"), "It takes 40 ms now."),
            ],
        ),
        "api-docs": (
            "Document the API.",
            "idle",
            [*edit("api-docs", "docs/api.md"), commit("Document the API"), "It is in docs/api.md."],
        ),
        "flaky-test": ("Find out why test_checkout fails now and then.", "working", [bash("git log"), busy]),
    }


class Api(ScriptedApi):
    """Bills as a real turn would."""

    def turn_for(self, body):
        usage = {"cache_creation_input_tokens": 14_000, "cache_read_input_tokens": 60_000, "output_tokens": 3100}
        return super().turn_for(body) | {"usage": usage}


@contextlib.contextmanager
def stage():
    """A lab whose sessions have each reached their status."""
    for_ever = threading.Event()
    with Lab() as lab, Api() as api:
        sessions = scripts(lab.home / "worktrees/shop", for_ever)
        api.scripts = {prompt: turns for prompt, _, turns in sessions.values()}
        put(lab.home / ".tmux.conf", TMUX_CONF)
        lab.configure(notify={"message": False, "bell": False})
        repo = lab.make_repo("shop", files=FILES)
        lab.commit(repo, "src/auth.py", COOKIE)
        lab.use_real_claude(api)
        lab.tmux("new-session", "-d", "-s", "ccmux", "-n", "shell", "-c", repo, "env", "PS1=$ ", "bash", "--norc")
        for name, (prompt, state, turns) in sessions.items():
            allowed = ("--permission-mode", "acceptEdits", "--allowedTools=Bash(git *)")
            lab.new(name, repo, "--prompt", prompt, "--", *allowed)
            if state == "working":
                wait_for(lambda prompt=prompt, turns=turns: _turns_played(api, prompt) >= len(turns) - 1, name)
            lab.wait_for_status(name, state)
            if name == "oauth":
                lab.commit(repo, "src/cart.py")
        yield lab


def _turns_played(api, prompt):
    asked = [one["body"]["messages"] for one in api.requests if prompt in json.dumps(one["body"])]
    return max((sum(message["role"] == "assistant" for message in messages) for messages in asked), default=0)


def theme(background, foreground, colours):
    back, fore, *ansi = (tuple(bytes.fromhex(one)) for one in (background, foreground, *colours.split()))
    return TerminalTheme(back, fore, ansi[:8], ansi[8:])


def as_svg(screen, width, colours):
    console = Console(file=io.StringIO(), width=width, record=True)
    console.print(Text.from_ansi(screen.replace("⎿", "└")), no_wrap=True)  # few fonts have the first
    return console.export_svg(title="", theme=colours, code_format=TEMPLATE, unique_id="t")


def main():
    network.keep_to_loopback()
    with stage() as lab:
        terminal = Terminal(lab, "tmux", "-u", "attach", size=SIZE)
        terminal.wait_for("fix-login")
        terminal.enter("ccmux dashboard")
        terminal.wait_for("^y allow")
        terminal.wait_for("conflict")
        wait_for(lambda: terminal.screen().count("$0.") >= 6, terminal.screen)
        assert lab.root.name not in terminal.screen(), terminal.screen()
        picture = as_svg(terminal.screen(colour=True), SIZE[0], theme("0d1117", "e6edf3", COLOURS))
    Path(__file__).with_name("dashboard.svg").write_text(picture)


if __name__ == "__main__":
    main()
