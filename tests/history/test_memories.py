import itertools
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import trash
from ccmux.claude import folders
from ccmux.history import choices, memories, memory_changes, memory_index
from tests.support.finishing import killed_at
from tests.support.history import SECRET, Transcript, user
from tests.support.lab import put
from tests.support.terminal import Terminal


def remember(project, stem, body="Run the tests.", name=None, kind="feedback", indexed=True):
    folder = folders.project_dir(project) / "memory"
    path = put(
        folder / f"{stem}.md", f"---\nname: {name or stem}\ndescription: About {stem}\ntype: {kind}\n---\n\n{body}\n"
    )
    with (folder / "MEMORY.md").open("a") as index:
        index.write(f"- [{name or stem}]({stem}.md) — About {stem}\n" * indexed)
    return path


def index_of(project):
    return folders.project_dir(project) / "memory/MEMORY.md"


@pytest.fixture
def app(lab):
    (lab.home / "app/web").mkdir(parents=True)
    (lab.home / "new").mkdir()
    return lab.home / "app"


@pytest.mark.parametrize(
    "front",
    [
        "name: A b\ndescription: It's: so\ntype: user",
        "name: \"A b\"\ndescription: 'It''s: so'\nmetadata:\n  type: user\n  name: inner",
        "name: A\n  b\ndescription: >-\n  It's:\n  so\nmetadata.type: user",
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_front_matter(lab, front, encoding, newline):
    (lab.home / "a.md").write_text(f"---\n{front}\n---\n\nBody\n---\nmore\n", encoding=encoding, newline=newline)
    assert memories.read(lab.home / "a.md", "", True)[2:6] == ("A b", "user", "It's: so", "Body\n---\nmore")


@given(st.text('a (é)[]#%<>:\\"', min_size=1), st.text("a[]()\\\n "), st.text("a[](.md)\n "))
def test_a_new_index_line_links_to_its_file_and_no_other(stem, name, description):
    line = memory_index.line_for(f"{stem}.md", name, description)
    assert memory_index.targets_of(line) == [f"{stem}.md"] and "\n" not in line


def test_list_show_and_grep(lab, app):
    remember(app, "tests", f"Use pytest.\nNever nose. {SECRET} \x1b[2J")
    remember(app / "web", "style", "Tabs.", kind="user", indexed=False)
    remember("/gone/my.site", "plan", "Soon.")
    Transcript(user("hi"), cwd="/gone/my.site")
    put(folders.config_dir() / "memory/loose.md", "No front matter")

    def listed(*args, **options):
        return {each["label"]: each["marker"] for each in lab.json("memory", *args, **options)}

    assert listed() == {
        "app/tests": None,
        "global/loose": "not loaded",
        "my.site/plan": "project gone",
        "web/style": "not in index",
    }
    assert [*listed("list", "--here", "--type", "user", cwd=app)] == ["web/style"]
    assert [*listed("ls", "--gone")] == ["my.site/plan"]
    assert "app/tests" in lab.ccmux("memory").stdout
    shown = lab.ccmux("memory", "show", "TESTS.md").stdout
    assert "Never nose. ghp_…" in shown and "\x1b" not in shown
    assert lab.ccmux("memory", "grep", "PYTEST", "about").stdout == "app/tests  About tests\n    Use pytest.\n"
    assert "web/style" in lab.refused("memory", "show", "s")
    assert choices.memories().keys() == {"tests", "style", "plan", "loose"}


def test_dupes_compares_names_and_content(lab, app):
    remember(app, "tests", "One.")
    remember(app / "web", "other", "Two.", name="Tests")
    remember(app, "a", "Same  words\nhere")
    remember(lab.home / "new", "b", "same words here")
    groups = [
        (each["reason"], each["identical"], [one["label"] for one in each["memories"]])
        for each in lab.json("memory", "dupes")
    ]
    assert groups == [("name", False, ["app/tests", "web/other"]), ("content", True, ["app/a", "new/b"])]


def test_rm_and_restore_keep_the_index_in_step_and_its_other_bytes(lab, app):
    path = remember(app, "tests")
    remember(app, "unit_tests")
    kept = b"\xef\xbb\xbf# Caf\xe9\r\n- [u](unit_tests.md)\r\n"
    index_of(app).write_bytes(kept + b"- [mine](./tests.md) my words\r\n")
    assert "-y" in lab.refused("memory", "rm", "tests") and path.exists()
    lab.ccmux("memory", "rm", "tests", "-y")
    assert (path.exists(), index_of(app).read_bytes()) == (False, kept)
    lab.ccmux("trash", "restore", "app/tests")
    assert (path.exists(), index_of(app).read_bytes()) == (True, kept + b"- [mine](./tests.md) my words\r\n")


def test_promote_previews_asks_and_backs_up(lab, app):
    path = remember(app, "tests")
    real = put(lab.home / "dotfiles/CLAUDE.md", "# Mine")
    (folders.config_dir() / "CLAUDE.md").symlink_to(real)
    asked = lab.ccmux("memory", "promote", "tests", check=False)
    assert (asked.returncode, real.read_text()) == (1, "# Mine") and "## tests" in asked.stdout
    lab.ccmux("memory", "promote", "tests", "--move", "-y")
    assert real.read_text() == "# Mine\n\n## tests\n\nAbout tests\n\nRun the tests.\n"
    assert (folders.config_dir() / "CLAUDE.md.ccmux-bak").read_text() == "# Mine"
    assert (path.exists(), index_of(app).read_text(), [item.kind for item in trash.items()]) == (False, "", ["memory"])
    remember(app, "again", name="Tests")
    assert "twice" in lab.refused("memory", "promote", "again", "-y")


def test_mv_takes_a_tree_of_projects_or_nothing(lab, app):
    new = lab.home / "new"
    sources = [remember(app, "tests"), remember(app, "same"), remember(app / "web", "style", indexed=False)]
    neighbour = remember(lab.home / "app-v2", "stays")
    remember(new, "same")
    rival = remember(new, "tests", "Different.", indexed=False)
    assert "nothing was moved" in lab.refused("memory", "mv", "--dir", app, "--to", new, "-y")
    assert "not a folder" in lab.refused("memory", "mv", "style", "--to", "nowhere", "-y")
    assert "already" in lab.ccmux("memory", "mv", "app/tests", "--to", app, "-y").stderr
    assert all(path.exists() for path in sources)
    rival.unlink()
    lab.ccmux("memory", "mv", "--dir", app, "--to", new, "-y")
    assert [path.exists() for path in [*sources, neighbour]] == [False, False, False, True]
    assert index_of(new).read_text() == "- [same](same.md) — About same\n- [tests](tests.md) — About tests\n"
    assert index_of(app).read_text() == "" and [item.name for item in trash.items()] == ["app/same"]
    assert [path.name for path in index_of(new / "web").parent.iterdir()] == ["style.md"]


@pytest.mark.parametrize("verb", ["mv", "rm", "promote"])
def test_a_change_that_is_killed_at_any_step_is_finished_by_running_it_again(lab, app, verb):
    new, names = lab.home / "new", ["app/one", "app/two"]
    arguments = {"mv": ["--to", str(new)], "rm": [], "promote": ["--move"]}[verb]

    def change():
        chosen = [memories.find(memories.load(), name) for name in names]
        if verb == "mv":
            moves = memory_changes.plan_moves([(memory, Path()) for memory in chosen], str(new))
            memory_changes.move(moves, ["mv", *names, "", str(new)])
        elif verb == "rm":
            memory_changes.remove(chosen, ["rm", *names])
        else:
            memory_changes.promote(chosen, move=True, asked=["promote", *names])

    for step in itertools.count():
        for folder in (lab.home / ".claude", trash.root()):
            shutil.rmtree(folder, ignore_errors=True)
        for stem in ("one", "two", "stays"):
            remember(app, stem)
        lines = index_of(app).read_text().splitlines()
        if not killed_at(step, change):
            break
        if step == 3:
            lab.ccmux("memory", verb, *names, *arguments, "-y")
        elif memory_changes.finish() is None:
            change()
        assert index_of(app).read_text().splitlines() == lines[2:]
        if verb == "mv":
            assert index_of(new).read_text().splitlines() == lines[:2]
            assert [memory.label for memory in memories.load()] == ["app/stays", "new/one", "new/two"]
        else:
            assert [item.meta["lines"] for item in trash.items() if item.stored[0].exists()] == [lines[:1], lines[1:2]]
        if verb == "promote":
            assert memory_changes.instructions().read_text().count("## ") == 2
    assert step > 4


def test_utf_16_is_named_and_never_rewritten(lab, app):
    new = lab.home / "new"
    memory, other = remember(app, "tests"), remember(new, "other", indexed=False)
    index_of(app).write_bytes(saved := index_of(app).read_text().encode("utf-16"))
    listed = lab.ccmux("memory", "list")
    assert "not UTF-8" in listed.stdout and "MEMORY.md is not UTF-8 text: it is saved as UTF-16" in listed.stderr
    for command in (["fix"], ["rm", "tests"], ["mv", "tests", "--to", new], ["mv", "other", "--to", app]):
        assert "UTF-16" in lab.refused("memory", *command, "-y", code=2)
    assert index_of(app).read_bytes() == saved and memory.exists() and other.exists()
    assert "other.md" in index_of(new).read_text()  # fix saw to the one that it could read
    other.write_bytes(other.read_text().encode("utf-16"))
    assert "other.md is not UTF-8" in lab.ccmux("memory", "show", "other").stderr


def test_mv_to_a_worktree_goes_to_its_main_checkout(lab, app, repo):
    lab.git(repo, "worktree", "add", "-q", lab.home / "other")
    remember(app, "tests")
    lab.ccmux("memory", "mv", "tests", "--to", "other", "-y")
    assert "tests.md" in index_of(repo).read_text()


def test_projects_that_share_a_folder_by_a_link_lose_nothing(lab, app):
    path = remember(app, "tests")
    folders.project_dir(lab.home / "new").symlink_to(folders.project_dir(app))
    assert "already" in lab.ccmux("memory", "mv", "tests", "--to", "new", "-y").stderr and path.exists()


def test_fix(lab, app):
    remember(app, "tests")
    remember(app, "my notes", indexed=False)
    kept = "# Index\n\n- [tests](tests.md)\n\n- [docs](https://example.com/a.md)\n"
    before = put(
        index_of(app), f"{kept}- [gone](gone.md)\n- [tests](tests.md)\nSee [a](lost.md) [b](tests.md)"
    ).read_text()
    assert len(lab.json("memory", "fix", "--dry-run")[0]["dropped"]) == 3 and index_of(app).read_text() == before
    lab.ccmux("memory", "fix", "-y")
    assert index_of(app).read_text() == f"{kept}See  [b](tests.md)\n- [my notes](my%20notes.md) — About my notes\n"
    assert index_of(app).with_name("MEMORY.md.ccmux-bak").read_text() == before
    assert memory_changes.plan_repairs() == []


def test_edit_carries_changes_over(lab, app):
    remember(app, "tests")
    lab.ccmux("memory", "edit", "tests", env={"VISUAL": "sed -i s/tests$/checks/", "EDITOR": "false"})
    assert index_of(app).read_text() == "- [checks](tests.md) — About checks\n"


def test_the_popup(lab, app):
    remember(app, "tests", "Use [bold]pytest[/bold].")
    style = remember(app, "style", "Tabs.", indexed=False)
    remember(app / "web", "tabs", "tabs.")
    terminal = Terminal(lab, "env", "EDITOR=sed -i s/pytest/unittest/", "ccmux", "memory")
    terminal.wait_for("The same content: web/tabs")
    terminal.keys("Tab")
    terminal.wait_for("2/2")
    terminal.keys("Tab")
    terminal.wait_for("3/3")
    terminal.keys("C-f")
    terminal.wait_for("Repair 1 index?")
    terminal.keys("y")
    terminal.wait_for("Repaired 1 index")
    terminal.keys("C-x")
    terminal.wait_for("Move app/style to the trash?")
    terminal.keys("y")
    terminal.wait_for("2/2")
    assert not style.exists()
    terminal.wait_for("Use [bold]pytest[/bold].")
    terminal.keys("Enter")
    terminal.wait_for("unittest")
    terminal.keys("C-p")
    terminal.wait_for("Append this to")
    terminal.keys("y")
    terminal.wait_for("Appended to")
    assert "unittest" in memory_changes.instructions().read_text()
    terminal.keys("C-t")
    terminal.wait_for("in this folder")
    terminal.enter("~/new")
    terminal.wait_for("new/tests")
