import pytest

from ccmux import masking
from tests.support.finishing import files_in
from tests.support.lab import put
from tests.support.leaks import Chat, github_token
from tests.support.terminal import Terminal


@pytest.mark.parametrize(
    "line",
    [
        "history rm hello",
        "memory rm note",
        "memory promote note",
        "memory mv note --to .",
        "memory fix",
        "posture --fix",
        f"redact {masking.fingerprint(github_token())}",
    ],
)
def test_a_no_changes_nothing_and_fails(lab, line):
    chat = Chat(lab).prompt(github_token())
    put(chat.path.parent / "memory/note.md")
    before = files_in(lab.home / ".claude")
    terminal = Terminal(lab, size=(200, 50))
    terminal.enter(f"ccmux {line}; echo status $?.")
    terminal.wait_for("[y/N]")
    terminal.enter("n")
    assert "Nothing was changed." in terminal.wait_for("status 1.")
    assert files_in(lab.home / ".claude") == before
