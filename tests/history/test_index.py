import json
import os
import random
import shutil
import sqlite3
import stat
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux import masking, paths
from ccmux.claude import folders, records
from ccmux.errors import CcmuxError
from ccmux.history import conversations, database, digest, index, past, reading, search, spending, transcripts, writer
from ccmux.paths import SessionFiles
from tests.support import make_history
from tests.support.history import SECRET, Transcript, answer, call, titled, total, user
from tests.support.lab import put, wait_for


def cache_bytes():
    return b"".join(path.read_bytes() for path in paths.cache_dir().iterdir())


def everything():
    found = conversations.load()
    return [(each._replace(size=0, cost=round(each.cost or 0, 9)), search.messages(each)) for each in found], total()[
        :5
    ]


def test_a_generated_history_equals_its_truth(lab):
    truth = make_history.make(folders.config_dir(), 20_000_000, sessions=150, seed=3)
    # Several at once, each with workers, on an index that does not exist yet.
    racing = [lab.spawn("ccmux", "cost", "--json") for _ in range(3)]
    for process in racing:
        out, err = process.communicate()
        assert process.returncode == 0, err
        cost = json.loads(out)
        assert {kind: cost["total"][kind] for kind in truth["tokens"]} == truth["tokens"]
    assert {row["day"]: {kind: row[kind] for kind in truth["tokens"]} for row in cost["rows"]} == truth[
        "tokens_by_utc_day"
    ]
    models = {name: dict(zip(truth["tokens"], its, strict=False)) for name, its in spending.by_model().rows.items()}
    assert models == truth["tokens_by_model"]

    listed = {each["id"]: each for each in lab.json("history", "list", "--all")}
    spent = spending.by_conversation(lambda spender: spender.id).rows
    hits = {each["id"]: len(each["hits"]) for each in lab.json("history", "grep", truth["needle"], "--max", "0")}
    assert listed.keys() == truth["sessions"].keys()
    assert any(its["copied_from"] for its in truth["sessions"].values()) and hits
    for name, its in truth["sessions"].items():
        ours = listed[name]
        assert (ours["prompts"], ours["continued_in"]) == (its["prompts"], its["continued_in"])
        assert (ours["title"] if ours["title_source"] != "prompt" else None) == its["title"]
        assert ours["directory"] == its["cwd"]
        assert hits.get(name, 0) == its["needles"]
        assert dict(zip(truth["tokens"], spent.get(name, ()), strict=False)) == its["tokens"]
    assert sum(each["size"] for each in listed.values()) == truth["bytes"]
    assert len(lab.json("history", "list")) == truth["listed_by_default"]
    assert {each["id"] for each in lab.json("history", "grep", "--tools", truth["needle"])} == hits.keys()

    stored = cache_bytes()
    assert any(secret["place"] == "prompt" for secret in truth["secrets"])
    assert [secret for secret in truth["secrets"] if secret["value"].encode() in stored] == []
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths.cache_dir().iterdir()} == {0o600}


def test_only_appended_bytes_are_read(monkeypatch):
    transcript = Transcript(user("one"), answer())
    other = Transcript(user("other"))
    index.update()
    size, pieces, read = transcript.path.stat().st_size, [], digest.read
    monkeypatch.setattr(digest, "read", lambda piece: pieces.append(piece) or read(piece))
    transcript.append(user("two"), answer())
    assert (transcript.indexed.prompts, other.indexed.prompts, total().output) == (2, 1, 2000)
    assert [(piece.file.path, piece.start) for piece in pieces] == [(str(transcript.path), size)]


@pytest.mark.parametrize("how", ["replaced", "same size", "longer", "shorter"])
def test_a_rewritten_transcript_is_read_again_and_its_old_text_is_gone(how):
    transcript = Transcript(user("the old words"), answer(), answer())
    index.update()
    assert b"the old words" in cache_bytes()
    new = {"longer": "the much newer words", "shorter": "new"}.get(how, "the new words")
    content, before = transcript.path.read_text().replace("the old words", new), transcript.path.stat()
    if how == "replaced":
        put(transcript.path.with_suffix(".tmp"), content).replace(transcript.path)
    else:
        wait_for(lambda: put(transcript.path, content).stat().st_ctime_ns != before.st_ctime_ns)
    os.utime(transcript.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (transcript.indexed.title, transcript.indexed.prompts, total().output) == (new, 1, 2000)
    assert b"the old words" not in cache_bytes()


def test_a_deleted_transcript_leaves_its_cost_and_no_text():
    transcript = Transcript(user("forget me"), answer())
    index.update()
    transcript.path.unlink()
    assert (conversations.load(), total().output) == ([], 1000)
    assert b"forget me" not in cache_bytes() + past.path().read_bytes()


def test_cost_indexes_no_text_and_a_search_then_adds_it_once(monkeypatch):
    monkeypatch.setattr(writer, "PIECE_BYTES", 300)
    transcript = Transcript(user("one"), answer("the okapi"), user("two"), answer("the zebra"))
    assert total().output == 2000 and b"okapi" not in cache_bytes()
    transcript.append(user("three"))
    assert total().output == 2000
    later = everything()
    assert [said for _, said in later[0][0][1]] == ["one", "the okapi", "two", "the zebra", "three"]
    database.discard()
    assert everything() == later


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


def test_new_rules_of_the_masker_rebuild_it(monkeypatch):
    transcript = Transcript(user("codeword tangerine"))
    index.update()
    monkeypatch.setattr(masking, "VERSION", masking.VERSION + 1)
    monkeypatch.setattr(masking, "mask", lambda text: text.replace("tangerine", "t…"))
    assert transcript.indexed.title == "codeword t…"
    assert b"tangerine" not in cache_bytes()


@pytest.mark.parametrize("damage", ["garbage", "empty", "cut", "pages", "table"])
def test_a_damaged_index_is_rebuilt(damage):
    Transcript(user("one " * 9000), answer())
    before, file = everything(), database.path()
    content = file.read_bytes()
    if damage == "table":
        db = sqlite3.connect(file)
        db.execute("DROP TABLE texts")
        db.close()
        search.messages(before[0][0][0])
    else:
        pages = content[:16384] + b"\xff" * (len(content) - 16384)
        file.write_bytes({"garbage": b"x" * 9999, "empty": b"", "cut": content[:20000], "pages": pages}[damage])
    assert everything() == before


def test_a_cache_that_cannot_be_written_is_explained_and_does_not_stop_list(lab):
    Transcript(user("one"), answer())
    env = {"XDG_CACHE_HOME": str(put(lab.home / "file"))}
    assert "file" in lab.refused("history", env=env)
    lab.ccmux("list", env=env)


def test_an_interrupted_build_keeps_what_it_had_and_ends_the_same(monkeypatch):
    Transcript(*(record for number in range(30) for record in (user(f"prompt {number}"), answer())))
    whole = everything()
    database.discard()
    monkeypatch.setattr(writer, "PIECE_BYTES", 1000)
    monkeypatch.setattr(writer, "COMMIT_BYTES", 2500)
    monkeypatch.setattr("ccmux.history.parallel.BATCH_BYTES", 1000)
    monkeypatch.setattr("ccmux.history.parallel._cores", lambda: 1)

    def interrupt(label, done, size):
        if done > size / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.update(mock.Mock(advance=interrupt))
    assert 0 < index.read_as_it_is(conversations.select)[0].prompts < 30
    assert everything() == whole


def test_however_a_file_arrives_and_is_split_the_index_is_the_same(monkeypatch):
    transcript = Transcript()
    words = st.text("ab \n\u2028é\ud83d\x1b[<", max_size=12)
    record = st.one_of(
        words.map(user),
        words.map(titled),
        st.builds(lambda n, output: answer("é", f"m{n}", usage={"output_tokens": output}), *[st.integers(1, 4)] * 2),
        st.just({"type": "unheard-of", "message": [1], "data": 2}),
    )
    index.update()
    transcript.append(answer())
    index.update()  # takes in the prices

    @settings(max_examples=40)
    @given(st.lists(record, min_size=1, max_size=10), st.lists(st.integers(0, 2000), max_size=3), st.integers(40, 900))
    def check(written, cuts, piece):
        data, results = transcript.lines(*written).encode(), []
        for edges, size in (([0], 10**6), ([0, *sorted(cuts)], piece)):
            monkeypatch.setattr(writer, "PIECE_BYTES", size)
            transcript.path.unlink()
            index.update()
            for start, end in zip(edges, [*edges[1:], None], strict=True):
                transcript.write(data[start:end])
                index.update()
            results.append(everything())
        assert results[0] == results[1]

    check()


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


def test_memory_stays_flat_over_a_large_transcript(lab):
    transcript = Transcript(user("one"))
    block = transcript.lines(*call("Read", {}, "line of code\n" * 8000)).encode()
    script = "import tracemalloc as t; from ccmux.history import index, parallel, writer; parallel._cores = lambda: 1\n"
    script += "index.update(); open(__import__('sys').argv[1], 'r+').write(' '); t.start(); index.update()\n"
    transcript.write(block * 600)
    peak = int(lab.run(sys.executable, "-c", script + "print(t.get_traced_memory()[1])", transcript.path).stdout)
    assert 10**5 < peak < transcript.path.stat().st_size / 4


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


def test_no_secret_is_stored_however_it_is_placed():
    split = f"{SECRET[:10]}\x1b[0m{SECRET[10:]}"
    transcript = Transcript(
        user("x" * 480 + f" {SECRET}", gitBranch=SECRET, entrypoint=SECRET),
        answer(split, model=SECRET),
        titled(SECRET),
        {"type": "pr-link", "prUrl": f"https://example.com/?t={SECRET}"},
    )
    transcript.beside("subagents/agent-a.jsonl", transcript.lines(user(SECRET)))
    index.update()
    assert SECRET[4:16].encode() not in cache_bytes() and SECRET[-20:].encode() not in cache_bytes()
    assert search.conversations_with(SECRET[:12]) == set()


def test_links_and_pipes_in_a_sandbox_are_never_opened(lab):
    private = Transcript(user("private"), home=lab.home / "elsewhere")
    private.beside("subagents/agent-a.jsonl", private.lines(user("private")))
    home = SessionFiles.of("abc").claude
    own = Transcript(user("its own"), home=home)
    project = own.path.parent
    (project / "link.jsonl").symlink_to(private.path)
    os.mkfifo(project / "pipe.jsonl")
    own.path.with_suffix("").symlink_to(private.path.with_suffix(""))
    (home / "projects/linked").symlink_to(private.path.parent)
    SessionFiles.of("def").claude.mkdir(parents=True)
    (SessionFiles.of("def").claude / "projects").symlink_to(lab.home / "elsewhere/projects")
    assert [(each.title, each.sandbox) for each in conversations.load()] == [("its own", "abc")]
    assert b"private" not in cache_bytes()

    listed = own.indexed.file
    shutil.copy(private.path, private.path.with_name(own.path.name))
    shutil.rmtree(project)
    project.symlink_to(private.path.parent)
    with pytest.raises(OSError):
        listed.open()


def test_a_worker_that_dies_is_reported(lab):
    script = "import os; from ccmux.history import parallel; parallel._cores = lambda: 2\n"
    done = lab.run(
        sys.executable, "-c", script + "list(parallel.run(os._exit, [1] * 9, [10**7] * 9, '', None))", check=False
    )
    assert CcmuxError.__name__ in done.stderr and "was killed" in done.stderr


def test_workers_end_with_a_parent_that_is_killed(lab):
    script = "import time; from ccmux.history import parallel; parallel._cores = lambda: 2\n"
    parent = lab.spawn(
        sys.executable, "-c", script + "list(parallel.run(time.sleep, [900] * 9, [10**7] * 9, '', None))"
    )
    wait_for(lambda: len(lab.processes()) == 3)
    parent.kill()
    parent.communicate()
    wait_for(lambda: not lab.processes())
