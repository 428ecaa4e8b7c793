import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.claude import headless
from ccmux.runs import briefing, narration, spec, spending
from ccmux.runs.process import Lines
from ccmux.runs.progress import Progress
from ccmux.workflows import create
from tests.support.runs import SECRET

RUN = spec.Run("Fix it", loop=True)


@pytest.mark.parametrize(
    "said",
    [
        "CCMUX_COMPLETE",
        "All pass.\r\n\r\nCCMUX_COMPLETE\r\n",
        "All pass.\n**CCMUX_COMPLETE**",
        "All pass. `CCMUX_COMPLETE`.",
        "## CCMUX_COMPLETE",
    ],
)
def test_messages_that_complete(said):
    assert briefing.says_complete(RUN, said)


@pytest.mark.parametrize(
    "said",
    [
        "",
        "I can't yet say CCMUX_COMPLETE",
        "I can't yet say **CCMUX_COMPLETE**.",
        "When it is done I will print: CCMUX_COMPLETE",
        "CCMUX_COMPLETE\nis what I will say later.",
        "The log ends:\n```\nCCMUX_COMPLETE\n```",
        "> CCMUX_COMPLETE",
        "NOT_CCMUX_COMPLETE",
        "CCMUX_COMPLETED",
        "CCMUX_COMPLETE?",
        "Steps left:\n1. Fix the test\n2. CCMUX_COMPLETE",
        "Steps left:\n* Fix the test\n* CCMUX_COMPLETE",
    ],
)
def test_messages_that_do_not(said):
    assert not briefing.says_complete(RUN, said)


@given(st.text(), st.lists(st.text(), max_size=2), st.sampled_from(["", "\nCCMUX_COMPLETE", ". CCMUX_COMPLETE."]))
def test_an_echo_of_any_prompt_never_completes(goal, quoted, ending):
    run = spec.Run(f"Fix {goal}{ending}", quoted=[f"See {words}{ending}" for words in quoted], loop=True)
    for prompt in (briefing.opening(run, Progress(), knows_project=True), briefing.continuation(run, Progress())):
        texts = [block["text"] for block in json.loads(prompt)["message"]["content"]]
        for echo in (*texts, "\n".join(texts), run.goal, *run.quoted):
            assert not briefing.says_complete(run, echo)


@given(st.text(st.characters(exclude_categories=())))
def test_any_quoted_text_is_accepted_and_sent_literally(words):
    request = spec.request(spec.Run("Solve it", quoted=[words]), create.Request("job", None, prompt=words))
    run = spec.Run(**json.loads(json.dumps(vars(request.run))))
    line = json.loads(briefing.opening(run, Progress(), knows_project=True))
    *_, quoted, last = (block["text"] for block in line["message"]["content"])
    assert request.prompt == "" and line["client_composed"] is True
    assert "@" not in last and not last.startswith("/")
    assert quoted.count(quoted.rpartition("\n")[2]) == 1
    assert quoted in briefing.task_state(run, Progress())


@given(st.lists(st.binary(max_size=12).map(lambda data: data.replace(b"\0", b"\n"))))
def test_lines_are_the_same_however_the_stream_is_cut(pieces):
    lines = Lines(limit=8)
    found = [line for piece in (*pieces, b"\n") for line in lines.feed(piece)]
    assert found == [line for line in b"".join(pieces).split(b"\n") if 0 < len(line) <= 8]


LEAF = st.sampled_from(
    [None, True, -1, 7, 10**400, float("nan"), "text", "tool_use", "tool_result", "\x1b]0;x\x07\ud800"]
)
KEYS = st.sampled_from(["type", "text", "name", "input", "command", "content", "is_error", "output_tokens", "costUSD"])
ANY = st.recursive(LEAF, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8)
EVENT = st.fixed_dictionaries(
    {"type": st.sampled_from(["assistant", "user", "result", "stream_event"])},
    optional={
        "message": ANY | st.fixed_dictionaries({"content": ANY, "usage": ANY, "model": LEAF}),
        **dict.fromkeys(("event", "result", "errors", "total_cost_usd", "model_usage_since_last_result"), ANY),
    },
)


@given(EVENT)
def test_a_line_of_any_shape_is_shown_safely_and_never_lowers_the_spend(event):
    so_far = Progress(usd=1, reported_usd=1)
    meter = spending.Meter(so_far)
    meter.count(event)
    meter.bill(headless.result(event))
    assert so_far.usd >= 1
    assert all(b"\x1b" not in remark.words.encode() for remark in narration.remarks(event, Path("/work")))


def test_a_secret_is_masked_before_its_line_is_cut():
    assert SECRET[4:16] not in narration.brief("x" * 170 + " " + SECRET)
