import sys

import pytest

from ccmux.cli import catalog
from ccmux.history import index
from ccmux.sessions import lookup
from ccmux.sessions.lifecycle import Phase
from tests.support.finishing import amend
from tests.support.history import Transcript, answer, user
from tests.support.lab import put
from tests.support.terminal import Terminal

CONVERSATION = "0a1b2c3d-0000-4000-8000-000000000000"

SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], 'eval "$(ccmux completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload -U compinit; compinit -u -D; eval "$(ccmux completion zsh)"'),
    "fish": (["fish", "--no-config", "-C", "set fish_autosuggestion_enabled 0"], "ccmux completion fish | source"),
}

# What is typed before Tab, and the line after it.
CASES = {
    "ccmux atta": "ccmux attach",
    "ccmux new x --prompt-f": "ccmux new x --prompt-file",
    "ccmux new x --prompt-file tas": "ccmux new x --prompt-file task.md",
    "ccmux attach fi": "ccmux attach fix-login",
    "ccmux attach shop:f": "ccmux attach shop:fix-login",
    "ccmux new x -p sh": "ccmux new x -p shop",
    "ccmux list --status=wai": "ccmux list --status=waiting",
    "ccmux config get worktreeB": "ccmux config get worktreeBase",
    "ccmux history show 0a": "ccmux history show 0a1b2c3d",
    "ccmux memory show use": "ccmux memory show use-tabs",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_in_the_real_shell(lab, shell):
    lab.new("fix-login", lab.make_repo("shop"))
    talk = Transcript(user("Fix it"), id=CONVERSATION)
    put(talk.path.parent / "memory/use-tabs.md")
    put(lab.home / "task.md")
    put(lab.home / ".local/share/fish/generated_completions/none")  # else fish first reads every manual page
    command, setup = SHELLS[shell]
    terminal = Terminal(lab, *command, size=(160, 24))
    terminal.enter(f"{setup}; echo ready''!")
    terminal.wait_for("ready!")
    for typed, completed in CASES.items():
        terminal.type(typed)
        terminal.keys("Tab")
        terminal.wait_for(completed)
        terminal.keys("C-u")
        terminal.wait_until_gone(completed)


def test_a_broken_config_gives_no_choices_and_no_noise(lab):
    put(lab.home / ".ccmux/config.json", "{")
    done = lab.ccmux("__complete", "new", "x", "-p", "")
    assert (done.stdout, done.stderr) == ("", "")


def choices(lab, *words):
    return dict(line.split("\t") for line in lab.ccmux("__complete", *words).stdout.splitlines())


def test_reopen_offers_the_closed_sessions_and_the_others_the_open_ones(lab, repo):
    lab.new("gone", repo)
    lab.new("here", repo)
    amend(lookup.find("gone"), phase=Phase.CLOSED)
    assert choices(lab, "reopen", "") == {"gone": "ccmux/gone"}
    assert choices(lab, "close", "-f", "") == {"here": "ccmux/here"}


def test_what_is_offered_is_accepted_and_can_not_steer_the_terminal(lab):
    talk = Transcript(user("Fix\x1b[2J the\tlogin"), answer(), id=CONVERSATION)
    put(talk.path.parent / "memory/use-tabs.md", "Indent with tabs.\n")
    put(talk.path.parent / "memory/MEMORY.md")
    index.update()
    assert choices(lab, "resume", "") == {"0a1b2c3d": "Fix the login"}
    assert "login" in lab.ccmux("history", "show", "0a1b2c3d").stdout
    assert list(choices(lab, "memory", "show", "")) == ["use-tabs"]
    assert "Indent with tabs" in lab.ccmux("memory", "show", "use-tabs").stdout


EVERY_COMMAND = """
import sys
from ccmux.cli import catalog, main

for name in catalog.SUMMARIES:
    sys.argv = ["ccmux", "__complete", name, "--he"]
    assert main._run() == 0
print(*{"aiohttp", "genai_prices", "git", "gitdb", "libtmux", "rich", "textual"} & set(sys.modules))
"""


def test_every_command_completes_without_a_large_library(lab):
    *lines, loaded = lab.run(sys.executable, "-c", EVERY_COMMAND).stdout.splitlines()
    assert sum(line.startswith("--help\t") for line in lines) == len(catalog.SUMMARIES)
    assert not loaded


def test_groups_answers_and_hosts_are_offered(lab, repo):
    def offered(*words):
        return [line.split("\t")[0] for line in lab.ccmux("__complete", *words).stdout.splitlines()]

    lab.new("speed", repo, "-n", "2")
    lab.configure(hosts={"box": {}})
    assert offered("compare", "sp") == ["speed", "speed-1", "speed-2"]
    assert offered("answer", "speed-1", "al") == ["allow", "always"]
    assert offered("new", "--host", "") == ["box", "auto"]
    assert offered("rewind", "speed-") == ["speed-1", "speed-2"]
