import dataclasses
import shutil

import pytest

from ccmux.sessions import lookup
from ccmux.worktrees import linked


def test_only_a_registered_linked_worktree_of_that_repository_is_valid(lab, repo):
    lab.new("a", repo)
    session = lookup.find("a")
    assert linked.validate(session) == repo / ".git/worktrees/a"

    foreign, copy, link = lab.home / "foreign", lab.home / "copy", lab.home / "link"
    lab.git(lab.make_repo("other"), "worktree", "add", "-q", foreign)
    shutil.copytree(session.worktree, copy)
    link.symlink_to(session.worktree)
    for folder in (repo, repo.parent, repo / ".git", foreign, copy, link, lab.home / "gone"):
        with pytest.raises(linked.InvalidWorktree):
            linked.validate(dataclasses.replace(session, worktree=folder))

    shutil.copy(foreign / ".git", session.worktree / ".git")
    with pytest.raises(linked.InvalidWorktree, match="not a registered worktree"):
        linked.validate(session)
