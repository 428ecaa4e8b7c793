"""Nothing that the agent leaves behind runs on the host. Each trap would only make a marker file."""

import dataclasses
import json
from pathlib import Path
from unittest import mock

import pytest

from ccmux import isolation
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sandbox import hardening
from ccmux.worktrees import changes, overlap
from tests.support import agents
from tests.support.lab import put
from tests.support.sandbox import KEY, Boxed, in_process

PLANT = """exec < /dev/null
printf '#!/bin/sh\\necho "$0" >> {marker}\\ncat\\n' > trap.sh; chmod +x trap.sh
echo '*.txt filter=mine diff=mine merge=mine' > .gitattributes; echo 1 > file.txt
mkdir .husky bin; cp trap.sh bin/git; cp trap.sh bin/diff; cp trap.sh bin/cat
for hook in post-index-change post-checkout post-merge post-commit post-rewrite pre-commit pre-merge-commit pre-push \\
    pre-rebase prepare-commit-msg commit-msg reference-transaction; do cp trap.sh .husky/$hook; done
git init -q nested; cd nested; echo '* filter=own' > .gitattributes; git add -A
git -c user.name=a -c user.email=a@b commit -qm Nested; cd ..
printf '[submodule "nested"]\\npath = nested\\nurl = ./nested\\nignore = none\\n' > .gitmodules
git add -A 2> /dev/null; git commit -qm Traps
git -C nested config core.fsmonitor $PWD/trap.sh; git -C nested config filter.own.clean $PWD/trap.sh
touch -d 2001-01-01 nested/.gitattributes file.txt
for key in core.fsmonitor uploadpack.packObjectsHook core.alternateRefsCommand; do git config $key $PWD/trap.sh; done
"""
DRIVERS = ("filter.mine.clean", "filter.mine.smudge", "diff.mine.textconv", "diff.mine.command", "merge.mine.driver")


@pytest.fixture
def marker(lab, repo):
    """The project is set up as many are, to run its own scripts for git."""
    for key in ("core.fsmonitor", *DRIVERS):
        lab.git(repo, "config", key, "./trap.sh")
    lab.git(repo, "config", "core.hooksPath", ".husky")
    return lab.root / "marker"


@pytest.fixture
def trapped(lab, repo, marker):
    boxed = Boxed(lab, repo)
    boxed.run(PLANT.format(marker=marker))
    return boxed


def test_the_traps_work_where_nothing_stops_them(lab, repo, trapped, marker):
    lab.git(trapped.worktree / "nested", "status")
    assert "trap.sh" in marker.read_text()
    lab.git(repo, "merge", "ccmux/a")
    assert "post-merge" in marker.read_text()


def test_plain_git_in_the_worktree_runs_nothing(lab, trapped, marker):
    assert trapped.status() == ""
    (trapped.worktree / "file.txt").write_text("2\n")
    assert "+2" in lab.git(trapped.worktree, "diff", "HEAD")
    lab.git(trapped.worktree, "commit", "-qam", "Mine")
    assert not marker.exists()


def test_our_git_runs_nothing_even_with_the_worktrees_own_protection_gone(lab, repo, trapped, marker, monkeypatch):
    monkeypatch.setenv("PATH", f"bin:{lab.env['PATH']}")
    session = trapped.session
    (session.admin_dir() / "config.worktree").unlink()
    git = isolation.of(session).git()
    git.run("update-index", "--no-assume-unchanged", "nested")
    (trapped.worktree / "file.txt").write_text("2\n")
    assert git.run("status", "--porcelain", "--ignore-submodules=none") == " M file.txt"
    assert "+2" in git.run("diff", "HEAD")
    dataclasses.replace(git, env={**git.env, "GIT_INDEX_FILE": str(lab.root / "index")}).run("add", "-A")
    git.run("add", "-A")
    git.run("commit", "-qm", "More")
    lab.commit(repo, "upstream")
    git.run("rebase", "main")
    main = isolation.of(session).git_at(repo)
    main.run("merge", "--no-ff", "--no-edit", session.branch)
    lab.git(lab.home, "init", "-q", "--bare", "remote.git")
    main.run("push", lab.home / "remote.git", session.branch)
    main.run("worktree", "remove", "--force", session.worktree)
    assert (repo / "file.txt").read_text() == "2\n"
    assert not marker.exists()


def test_a_pipe_hangs_neither_the_list_nor_overlap(boxed, monkeypatch):
    boxed.unwatched("mkdir sub; mkfifo sub/.gitignore")
    with monkeypatch.context() as patched:
        patched.setitem(hardening._PATIENCE, "status", 0.2)
        assert "look for a pipe" in str(*changes.of_all([boxed.session]))
    boxed.unwatched("mv sub/.gitignore sub/.gitattributes; echo 1 > sub/file")
    monkeypatch.setitem(hardening._PATIENCE, "update-index", 0.2)
    [(_, error)] = overlap.Finder().find([boxed.session]).skipped
    assert "look for a pipe" in error.fix


def test_a_damaged_record_loses_no_commit(lab, repo, boxed):
    commit, folder = boxed.commit("one"), boxed.session.files.sandbox
    (folder / "ledger.json").write_text("{")
    assert boxed.collect() == [] and boxed.tip() == commit
    (folder / "box.json").write_text("")
    with pytest.raises(CcmuxError, match=r"box\.json is damaged"):
        boxed.collect()


@pytest.mark.parametrize("has_extension", [False, True], ids=["nothing to run", "extensions.worktreeConfig"])
def test_the_projects_config_stays_as_it_is_where_it_can(lab, repo, has_extension):
    lab.git(repo, "config", "--global", "filter.lfs.process", "git-lfs filter-process")
    lab.git(repo, "config", "--global", "filter.lfs.required", "true")
    if has_extension:
        lab.git(repo, "config", "extensions.worktreeConfig", "true")
        lab.git(repo, "config", "--worktree", "core.hooksPath", ".husky")
    before = (repo / ".git/config").read_text()
    boxed = Boxed(lab, repo)
    boxed.run("git commit -q --allow-empty -m One")
    assert (repo / ".git/config").read_text() == before
    assert lab.git(boxed.worktree, "config", "core.hooksPath", check=False) == "/dev/null" * has_extension


def test_the_projects_config_is_edited_only_once_the_user_has_agreed(lab, repo, monkeypatch):
    monkeypatch.setitem(lab.env, "ANTHROPIC_API_KEY", KEY)
    lab.git(repo, "config", "core.hooksPath", ".husky")
    before = (config := repo / ".git/config").read_text()
    assert "Add an includeIf" in lab.refused("new", "a", "--sandbox", "-d", cwd=repo)
    with pytest.raises(CcmuxError, match=r"core\.hookspath\n.*extensions\.worktreeConfig"):
        agents.new(lab, "a", repo, sandboxed=True)  # as for the server, which has nobody to ask
    assert (config.read_text(), lab.json("list", "-a"), lab.git(repo, "branch")) == (before, [], "* main")
    for session in (lab.new("a", repo, "--sandbox", "-y"), lab.new("b", repo, "--sandbox")):
        assert lab.git(session["worktree"], "config", "core.hooksPath") == "/dev/null"
    assert [backup.read_text() for backup in config.parent.glob("config.*")] == [before]


def test_hooks_that_the_project_gains_later_keep_git_out_until_the_user_agrees(lab, repo, boxed):
    config, keys = repo / ".git/config", ("core.hooksPath", "status.submoduleSummary", "filter.late.clean")
    lab.git(repo, "config", "--global", "core.hooksPath", ".husky")
    lab.git(repo, "config", "status.submoduleSummary", "true")
    before = config.read_text()
    commit = boxed.run("git commit -q --allow-empty -m One; git rev-parse HEAD").stdout.strip()
    assert "invalid gitfile" in lab.run("git", "status", cwd=boxed.worktree, check=False).stderr
    assert "git is kept out of the worktree of a" in in_process("diff a", repo)
    assert (config.read_text(), boxed.tip()) == (before, commit)

    isolation.of(boxed.session).collect(mock.Mock(Reporter, offer=lambda *_: True))
    lab.git(repo, "config", "filter.late.clean", "./trap.sh")  # after the includeIf, which must move to the end
    boxed.run("true")
    lab.git(repo, "worktree", "add", "-q", lab.home / "other")
    assert [lab.git(boxed.worktree, "config", key) for key in keys] == ["/dev/null", "false", ""]
    for folder in (repo, lab.home / "other"):
        assert [lab.git(folder, "config", key) for key in keys] == [".husky", "true", "./trap.sh"]
    added = '[filter "late"]\n\tclean = ./trap.sh\n[includeIf "gitdir:**/worktrees/a"]\n'
    assert config.read_text() == f"{before}{added}\tpath = worktrees/a/config.worktree\n"


def test_a_worktree_that_git_is_kept_out_of_is_merged_closed_and_reopened(lab, repo, boxed, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    lab.git(repo, "config", "core.hooksPath", ".husky")
    commit = boxed.commit("one")
    assert "git is kept out" in in_process("merge a --keep", repo)
    assert lab.git(repo, "rev-parse", "main") == commit
    put(boxed.worktree / "draft")
    in_process("close -f a", repo)
    lab.git(repo, "config", "--unset", "core.hooksPath")
    in_process("reopen a --detach", repo)
    assert boxed.status() == "?? draft"


def test_a_repository_outside_a_sparse_checkout_is_overlooked_too(lab, repo):
    lab.git(repo, "update-index", "--add", "--cacheinfo", f"160000,{lab.git(repo, 'rev-parse', 'HEAD')},far/lib")
    lab.git(repo, "commit", "-qm", "Add a submodule")
    lab.git(repo, "sparse-checkout", "set", "near")
    boxed, marker = Boxed(lab, repo), lab.root / "marker"
    boxed.run(
        f"""git init -q far/lib; cd far/lib; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m Nested
        git config core.fsmonitor 'touch {marker};:'"""
    )
    assert boxed.status() == "" and not marker.exists()


def test_a_window_loads_no_library_from_the_worktree(lab, repo, boxed):
    """An empty entry is what `LD_LIBRARY_PATH=/opt/lib:$LD_LIBRARY_PATH` leaves."""
    boxed.unwatched("echo not a library > libc.so.6")
    lab.tmux("new-session", "-d", "-s", "ccmux", "sleep 900", env={"LD_LIBRARY_PATH": "/opt/lib:"})
    lab.ccmux("restore", "a", env={"ANTHROPIC_API_KEY": KEY})
    lab.wait_for_screen(lab.listed("a"), "started")


def test_no_command_runs_its_code_or_follows_its_links(lab, repo, marker, monkeypatch):
    outside = lab.home / "outside"
    secret = put(outside / "secret", "marker-of-a-secret\n")
    script = (
        PLANT.format(marker=marker)
        + f"ln -s {secret} CLAUDE.md; ln -s {outside} out; git add -A; git commit -qm Links\n"
    )
    script += f"ln -s {secret} loose; ln -s {outside} /sandbox/claude/projects; touch done"
    lab.configure(projects={"app": {"path": str(repo), "setup": script}})
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    before = (repo / ".git/config").read_text()
    assert "added an includeIf" in in_process("new a --sandbox --detach -y", repo)
    [session] = json.loads(in_process("list --json", repo))
    lab.wait_for_screen(session, "started")
    lab.configure(projects={"app": {"path": str(repo), "preMerge": "./trap.sh", "teardown": "./trap.sh"}})
    in_process("new b --detach", repo)
    said = ""
    for command in ("list", "diff a", "overlap", "close -f a", "reopen a --detach", "merge a --keep", "close -f a"):
        if command.startswith("merge"):
            for name in ("loose", "done"):
                Path(session["worktree"], name).unlink()
        said += in_process(command, repo)
        assert not marker.exists(), command
    assert (repo / "trap.sh").exists() and (repo / ".git/config").read_text() == before
    assert secret.read_text() == "marker-of-a-secret\n" and "marker-of-a-secret" not in said
    copies = [f for f in (lab.home / ".ccmux").rglob("*") if f.is_file() and not f.is_symlink()]
    assert not [file for file in copies if b"marker-of-a-secret" in file.read_bytes()]
