import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import text
from ccmux.agents import send
from ccmux.agents.launcher.activity import WORKING, Activity
from ccmux.claude import events, screen
from ccmux.errors import BadInput
from ccmux.sessions.lifecycle import State

HOOKS = ["SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"]
anything = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=3)
hooks = st.fixed_dictionaries(
    {"hook_event_name": st.sampled_from(HOOKS) | anything},
    optional=dict.fromkeys(["source", "tool_name", "error", "background"], anything),
)
entries = st.fixed_dictionaries(
    {"status": st.sampled_from(["idle", "busy", "waiting", "shell"]) | anything},
    optional=dict.fromkeys(["waitingFor", "statusUpdatedAt"], anything),
)
RULE = "\x1b[38;5;244m" + "─" * 40


@given(st.lists(st.tuples(hooks, entries), max_size=8), st.sampled_from(["idle", "busy", "waiting"]))
def test_whatever_came_before_the_registry_is_followed_within_two_seconds(history, said):
    activity = Activity(has_prompt=False)
    for event, entry in history:
        activity.hear(event, 0)
        state, detail = activity.update(entry, 0)
        assert state in list(State) and detail.isascii() and detail.isprintable() and "#" not in detail
    for tick in range(1, 20):
        state, _ = activity.update({"status": said, "statusUpdatedAt": 7}, tick / 10)
    assert state in {"idle": ("idle", "failed"), "busy": ("working",), "waiting": ("waiting",)}[said]


def test_no_idle_is_reported_before_the_first_prompt_or_between_queued_ones():
    activity = Activity(has_prompt=True)
    steps = [("idle", 1, 0), ("idle", 1, 3), ("busy", 2, 4), ("idle", 3, 5), ("idle", 5, 5.5), ("idle", 5, 6)]
    seen = [activity.update({"status": said, "statusUpdatedAt": stamp}, now).state for said, stamp, now in steps]
    assert seen == ["starting", "starting", "working", "working", "working", "idle"]


def test_a_first_prompt_that_never_starts_a_turn_does_not_stick():
    activity = Activity(has_prompt=True)
    assert [activity.update({"status": "idle"}, now).state for now in (0, 11, 12)] == ["starting", "starting", "idle"]


def test_the_spinner_of_a_resume_is_not_taken_for_the_first_turn():
    activity = Activity(has_prompt=True)
    activity.hear({"hook_event_name": "SessionStart", "source": "fork"}, 0)
    activity.see(WORKING, 1)
    seen = [activity.update(entry, now) for entry, now in (({}, 1), ({"status": "idle"}, 2), ({"status": "idle"}, 3))]
    assert [doing.state for doing in seen] == ["starting"] * 3


@given(st.lists(st.dictionaries(st.text(max_size=3), st.integers(), min_size=1), max_size=5), st.integers(1, 40))
def test_each_event_is_handed_out_once_however_it_is_written(lab, written, step):
    log = lab.home / "events"
    log.write_bytes(b'{"old": 1}\n')
    follower, data, read = events.Follower(log), "".join(json.dumps(event) + "\n" for event in written).encode(), []
    with log.open("ab", buffering=0) as file:
        for at in range(0, len(data), step):
            file.write(data[at : at + step])
            read += follower.read()
    assert read == written


@pytest.mark.parametrize(
    ("box", "typed"),
    [
        ("❯\xa0\x1b[7m", ""),
        ("\x1b[38;5;248m❯\xa0\x1b[7m\x1b[39mP\x1b[0;2m\x1b[39m\x1b[49mress up to edit queued messages", ""),
        ('❯\xa0\x1b[2mTry "fix the tests"', ""),
        ("❯\xa0\x1b[7mx", "x"),
        ("❯\xa0/model \x1b[7m \x1b[0;2m[model]", "/model  [model]"),
        ("❯\xa0one\n  two\x1b[7m", "one\n  two"),
        ("!\xa0ls", None),
        (" Do you want to proceed?\n ❯ 1. Yes", None),
    ],
)
def test_what_is_in_the_input_box(box, typed):
    assert screen.typed(f"❯ an earlier prompt\n{RULE}\n{box}\n{RULE}\n  ? for shortcuts") == typed


def test_a_box_whose_text_has_scrolled_is_still_a_box():
    assert screen.typed(f"─── ↑ 3 more ───\n  four ❯\n  five\n{RULE}\n  ? for shortcuts") == "four ❯\n  five"


def test_only_an_empty_box_is_left_out():
    empty, draft, dialog = (f"said\n{RULE}\n{box}\n{RULE}\n  hint" for box in ("❯\xa0", "❯\xa0x", " Proceed?"))
    assert list(map(screen.without_empty_box, (empty, draft, dialog))) == ["said", draft, dialog]


@given(st.lists(st.sampled_from([RULE, "─ ↑ 1 more ─", "❯ x", "❯", " ❯ 1. Yes", "", "\x1b[2m", "Esc to cancel"])))
def test_no_screen_is_both_a_dialog_and_a_prompt(lines):
    shown = "\n".join(lines)
    assert screen.typed(shown) is None or screen.dialog(shown) is None
    assert shown.startswith(screen.without_empty_box(shown))


@given(st.text(st.sampled_from("!a /\\\n\r\t\x1b[201~\x03\x9b\ufeff\u200b")))
def test_what_is_pasted_can_be_neither_keys_nor_a_shell_command(prompt):
    try:
        keys = send.as_typed(prompt)
    except BadInput:
        assert not text.plain(prompt.replace("\r", "\n")).replace("\ufeff", "").strip()
    else:
        assert keys == text.plain(keys) and keys.endswith(" ")
        assert not keys.lstrip("\n\ufeff\u200b").startswith("!")
