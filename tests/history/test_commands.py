import json
import os
import stat
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ccmux import trash
from ccmux.display import export
from ccmux.errors import CcmuxError, NotFound
from ccmux.history import choices, conversations, search, selection
from ccmux.history.selection import Filters
from tests.support.history import SECRET, Transcript, answer, call, titled, user
from tests.support.lab import put
from tests.support.terminal import Terminal

DAY = 86400
HOSTILE = "[bold]x[/] [/oops] \x1b]2;owned\x07\x1b[2J\x9b31m\udcb2end"


@pytest.fixture
def four(lab):
    app = lab.home / "app"
    app.mkdir()
    Transcript(user("fix login"), answer(), titled("Login"), id="aaaa1111", cwd=app, entrypoint="cli", gitBranch="auth")
    Transcript(user("a"), user("Größe"), id="aaaa2222", cwd=app / "web", ago=3 * DAY, entrypoint="claude-desktop")
    Transcript(user("docs"), titled("Login docs"), id="bbbb3333", cwd=lab.home / "app-v2", ago=30 * DAY)
    Transcript({"type": "mode"}, id="cccc4444", cwd=app)
    return app


def numbers(lab, *args, **options):
    return "".join(line[7] for line in lab.ccmux("history", *args, **options).stdout.splitlines())


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (Filters(), "123"),
        (Filters(hidden=True), "1234"),
        (Filters(query=["LOGIN", "auth"]), "1"),
        (Filters(query=["GRÖSSE"]), "2"),
        (Filters(directory="~/app"), "1"),
        (Filters(under=["~/app/"]), "12"),
        (Filters(older=2 * DAY, hidden=True), "234"),
        (Filters(newer=4 * DAY, hidden=True), "12"),
        (Filters(named=True), "13"),
        (Filters(named=False), "2"),
        (Filters(source="app"), "2"),
        (Filters(source="term"), "13"),
        (Filters(ids=["aaaa"]), "12"),
        (Filters(ids=[]), ""),
        (Filters(sort="msgs", limit=1), "2"),
        (Filters(sort="name"), "213"),
        (Filters(sort="started", reverse=True, limit=2), "32"),
        (Filters(sort="cost", limit=1), "1"),
    ],
)
def test_filters(four, filters, expected):
    assert "".join(each.id[7] for each in selection.matching(conversations.load(), filters)) == expected


def test_list_and_its_formats(lab, four):
    table = lab.ccmux("history").stdout
    assert table.split("\n")[0].split() == ["aaaa1111", "1m", "term", "Login", "~/app", "1"]
    assert numbers(lab, "login", "--older", "1w") == "3"
    assert numbers(lab, "ls", "--here", "-q", "-R", cwd=four) == "21"
    assert numbers(lab, "list", "--from", "-", "--unnamed", input=f"\ufeff{table}".replace("\n", "\r\n\n")) == "2"
    assert lab.ccmux("history", "--format", "{short_id}|{cost:5.2f}|{title:.3}", "-n2").stdout == (
        "aaaa1111| 0.03|Log\naaaa2222|     |a\n"
    )
    assert "title_source" in lab.refused("history", "--format", "{title.__class__}", code=2)
    assert "7d" in lab.refused("history", "--older", "7", code=2)
    fields = (
        "id title title_source directory branch source started active prompts cost size running continued_in prs path"
    )
    assert lab.json("history")[0].keys() >= set(fields.split())
    assert "\x1b[" in lab.ccmux("history", env={"CLICOLOR_FORCE": "1"}).stdout
    assert choices.conversations() == {"aaaa1111": "Login", "aaaa2222": "a", "bbbb3333": "Login docs"}


def test_the_table_fits_the_terminal(lab, four):
    Transcript(user("日本語" * 40), cwd="/very/long" * 20 + "/end", id="dddd5555", ago=0)
    lines = Terminal(lab, "sh", "-c", "ccmux history; cat").wait_for("4 conversations; -a shows 1 more").split("\n")
    assert lines[0].startswith("ID") and lines[1].endswith("/end     1") and lines[2].startswith("aaaa1111")


def test_naming_a_conversation(four):
    Transcript(user("x"), titled("login"), id="dddd5555", ago=9 * DAY)
    known = conversations.load()
    assert selection.find(known, "BBB").id == selection.find(known, "n do").id == "bbbb3333"
    assert selection.find(known, "LOGIN", latest=True).id == "aaaa1111"
    for wanted in ("aaaa", "login", "log"):
        with pytest.raises(selection.Ambiguous, match="aaaa1111"):
            selection.find(known, wanted)
    with pytest.raises(NotFound):
        selection.find(known, "nothing")
    with pytest.raises(CcmuxError):
        selection.find(known, "")


def test_nothing_that_a_terminal_obeys_and_no_secret_is_printed(lab):
    said = f"{HOSTILE} {SECRET}"
    records = (user(said), *call(said, {"command": said, "password": "Xk29dj3Qp1"}, said), answer(said), titled(said))
    Transcript(*records, id="aaaa1111", cwd="/a\x1b[2Jb", gitBranch=said)
    for line in (
        "list",
        "list --format {directory}{title}",
        "show aaaa --tools",
        "export aaaa --tools",
        "grep oops --tools",
        "grep oops",
    ):
        shown = lab.ccmux("history", *line.split()).stdout
        assert "[bold]x[/] [/oops] 31m" in shown
        assert not any(bad in shown for bad in ("\x1b", "\x9b", SECRET, "Xk29dj3Qp1"))
    assert SECRET not in lab.ccmux("history", "show", "aaaa", "--json", "--tools").stdout


def test_show_and_export(lab):
    Transcript(user("Why?"), *call("Bash", {"command": "make"}, "built it"), answer("**Because**"), id="aaaa1111")
    shown = lab.ccmux("history", "show", "-", input="aaaa1111 a row\n").stdout
    assert all(part in shown for part in ("ccmux resume aaaa1111", "$0.05", "Why?", "▸ Bash make", "**Because**"))
    assert "built it" not in shown and "Because" not in lab.ccmux("history", "show", "why", "--brief").stdout
    lab.ccmux("history", "export", "aaaa", "-o", "out.md")
    assert (lab.home / "out.md").read_text().endswith("## You\n\nWhy?\n\n## Claude\n\n- `Bash make`\n\n**Because**\n")
    assert stat.S_IMODE((lab.home / "out.md").stat().st_mode) == 0o600
    assert "exists" in lab.refused("history", "export", "aaaa", "-o", "out.md")


@given(st.lists(st.sampled_from(["```", "~~~", "`", "\n", "\n\n", " ", "<script>", "![a](b)", "x", "\\"]), max_size=9))
def test_an_exported_message_stays_inside_its_section(parts):
    html = MarkdownIt().render(export._contained("".join(parts)) + "\n\n## Next")
    assert html.endswith("<h2>Next</h2>\n") and "<script" not in html and "<img" not in html


def test_grep(lab):
    transcript = Transcript(
        user('say "a\\b" 100% ПРИВЕТ\nmir'),
        *call("Bash", {"command": "deploy --fast"}, "ERR-42 failed"),
        answer([{"type": "thinking", "thinking": "pondering"}]),
        answer("x" * 100 + " needle " + "y" * 200),
    )
    transcript.beside("subagents/agent-a.jsonl", transcript.lines(answer("needle again")))
    transcript.beside("tool-results/a.txt", f"spilled {SECRET}")
    known = conversations.load()

    def roles(find, words):
        return [hit.role for hit in find(search.query(selection.as_typed([words])), known, None).get(known[0].key, ())]

    for find in (search.in_messages, search.in_everything):
        for words in ('"A\\B"', "100%", "привет MIR", "привет"):
            assert roles(find, words) == ["user"]
        assert roles(find, "NEEDLE") == ["assistant", "subagent"]
        assert roles(find, "1_0") == roles(find, "s%y") == roles(find, SECRET) == []
    for words, role in (
        ("deploy --fast", "tool"),
        ("err-42", "output"),
        ("pondering", "thinking"),
        ("spilled", "output"),
    ):
        assert (roles(search.in_messages, words), roles(search.in_everything, words)) == ([], [role])
    assert lab.json("history", "grep", "needle", "--max", "1")[0]["hits"] == [
        {"role": "assistant", "text": f"…{'x' * 39} needle {'y' * 73}…"}
    ]
    assert lab.ccmux("history", "grep", "-E", r"ERR-\d+", "--tools", "-q").stdout == f"{transcript.id}\n"
    assert "not valid" in lab.refused("history", "grep", "-E", "(", code=2)


def test_rename_appends_one_record_even_after_a_torn_line(lab):
    transcript = Transcript(user("one"))
    transcript.write(b'{"type":"assi')
    before = transcript.path.read_bytes()
    lab.ccmux("history", "rename", "one", 'New "name"')
    assert json.loads(transcript.path.read_bytes().removeprefix(before + b"\n")) == {
        "type": "custom-title",
        "customTitle": 'New "name"',
        "sessionId": transcript.id,
    }
    assert transcript.indexed.title == 'New "name"'
    assert "empty" in lab.refused("history", "rename", "new", " ", code=2)


def test_rm_goes_to_the_trash_and_comes_back(lab, four):
    transcript = Transcript(user("remove me"), id="dddd5555")
    sidecar = transcript.beside("tool-results/a.txt", "kept")
    old_agent = put(transcript.path.with_name("agent-a.jsonl"), transcript.lines(answer()))
    assert "nothing was chosen" in lab.refused("history", "rm", "-y", "-n", "1", code=2)
    assert "empty" in lab.refused("history", "rm", "-y", "--under", "", code=2)
    assert "-y" in lab.refused("history", "rm", "dddd")
    lab.ccmux("history", "rm", "-y", "-", input="")
    lab.ccmux("history", "rm", "-y", "--empty", "--dir", "/elsewhere")
    assert trash.items() == []
    lab.ccmux("history", "rm", "-y", "-", "--empty", input="dddd5555\n")
    assert numbers(lab, "-a") == "123" and list(transcript.path.parent.iterdir()) == []
    lab.ccmux("trash", "restore", "dddd5555")
    assert (sidecar.read_text(), old_agent.exists(), transcript.indexed.title) == ("kept", True, "remove me")


def test_a_running_conversation_is_left_alone(lab):
    running, idle = Transcript(user("one"), id="aaaa1111"), Transcript(user("two"))
    running.mark_running()
    before = running.path.read_bytes()
    assert "run:busy" in lab.ccmux("history").stdout
    assert "is running" in lab.refused("history", "rename", "one", "x")
    assert "is running" in lab.refused("history", "rm", "two", "one", "-y") and idle.path.exists()
    assert "aaaa1111" in lab.ccmux("history", "rm", "--newer", "1d", "-y").stderr
    assert (running.path.read_bytes(), idle.path.exists()) == (before, False)


def test_a_reused_pid_does_not_pass_for_a_running_conversation():
    transcript = Transcript({"type": "mode"})
    ticks = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    transcript.mark_running(procStart=ticks, startedAt=1)
    assert transcript.indexed.process.pid == os.getpid() and not transcript.indexed.hidden
    with subprocess.Popen(["true"]) as dead:
        pass
    stale = (
        {"procStart": "1"},
        {"startedAt": (time.time() - 900 * DAY) * 1000},
        {"pid": dead.pid},
        {"pid": -1},
        {"pid": 10**30},
    )
    for fields in stale:
        entry = transcript.mark_running(**fields)
        assert transcript.indexed.process is None
        entry.unlink()


def test_a_hit_is_one_line_of_a_narrow_terminal(lab):
    Transcript(user("Fix it"), answer(f"{'日本 ' * 30}needle {'語 ' * 60}"))
    terminal = Terminal(lab, "sh", "-c", "ccmux history grep needle; echo END; cat", size=(50, 9))
    row, hit, end = terminal.wait_for("END").strip().split("\n")
    assert "Fix it" in row and hit.startswith("    assistant: …") and " needle 語" in hit and end == "END"


@pytest.mark.parametrize("tools", [(), ("--tools",)])
def test_grep_finds_all_the_words_in_any_order_and_quotes_make_a_phrase(lab, tools):
    together = Transcript(user("a pool"), user("the pool of\nconnections leaks"), ago=10)
    apart = Transcript(*[user("connections")] * 5, answer("a pool"), ago=20)
    Transcript(user("only a pool"))

    def found(*words):
        return {each["id"]: each["hits"] for each in lab.json("history", "grep", *tools, *words)}

    hits = found("Connections", "pool")
    assert [[hit["text"] for hit in its] for its in hits.values()] == [
        ["the pool of connections leaks"],
        ["connections", "a pool", "connections"],
    ]
    find, its = search.in_everything if tools else search.in_messages, apart.indexed
    for hit in find(search.query("pool connections"), [its], None)[its.key]:
        assert hit.match in Path(hit.file).read_text()[hit.offset :].partition("\n")[0]
    assert list(found("leaks", "pool of connections")) == list(found('leaks "of connections"')) == [together.id]
    assert not found("connections pool")


@given(st.lists(st.lists(st.text("ab%_\\é", min_size=1), min_size=1, max_size=3).map(" ".join), unique=True))
def test_each_argument_is_one_term(arguments):
    assert selection.terms(selection.as_typed(arguments)) == arguments


def test_a_mistyped_command_is_pointed_out_unless_it_finds_something(lab):
    shop = Transcript(user("the shop"))
    assert "did you mean list?" in lab.refused("history", "lsit", code=2)
    assert "did you mean dupes?" in lab.refused("memory", "dupse", code=2)
    assert lab.ccmux("history", "shop", "-q").stdout.split() == [shop.id]
    assert lab.json("history", "shot") == []


def test_a_sessions_name_stands_for_its_conversation(lab, repo):
    session = lab.new("okapi", repo)
    its = Transcript(user("its own"), cwd="/moved/away", id=session["conversation"])
    Transcript(user("okapi"))
    for name in ("okapi", "app:okapi"):
        assert [(each["id"], each["session"]) for each in lab.json("history", "show", name)] == [(its.id, "okapi")]
    assert its.id in lab.ccmux("history", "okapi", "-q").stdout
    assert lab.ccmux("history", "--from", put(lab.home / "names", "okapi\n"), "-q").stdout.split() == [its.id]
    lab.ccmux("close", "okapi")
    assert "its own" in lab.ccmux("history", "export", "okapi").stdout
