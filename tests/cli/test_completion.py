import sys

import pytest

from ccmux.cli import catalog, complete, main
from ccmux.history import index
from ccmux.sessions.lifecycle import Phase
from tests.support.finishing import amend, make
from tests.support.history import Transcript, answer, user
from tests.support.lab import put
from tests.support.terminal import Terminal

CONVERSATION = "0a1b2c3d-0000-4000-8000-000000000000"

SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], 'eval "$(ccmux completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload -U compinit; compinit -u -D; eval "$(ccmux completion zsh)"'),
    "fish": (["fish", "--no-config", "-C", "set fish_autosuggestion_enabled 0"], "ccmux completion fish | source"),
}

# What is typed before Tab, and the line after it: one for each thing that a shell has its own way with.
CASES = {
    "ccmux atta": "ccmux attach",
    "ccmux new x --prompt-f": "ccmux new x --prompt-file",
    "ccmux new x --prompt-file tas": "ccmux new x --prompt-file task.md",
    "ccmux attach fi": "ccmux attach fix-login",
    "ccmux attach shop:f": "ccmux attach shop:fix-login",
    "ccmux list --status=wai": "ccmux list --status=waiting",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_in_the_real_shell(lab, shell):
    make(lab.make_repo("shop"), "fix-login")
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


def choices(*words):
    return dict(line.split("\t") for line in complete.answer(main.ccmux, list(words)))


def test_reopen_offers_the_closed_sessions_and_the_others_the_open_ones(lab, repo):
    make(repo, "here")
    amend(make(repo, "gone"), phase=Phase.CLOSED)
    assert choices("reopen", "") == {"gone": "ccmux/gone"}
    assert choices("close", "-f", "") == {"here": "ccmux/here"}


def test_what_is_offered_is_accepted_and_can_not_steer_the_terminal(lab):
    talk = Transcript(user("Fix\x1b[2J the\tlogin"), answer(), id=CONVERSATION)
    put(talk.path.parent / "memory/use-tabs.md", "Indent with tabs.\n")
    put(talk.path.parent / "memory/MEMORY.md")
    index.update()
    assert choices("resume", "") == choices("history", "show", "0a") == {"0a1b2c3d": "Fix the login"}
    assert "login" in lab.ccmux("history", "show", "0a1b2c3d").stdout
    assert list(choices("memory", "show", "")) == ["use-tabs"]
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


def test_groups_answers_hosts_projects_and_config_keys_are_offered(lab, repo):
    def offered(*words):
        return list(choices(*words))

    for name in ("speed-1", "speed-2"):
        make(repo, name, group="speed")
    lab.configure(hosts={"box": {}})
    assert offered("compare", "sp") == ["speed", "speed-1", "speed-2"]
    assert offered("answer", "speed-1", "al") == ["allow", "always"]
    assert offered("new", "--host", "") == ["box", "auto"]
    assert offered("rewind", "speed-") == ["speed-1", "speed-2"]
    assert offered("new", "x", "-p", "a") == ["app"]
    assert offered("config", "get", "worktreeB") == ["worktreeBase"]
