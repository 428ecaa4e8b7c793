import itertools

import pytest

from ccmux import config
from ccmux.errors import CcmuxError
from ccmux.workflows import swap
from tests.support.finishing import files_in, killed_at
from tests.support.lab import put


@pytest.fixture
def claude(lab):
    put(lab.home / "api/rules.md", "api rules\n")
    put(lab.home / "api/settings.json", '\ufeff{"model": "opus"}\r\n')
    put(lab.home / "web.md", "web rules\n")
    projects = {
        "api": {"path": "~/api", "claudeMd": "rules.md", "settings": "settings.json"},
        "web": {"path": "~/web", "claudeMd": "~/web.md"},
        "own": {"path": "~/own", "claudeMd": "~/.claude/CLAUDE.md"},
    }
    lab.configure(defaultProject="own", projects=projects)
    return put(lab.home / ".claude/CLAUDE.md", "mine\n").parent


def to(project):
    return swap.swap(config.load(), project)


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_swap_asks_installs_and_undoes(lab, claude):
    assert "-y" in lab.refused("swap", "api")
    assert texts(claude) == {"CLAUDE.md": "mine\n"}
    lab.ccmux("swap", "api", "-y")
    backup = {"CLAUDE.md.ccmux-bak": "mine\n"}
    assert texts(claude) == {"CLAUDE.md": "api rules\n", "settings.json": '{"model": "opus"}\n'} | backup
    assert config.load().default_project == "api"
    to("web")
    assert texts(claude) == {"CLAUDE.md": "web rules\n"} | backup
    lab.ccmux("swap", "--undo")
    assert (texts(claude), config.load().default_project) == ({"CLAUDE.md": "mine\n"} | backup, "own")
    with pytest.raises(CcmuxError, match="no swap to undo"):
        swap.undo()


def test_edits_to_an_installed_file_are_backed_up(claude):
    to("api")
    put(claude / "CLAUDE.md", "edited\n")
    put(claude / "settings.json", "{}")
    assert [change.backup.read_text() for change in swap.undo()[0]] == ["edited\n", "{}"]
    assert not (claude / "settings.json").exists()


def test_a_link_into_dotfiles_and_a_mode_are_kept(lab, claude):
    real = put(lab.home / "dotfiles/settings.json", "{}")
    real.chmod(0o600)
    (claude / "settings.json").symlink_to(real)
    before = files_in(real.parent)
    to("api")
    assert (claude / "settings.json").is_symlink() and "opus" in real.read_text()
    to("own")
    assert (files_in(real.parent), (claude / "CLAUDE.md").read_text()) == (before, "mine\n")


@pytest.mark.parametrize(("project", "complaint"), [("api", "not a settings file"), ("web", "no file"), ("ap", "api?")])
def test_a_bad_source_changes_nothing(lab, claude, project, complaint):
    put(lab.home / "api/settings.json", "{,}")
    (lab.home / "web.md").unlink()
    before = files_in(lab.home)
    with pytest.raises(CcmuxError, match=complaint):
        to(project)
    assert files_in(lab.home) == before


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_swap_that_is_killed_can_be_undone(claude):
    for step in itertools.count():
        was_killed = killed_at(step, lambda: to("api"))
        to("web")
        swap.undo()
        assert (claude / "CLAUDE.md").read_text() == "mine\n" and not (claude / "settings.json").exists()
        if not was_killed:
            break
    assert step > 4


@pytest.mark.parametrize("damage", ["", "{", "[]", "{}"])
def test_a_damaged_record_is_named_and_nothing_changes(lab, claude, damage):
    to("api")
    put(lab.home / ".ccmux/swap/swap.json", damage)
    before = files_in(lab.home)
    for action in (swap.undo, lambda: to("web")):
        with pytest.raises(CcmuxError, match=r"swap\.json is damaged"):
            action()
    assert files_in(lab.home) == before
