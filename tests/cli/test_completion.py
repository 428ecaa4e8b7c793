import pytest

from tests.support.lab import put
from tests.support.terminal import Terminal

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
}


@pytest.mark.parametrize("shell", SHELLS)
def test_in_the_real_shell(lab, shell):
    lab.new("fix-login", lab.make_repo("shop"))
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
