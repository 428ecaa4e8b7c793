"""The commands that come upon a sandbox's files by the way. Each trap would only make or change a marker file."""

import json

import pytest

from ccmux import config, trash
from ccmux.agents import start
from ccmux.errors import CcmuxError
from ccmux.runs import rules
from tests.support.lab import put
from tests.support.sandbox import in_process


def test_a_repository_that_the_agent_nested_is_never_taken_for_the_project(lab, boxed):
    marker = lab.root / "marker"
    boxed.unwatched(
        f"""git init -q src; cd src; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m Nested
        printf '#!/bin/sh\\ntouch {marker}\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout"""
    )
    assert lab.new("b", boxed.worktree / "src")["project"] == "app"
    assert not marker.exists()


def test_posture_does_not_mend_what_a_link_in_the_worktree_leads_to(lab, boxed):
    content = json.dumps({"permissions": {"defaultMode": "bypassPermissions"}})
    marker = put(lab.home / "elsewhere/settings.json", content)
    boxed.unwatched(f"ln -s {marker.parent} .claude")
    in_process("posture --fix -y", boxed.worktree)
    assert marker.read_text() == content


def test_the_guard_reads_no_settings_through_a_link(lab, boxed):
    marker = put(lab.home / "elsewhere/settings.json", '{"env": {"LD_SHOW_AUXV": ""}}')
    boxed.unwatched(f"ln -s {marker.parent} .claude")
    start.write_settings(config.load(), boxed.session, {})
    assert boxed.session.files.settings.exists()


def test_the_trash_restores_nothing_through_a_link(lab, boxed):
    outside = put(lab.home / "outside/marker").parent
    boxed.unwatched("mkdir -p /sandbox/claude/projects/p/commands")
    item = trash.put("conversation", "one", [boxed.session.files.claude / "projects/p/commands"])
    boxed.unwatched(f"cd /sandbox/claude/projects; rmdir p; ln -s {outside} p")
    with pytest.raises(CcmuxError, match="is a link"):
        trash.restore(item)
    assert [file.name for file in outside.iterdir()] == ["marker"] and trash.get(item.id)


@pytest.mark.parametrize("target", [".git/config", ".env"])
def test_rules_go_through_no_merged_link_but_one_to_markdown(repo, boxed, target):
    put(repo / ".env")
    (repo / "CLAUDE.md").symlink_to(target)
    with pytest.raises(CcmuxError, match="is sandboxed"):
        rules.file_of(boxed.session)
