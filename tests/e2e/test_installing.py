"""Each way of installing ccmux gives one that does the main job, away from the checkout."""

import sys

import pytest

from tests.support.lab import CHECKOUT, TOOLS, wait_for, write
from tests.support.terminal import Terminal

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": (TOOLS / "wheels").resolve().as_uri(), "PIP_COMPILE": "0"}
PIP = (sys.executable, "-m", "pip")
QUICKSTART = CHECKOUT / "contrib/quickstart"
# What to wait for, and the keys to press then.
TOUR = (
    ("+Hello", "C-y"),
    ("2. See you", "2"),
    ("3/5 Rewind", "tidy", "C-r"),
    ("Turn 1", "Enter"),
    ("y yes", "y"),
    ("Rewound", "C-u", "fix-gr"),
    ("I fixed the typo", "C-d"),
    ("m merge", "m", "y"),
    ("Merged fix-greeting", "C-u", "add-fa"),
    ("It is in", "C-g", "y"),
    ("Merged add-farewell", "C-c"),
)


def test_installed_from_a_wheel(lab, api, repo):
    lab.env |= OFFLINE
    lab.run(*PIP, "wheel", "--no-deps", "--wheel-dir", lab.tmp, CHECKOUT)
    what = next(lab.tmp.glob("ccmux_cli-*.whl"))
    venv = lab.home / "my tools"
    lab.run(sys.executable, "-m", "venv", "--without-pip", venv)
    lab.run(*PIP, "--python", venv, "install", what)
    (lab.bin / "ccmux").unlink()
    (lab.bin / "ccmux").symlink_to(venv / "bin/ccmux")
    lab.commit(repo, "ccmux/__init__.py", "raise SystemExit('the project shadowed ccmux')\n")

    inside = lab.home / "worktrees/app/a/in.txt"
    api.scripts["job"] = [write(inside), write(repo / "out.txt"), "All finished."]
    session = lab.new("a", repo, "--prompt", "[[job]] go", "--", "--dangerously-skip-permissions")
    lab.wait_for_screen(session, "All finished.")
    lab.wait_for_status("a", "idle")
    assert inside.exists() and not (repo / "out.txt").exists()
    assert str(CHECKOUT) not in next(lab.home.glob(".ccmux/sessions/*/given/settings.json")).read_text()


@pytest.mark.timeout(400)
def test_quickstart(lab, api, repo):
    lab.env |= OFFLINE | {"TMPDIR": str(lab.tmp)}
    lab.program("python3", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (lab.bin / "ccmux").unlink()
    asked = lab.run(QUICKSTART, check=False)
    assert asked.returncode == 1 and "This will install:\n  - ccmux" in asked.stderr and "-y" in asked.stderr
    assert not (lab.home / ".local").exists()

    outcome = lab.run(QUICKSTART, "-y", timeout=170).stdout
    assert "landed on main" in outcome and "came back" in outcome and "refused by the guard" in outcome
    assert not api.requests and not (lab.home / ".ccmux").exists() and not list(lab.tmp.glob("ccmux-tour-*"))

    terminal = Terminal(lab, QUICKSTART, size=(80, 24))
    for words, *keys in TOUR:
        terminal.wait_for(words)
        terminal.keys(*keys)
    wait_for(lambda: terminal.screen().startswith("$"), terminal.screen)
    terminal.wait_for("That is the loop")
    terminal.enter("exit")
    terminal.wait_for("Next, in a repository of your own")

    lab.program("tmux", "#!/bin/sh\necho tmux 2.9\n")
    assert "too old" in lab.run(QUICKSTART, check=False).stderr
    (lab.bin / "tmux").unlink()

    assert "try-1" in lab.run(QUICKSTART, repo).stdout
    wait_for(lambda: "idle" in lab.run(lab.home / ".local/bin/ccmux", "list").stdout)
