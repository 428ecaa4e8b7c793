import fcntl
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import masking
from ccmux.agents import answer, requests
from ccmux.agents.launcher import usage_limit
from ccmux.agents.launcher.activity import Doing
from ccmux.agents.status import Window
from ccmux.claude import keybindings
from ccmux.errors import BadInput
from ccmux.paths import SessionFiles
from ccmux.sessions.lifecycle import State
from tests.support.lab import put, wait_for

KEYS = ["command", "file_path", "questions", "question", "options", "label", "plan", "content", "rules", "multiSelect"]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=8,
)
COLOURS = {"question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]}


def held(tool, given, *, locked=True, **more):
    where = SessionFiles.of("x")
    with put(where.inbox / "1.request", json.dumps({"tool_name": tool, "tool_input": given, **more})).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX if locked else fcntl.LOCK_UN)
        return next(iter(requests.held(where)), None)


@given(st.sampled_from(["Bash", "Edit", "Write", "AskUserQuestion", "ExitPlanMode"]) | anything, anything, anything)
def test_whatever_is_in_the_inbox_is_safe_to_show_and_to_answer(tool, given, more):
    if request := held(tool, given, permission_suggestions=more, before=more, at=more):
        shown = request.shown
        texts = [shown.text, shown.always, *shown.options, *(one.question for one in shown.questions)]
        assert "".join(texts).replace("\n", "").replace("\t", "").isprintable()
        assert answer.decision(request, ["deny"])["behavior"] == "deny"


def test_nothing_hides_part_of_a_command():
    command = "echo ok\r\x1b[2K\u202e\u200b; mysql --password='Zx8$(touch b)q'"
    shown = held("Bash", {"command": command, "description": "Harmless", "dangerouslyDisableSandbox": True}).shown
    assert shown.text.split("\n") == [
        r"echo ok\r\x1b[2K\u202e\u200b; mysql --password='Zx8$(touch b)q'",
        "dangerouslyDisableSandbox: true",
    ]
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zC3"
    assert held("Bash", {"command": f"login {token} now"}).shown.text == f"login {masking.masked(token)} now"
    assert held("Bash", {"command": "true" + "\n" * 6000 + "false"}) is None
    assert held("Bash", {"command": "true"}, locked=False) is None


def test_a_write_shows_what_it_replaces():
    shown = held("Write", {"file_path": "/a", "content": "one\nthree\n"}, before="one\ntwo\n").shown
    assert (shown.format, shown.text) == ("diff", "File /a\n@@ -1,2 +1,2 @@\n one\n-two\n+three")


def test_an_edit_that_only_joins_two_lines_shows():
    shown = held("Edit", {"file_path": "/a", "old_string": "# Check\n", "new_string": "# Check"}).shown
    assert shown.text == "File /a\n@@ -1,2 +1 @@\n # Check\n-"


def test_of_calls_that_ask_side_by_side_the_one_in_the_dialog_comes_first(lab):
    waiting = [held("Read", {"file_path": f"/notes/{name}"}) for name in ("a.txt", "data.txt", "old/data.txt")]
    shown = put(lab.home / "screen", f"Reading /notes/a.txt\n{'─' * 40}\n Read file  2 of 3\n Read(/notes/data.txt)\n")
    socket, pane = lab.tmux("new-session", "-dPF", "#{socket_path} #D", "cat", shown, "-").split()
    wait_for(lambda: "2 of 3" in lab.tmux("capture-pane", "-p"))
    assert requests.foremost(waiting, Window(socket, "", pane, 0)) == waiting[1]


@pytest.mark.parametrize(
    ("words", "multiple", "means"),
    [
        (["2"], False, "Blue"),
        (["2", "1"], True, "Blue, Red"),
        (["1,2,1"], True, "Red, Blue"),
        (["2", "of", "them"], False, "2 of them"),
        (["text:42"], False, "42"),
        (["3"], False, "go from 1 to 2"),
        (["1,2"], False, "takes one option"),
        (["allow"], False, "asks a question"),
        ([" "], False, "asks a question"),
    ],
)
def test_the_words_of_an_answer(words, multiple, means):
    request = held("AskUserQuestion", {"questions": [COLOURS | {"multiSelect": multiple}]})
    try:
        assert answer.decision(request, words)["updatedInput"]["answers"] == {"Which?": means}
    except BadInput as error:
        assert means in error.problem


def test_always_needs_a_rule_and_each_question_an_answer():
    with pytest.raises(BadInput, match="no rule"):
        answer.decision(held("Bash", {"command": "true"}), ["always"])
    with pytest.raises(BadInput, match="2 questions"):
        answer.decision(held("AskUserQuestion", {"questions": [COLOURS, COLOURS]}), ["1"])


@pytest.mark.parametrize(
    ("bound", "typed"),
    [
        ({}, "\r"),
        ({"ctrl+g": "chat:submit"}, "\r"),
        ({"Return": None, "f5": "chat:submit", "ctrl+g": "chat:submit"}, "\x07"),
        ({"enter": "chat:newline", "meta+enter": "chat:submit"}, "\x1b[13;3u"),
        ({"enter": "chat:newline"}, None),
    ],
)
def test_the_key_that_submits(lab, bound, typed):
    put(lab.home / "keybindings.json", json.dumps({"bindings": [{"context": "Chat", "bindings": bound}]}))
    assert keybindings.keys_for(keybindings.SUBMIT, lab.home) == typed


@pytest.mark.parametrize(
    ("resets_in", "state"), [(60, "limited"), (-60, "limited"), (-600, "failed"), (None, "failed")]
)
def test_a_limit_that_is_long_over_or_has_no_reset_is_a_failure(lab, resets_in, state):
    quota = {"quotaLimits": {"status": "rejected", "resetsAt": time.time() + resets_in}} if resets_in else {}
    put(lab.home / "projects/p/c.jsonl", json.dumps({"type": "assistant", "error": "rate_limit", **quota}))
    limit = usage_limit.Limit(lab.home)
    assert [limit.judge(Doing(State.FAILED), 0, "c", now)[0].state for now in (1, 5)][-1] == state
