import pytest

from ccmux.config_schema import Config, Project
from ccmux.errors import CcmuxError
from ccmux.sessions import projects
from tests.support.lab import put


def test_the_default_project_stands_in_for_no_repository_but_not_for_a_broken_one(lab, repo, monkeypatch):
    settings = Config(default_project="app", projects={"app": Project(str(repo))})
    monkeypatch.chdir(lab.home)
    assert projects.find(settings).repo == repo
    monkeypatch.chdir(broken := lab.make_repo("broken"))
    put(broken / ".git/config", "[core\n")
    with pytest.raises(CcmuxError, match="bad config line"):
        projects.find(settings)
