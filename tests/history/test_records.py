"""What is read from a transcript, however it is written."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.claude import folders, records
from ccmux.history import reading, search, transcripts
from tests.history.dump import everything
from tests.support.history import Transcript, answer, call, titled, total, user
from tests.support.lab import put


def queued(prompt, mode="prompt", kind="human"):
    attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode, "origin": {"kind": kind}}
    return {"attachment": attachment, "type": "attachment"}


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation} | ({"content": content} if content else {})


@pytest.mark.parametrize(
    "written",
    [
        [queued("a zebra")],
        [queued([{"type": "text", "text": "a zebra"}, {"type": "image"}])],
        [queue("enqueue", "a zebra"), queue("remove", "a zebra"), queued("a zebra")],
        [queue("enqueue", "<task-notification>\n"), queue("enqueue", "a zebra"), queue("remove")],
        [queue("enqueue", "a zebra"), queue("remove"), queued("a zebra")],
        [queue("enqueue", "a zebra"), queued("a zebra"), queue("remove")],
        [queue("enqueue", "a zebra"), queue("dequeue"), user("a zebra"), queue("remove")],
    ],
)
def test_a_prompt_typed_during_a_turn_counts_once(written):
    others = [queued("zebra ended", "task-notification"), queued("zebra of another agent", kind="peer")]
    its = Transcript(user("go"), *[answer() for _ in range(25)], *written, *others, answer()).indexed
    assert (its.prompts, its.last_prompt) == (2, "a zebra")
    assert [turn.text for turn in reading.turns(its.file) if turn.role == "user"] == ["go", "a zebra"]
    for find in (search.in_messages, search.in_everything):
        assert [hit.role for hit in find(search.query("zebra"), [its], None)[its.key]] == ["user"]


def test_key_order_spacing_and_line_ends_change_nothing():
    transcript = Transcript(user("one"), *call("Bash", {"command": "ls"}, "x"), answer("two"), titled("Name"))
    before, rng = everything(), random.Random(1)

    def shuffled(pairs):
        return dict(rng.sample(pairs, len(pairs)))

    lines = [json.loads(line, object_pairs_hook=shuffled) for line in transcript.path.read_text().splitlines()]
    content = "\r\n\r\n".join(" " + json.dumps(line, separators=(" , ", " : ")) for line in lines)
    transcript.path.write_bytes(content.encode("utf-8-sig"))
    assert everything() == before


@pytest.mark.parametrize(
    "junk",
    [
        b'{"parentUuid":null,"type":"user","message":{"content":"torn',
        b'{"type":"assistant","message":{"content":[{"ty\n',
        b"\0" * 5000,
        b"[" * 100_000 + b"\n",
        b'{"type":"user","x":' + b"[" * 100_000 + b"\n",
        b'null\n[]\n7\n"text"\n{}\n\xff\xfe\n',
        b'{"type":"api-request-blob","message":{"role":"user","content":"no prompt","usage":{"output_tokens":9}}}\n',
        b'{"type":7,"timestamp":"soon","cwd":[],"message":3}\n{"type":"x","timestamp":"0001-01-01T00:00:00Z"}\n',
    ],
    ids=["torn and glued", "torn", "zeros", "deep", "deep field", "no records", "blob", "wrong types"],
)
def test_junk_changes_nothing_else(junk):
    transcript = Transcript(user("one"), answer(id="a"), user("two"), answer(id="b"))
    before, lines = everything(), transcript.path.read_bytes().splitlines(keepends=True)
    transcript.path.write_bytes(b"".join([*lines[:2], junk, *lines[2:], junk]))
    assert everything() == before


def test_passing_over_tool_results_changes_nothing():
    transcript = Transcript(*(record for _ in range(30) for record in (user("go"), *call("Bash", {}, "out"))))
    result = {"role": "user", "content": [{"tool_use_id": "a", "type": "tool_result"}]}
    transcript.append(
        user('{"message":{"role":"user","content":[{"tool_use_id":'),
        answer([{"type": "tool_use", "input": {"message": result}}]),
        {"type": "user", "message": result, "timestamp": "2030-01-01T00:00:00Z", "gitBranch": "last"},
    )
    before = everything()
    assert (transcript.indexed.prompts, transcript.indexed.branch, total().output) == (31, "last", 31_000)
    put(
        transcript.path,
        "".join(json.dumps(json.loads(line)) + "\n" for line in transcript.path.read_text().splitlines()),
    )
    assert everything() == before


def test_a_flawed_record_still_counts():
    transcript = Transcript(user("half \ud83d of it\u2028😀 \\ud83d"), answer("\udcb2", gitBranch=7, timestamp=None))
    transcript.write(
        transcript.lines(user("bad BYTE"), answer(usage={"input_tokens": 10**30})).encode().replace(b"BYTE", b"\xff")
    )
    assert (transcript.indexed.first_prompt, transcript.indexed.last_prompt) == ("half � of it 😀 \\ud83d", "bad �")
    assert total()[:2] == (0, 2000)


@given(
    st.recursive(
        st.none() | st.integers() | st.text(max_size=3) | st.sampled_from(["user", "assistant", "text"]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(
                st.sampled_from(["type", "message", "content", "usage", "data", "text", "timestamp", "iterations"]),
                inner,
                max_size=4,
            )
        ),
    ),
    st.integers(0, 200),
)
def test_any_json_whole_or_cut_is_a_record_or_none(value, cut):
    line = json.dumps(value).encode()
    assert isinstance(records.parse(line), records.Record) or not isinstance(value, dict) or line.count(b":") > 7
    assert isinstance(records.parse(line[:cut]), records.Record | None)


def test_a_line_past_the_limit_is_passed_over(monkeypatch):
    monkeypatch.setattr(records, "MAX_LINE", 1000)
    assert Transcript(user("one"), user("x" * 5000), user("two")).indexed.prompts == 2


def test_what_counts_as_a_prompt():
    transcript = Transcript(
        user("Caveat: The messages below were generated by the user", isMeta=True),
        user(
            "<command-message>init</command-message>\n<command-name>/init</command-name><command-args>x</command-args>"
        ),
        user("<local-command-stdout>ok</local-command-stdout>"),
        user("<task-notification>\n<task-id>1</task-id></task-notification>"),
        user([{"type": "text", "text": "[Request interrupted by user]"}]),
        user("a summary", isCompactSummary=True),
        user("a task of Claude Code 1.0", isSidechain=True),
        user("  "),
        user("<bash-input>ls</bash-input>"),
        user("<bash-stdout>a</bash-stdout>"),
        user("<div>why is this blue?</div>"),
        user('<pasted_content id="1">log</pasted_content>'),
        user([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "fix"}]),
        user("<system-reminder>note</system-reminder>\ngo on"),
    )
    assert [said[:7] for role, said in search.messages(transcript.indexed) if role == "user"] == [
        *("/init x", "! ls", "<div>wh", "<pasted", "fix", "go on")
    ]
    assert transcript.indexed.prompts == 6


def test_titles_by_rank_and_the_other_facts():
    transcript = Transcript(
        {"type": "summary", "summary": "Of another", "leafUuid": "x"}, user("asked", entrypoint="cli")
    )
    steps = [
        ({"type": "mode"}, "asked", "prompt"),
        ({"type": "summary", "summary": "Old style", "leafUuid": "y"}, "Old style", "ai"),
        ({"type": "ai-title", "aiTitle": "Made up"}, "Made up", "ai"),
        ({"type": "agent-name", "agentName": "agent"}, "agent", "agent"),
        (titled("mine"), "mine", "user"),
        ({"type": "ai-title", "aiTitle": "Later"}, "mine", "user"),
        (titled("mine again"), "mine again", "user"),
    ]
    for record, title, source in steps:
        transcript.append(record)
        assert (transcript.indexed.title, transcript.indexed.title_source) == (title, source)
    link = {"type": "pr-link", "prUrl": "https://example.com/pull/1"}
    transcript.append(
        link, link, user("on", cwd="/else", gitBranch="fix", entrypoint="claude-desktop", sessionKind="bg")
    )
    now = transcript.indexed
    assert (now.directory, now.branch, now.source, now.prs) == ("/work/app", "fix", "term>app>bg", [link["prUrl"]])
    transcript.append({"type": "relocated", "relocatedCwd": "/moved"})
    assert transcript.indexed.directory == "/moved"
    own = Transcript({"type": "summary", "summary": "Its own", "leafUuid": "z"}, user("asked", uuid="z"))
    assert own.indexed.title == "Its own"


def test_a_directory_that_no_record_names_is_found_on_the_disk(lab):
    for decoy in ("my/a", "my.apps/web"):
        (lab.home / decoy).mkdir(parents=True)
    folder = lab.home / "my.apps/web_app 😀"
    folder.mkdir()
    assert Transcript({"type": "mode"}, cwd=folder).indexed.directory == str(folder)
    assert transcripts.folder_of(folders.slug(folder / "gone/too")) == str(folder / "gone-too")
