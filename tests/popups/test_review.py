"""The review screen, in a real terminal of 80 by 24."""

import re

import pytest

from ccmux.popups.patch_view import paint
from ccmux.sessions import store
from ccmux.workflows.review import SINCE, Review
from ccmux.worktrees.patches import Line
from tests.support import agents
from tests.support.checkpoints import Played
from tests.support.lab import put, wait_for
from tests.support.terminal import Terminal

CODE = "".join(f"def step_{number}(value):\n    return value + {number}\n" for number in range(20))


@pytest.fixture
def repo(lab):
    repo = lab.make_repo()
    lab.commit(repo, "app.py", CODE)
    return repo


def review(lab, *more):
    terminal = Terminal(lab, "ccmux", "diff", "fix", "-i", *more)
    terminal.wait_for("merge")
    return terminal


def test_a_hunk_that_begins_in_a_string_is_coloured_as_in_its_file():
    content = ['"""One.', "", "Two.", '"""', "word = 1"]
    lines = [Line(" ", '"""', 4, 4), Line("+", "word = 1", 0, 5)]
    alone = paint([Line("+", "word = 1", 0, 1)], ["word = 1"], "python")[0]
    assert alone.spans and paint(lines, content, "python")[1].spans == alone.spans


def test_comments_outlast_the_screen_and_go_as_one_prompt(lab, api, repo):
    session = agents.new(lab, "fix", repo)
    put(session.worktree / "app.py", CODE.replace("value + 1\n", "value * 1\n"))
    put(session.worktree / "notes.md", "one\ntwo\nthree\n")
    terminal = review(lab)
    terminal.wait_for("return value * 1")
    assert re.search(r"\x1b\[7m(\x1b\[\d+m)*\*", terminal.screen(colour=True)), "the changed word is marked"
    terminal.keys("Down", "c")
    terminal.enter("Why times?")
    terminal.wait_for("┃ Why times?")
    terminal.keys("n", "v", "Down", "c")
    terminal.enter("Spell these out")
    terminal.wait_for("2 comments to send")
    terminal.keys("q")

    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("fix")
    terminal.keys("C-d")
    terminal.wait_for("┃ Why times?")
    terminal.keys("s")
    terminal.wait_for("Sent 2 comments")
    prompt = wait_for(lambda: [text for text in agents.prompts(api) if "reviewed" in text])[-1]
    assert "1. app.py:4\n```text\n+    return value * 1\n```\nWhy times?" in prompt
    assert "2. notes.md:1-2\n```text\n+one\n+two\n```\nSpell these out" in prompt
    assert Review(session).comments == []


def test_it_switches_between_all_a_turn_and_what_is_new(lab, repo):
    played = Played(lab, repo)
    played.turn("echo first > one.txt; echo big > uv.lock", "Write one")
    terminal = review(lab)
    terminal.keys("Space")
    terminal.wait_for("Folded (lockfile)")
    terminal.keys("Enter")
    terminal.wait_for("+big")
    terminal.keys("q")
    wait_for(lambda: SINCE in Review(played.session).views())

    played.turn("echo second > two.txt", "Write two")
    terminal = review(lab)
    assert "✓ A  one.txt" in terminal.wait_for("1 file changed since your last review")
    terminal.keys("l")
    terminal.wait_until_gone("one.txt")
    terminal.wait_for("+second")
    terminal.keys("t")
    terminal.enter("Write one")
    terminal.wait_for("fix › turn 1")
    assert "two.txt" not in terminal.wait_for("+first")


def test_a_hunk_and_a_file_are_reverted_undoably_and_the_rest_is_merged(lab, repo):
    played = Played(lab, repo)
    played.turn("sed -i 's/+ 1$/- 1/; s/+ 18$/- 18/' app.py; chmod 600 app.py; echo junk > junk")
    app, before = played.worktree / "app.py", played.state()
    terminal = review(lab)
    terminal.keys("]", "x")
    terminal.wait_for("Reverted a hunk of app.py")
    assert (app.read_text(), app.stat().st_mode & 0o777) == (CODE.replace("+ 1\n", "- 1\n"), 0o600)
    terminal.keys("u")
    terminal.wait_for("Undo the revert of a hunk")
    terminal.keys("y")
    terminal.wait_for("Went back")
    assert played.state() == before
    terminal.keys("n", "X")
    terminal.wait_for("Reverted junk")
    assert "reverted junk" in played.begin()["hookSpecificOutput"]["additionalContext"]
    played.shell("git add -A; git commit -qm Subtract")
    played.end()
    terminal.keys("m")
    terminal.wait_for("Merge fix into main")
    terminal.keys("y")
    wait_for(lambda: store.get(played.session.id).is_closed, terminal.screen)
    assert "value - 18" in (repo / "app.py").read_text() and not (repo / "junk").exists()


def test_odd_files_and_the_mouse(lab, repo):
    played = Played(lab, repo)
    played.shell("git mv app.py moved.py; printf '\\0\\1' > image.png; seq 30000 > huge.txt")
    put(played.worktree / "[b]odd\x1b[31m.txt", "[bold]plain[/] \x1b]0;title\x07 \u202e\n" + "wide 界 " * 20 + "END\n")
    terminal = review(lab)
    shown = terminal.wait_for("END")
    assert "[b]odd␛[31m.txt" in shown and "[bold]plain[/] ␛]0;title␇ \ufffd" in shown and shown.count("界") == 20
    agents.click(terminal, "moved.py")
    terminal.wait_for("Renamed from app.py")
    agents.click(terminal, "image.png")
    terminal.wait_for("A binary file")
    agents.click(terminal, "huge.txt")
    terminal.wait_for("@@ -0,0 +1,30000")
    terminal.keys("End")
    terminal.wait_for("+29998")
    agents.click(terminal, "+29998")
    terminal.wait_for("›29998")
    rows = terminal.screen().split("\n")
    first, last = (next(y for y, row in enumerate(rows, 1) if f"+{number}" in row) for number in (29994, 29996))
    terminal.type(f"\x1b[<0;20;{first}M\x1b[<32;20;{first + 1}M\x1b[<32;20;{last}M\x1b[<0;20;{last}m")  # a drag
    terminal.wait_for("›29996")
    agents.click(terminal, "c comment")
    terminal.wait_for("Comment on huge.txt:29994-29996")


def test_the_dashboard_rewinds_to_a_turn_that_is_picked(lab, repo):
    played = Played(lab, repo)
    played.turn("touch one", "Write one")
    played.turn("touch two", "Write two")
    terminal = Terminal(lab, "ccmux", "dashboard")
    terminal.wait_for("fix")
    terminal.keys("C-r")
    terminal.wait_for("Write one")
    terminal.keys("Enter")
    assert re.search("remove +two", terminal.wait_for("take turn 2 out of the conversation"))
    terminal.keys("y")
    terminal.wait_for("Rewound fix to before turn 2")
    assert (played.worktree / "one").exists() and not (played.worktree / "two").exists()
