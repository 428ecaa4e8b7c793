import json
import os
import shutil
import sqlite3
import stat
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccmux import masking, paths
from ccmux.claude import folders
from ccmux.errors import CcmuxError
from ccmux.history import conversations, database, digest, index, past, search, spending, writer
from ccmux.paths import SessionFiles
from tests.history.dump import cache_bytes, everything
from tests.support import make_history
from tests.support.history import SECRET, Transcript, answer, call, titled, total, user
from tests.support.lab import put, wait_for


def test_a_generated_history_equals_its_truth(lab):
    truth = make_history.make(folders.config_dir(), 17_000_000, sessions=150, seed=3)
    # Several at once, each with workers, on an index that does not exist yet.
    racing = [lab.spawn("ccmux", "cost", "--json") for _ in range(2)]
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

    @settings(max_examples=25)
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


def test_memory_stays_flat_over_a_large_transcript(lab):
    transcript = Transcript(user("one"))
    block = transcript.lines(*call("Read", {}, "line of code\n" * 8000)).encode()
    script = "import tracemalloc as t; from ccmux.history import index, parallel, writer; parallel._cores = lambda: 1\n"
    script += "index.update(); open(__import__('sys').argv[1], 'r+').write(' '); t.start(); index.update()\n"
    transcript.write(block * 600)
    peak = int(lab.run(sys.executable, "-c", script + "print(t.get_traced_memory()[1])", transcript.path).stdout)
    assert 10**5 < peak < transcript.path.stat().st_size / 4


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
