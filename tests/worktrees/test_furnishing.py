"""A new worktree is as fit to work in as the checkout that it came from."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from ccmux import config
from ccmux.reporter import Reporter
from ccmux.sessions import projects, store
from ccmux.workflows import close, fork, reopen
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put, wait_for


def script(path, body):
    put(path, f"#!/bin/sh\n{body}\n").chmod(0o755)


def forked(session):
    return fork.fork(config.load(), session, f"{session.name}-copy", Reporter())


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()} - {".git"}


def first_launch(lab):
    log = lab.root / "launches"
    return json.loads(wait_for(lambda: log.exists() and log.read_text().split("\n")[:-1])[0])


def test_ignored_claude_files_follow_but_not_claude_codes_own_state(lab):
    repo = lab.make_repo(files=["api/x.py"], ignore="CLAUDE.local.md\n.mcp.json\n.claude/\nnotes/\n")
    wanted = {"api/CLAUDE.local.md", ".mcp.json", ".claude/rules/x.md", ".claude/settings.local.json"}
    for name in (*wanted, ".claude/worktrees/w/big", ".claude/scheduled_tasks.lock", "notes/mine.md"):
        put(repo / name, "{}")
    put(lab.home / "skills/deploy/SKILL.md", "Deploy.\n")
    (repo / ".claude/skills").symlink_to("../../../skills")
    (repo / "CLAUDE.local.md").symlink_to("notes/mine.md")
    tree = agents.new(lab, "feat/a", repo).worktree
    assert files_in(tree) - {".claude/skills/deploy/SKILL.md"} == {*wanted, "CLAUDE.local.md", "api/x.py", ".gitignore"}
    assert (tree / ".claude/skills/deploy/SKILL.md").exists() and (tree / "CLAUDE.local.md").read_text() == "{}"
    assert not lab.git(tree, "status", "--porcelain")


def test_a_home_that_is_a_repository_keeps_its_credentials_and_its_environment(lab):
    lab.git(lab.home, "init", "-qb", "main")
    lab.commit(lab.home, ".gitignore", ".*/\n")
    put(lab.home / ".claude/.credentials.json")
    made = lab.new("a", lab.home, env={"GOPATH": str(lab.home / "go")})
    assert not Path(made["worktree"], ".claude").exists() and "GOPATH" in lab.launch_of(made)["env"]


@pytest.mark.parametrize(("folder", "hook"), [(".husky/_", ".husky/_/pre-commit"), (".husky", ".husky/pre-commit")])
def test_hooks_in_a_generated_folder_run(lab, repo, folder, hook):
    put(repo / ".husky/_/.gitignore", "*\n")
    put(repo / ".husky/_/helper", f"pwd -P > {lab.root}/ran\n")
    script(repo / hook, ". .husky/_/helper")
    lab.git(repo, "add", "-A")
    lab.commit(repo, ".husky/README")
    lab.git(repo, "config", "core.hooksPath", folder)
    tree = agents.new(lab, "a", repo).worktree
    lab.commit(tree, "work.py")
    assert (lab.root / "ran").read_text() == f"{tree}\n" and not lab.git(tree, "status", "--porcelain")


def test_the_checkout_hook_is_the_main_checkouts_and_not_the_branchs(lab, repo):
    for branch in ("stranger", "mine"):
        lab.git(repo, "switch", "-qc", branch)
        script(repo / "hooks/post-checkout", f'echo {branch} "$PWD" "$3" >> {lab.root}/ran')
        lab.git(repo, "add", "-A")
        lab.git(repo, "commit", "-qm", "Hook")
    lab.git(repo, "config", "core.hooksPath", "hooks")
    tree = agents.new(lab, "a", repo, base="stranger").worktree
    assert (lab.root / "ran").read_text() == f"mine {tree} 1\n"


def test_submodules_are_filled_without_their_remotes_and_survive_a_close(lab, repo):
    add, library = ("-c", "protocol.file.allow=always", "submodule"), lab.make_repo("library", files=["lib.c"])
    lab.git(library, *add, "add", lab.make_repo("deep"), "deep")
    lab.git(library, "commit", "-qm", "Add deep")
    for name in ("vendor/my lib", "unused"):
        lab.git(repo, *add, "add", library, name)
    lab.git(repo, *add, "update", "--init", "--recursive")
    lab.git(repo, "commit", "-qm", "Add them")
    lab.git(repo, "submodule", "deinit", "-f", "unused")
    library.rename(lab.home / "unreachable")
    before = (repo / ".git/config").read_text()

    session = agents.new(lab, "a", repo)
    inner = session.worktree / "vendor/my lib"
    assert (inner / "deep/README.md").exists() and not list((session.worktree / "unused").iterdir())
    assert lab.git(inner, "remote", "get-url", "origin") == str(library)
    assert not lab.git(session.worktree, "status", "--porcelain") and (repo / ".git/config").read_text() == before
    put(inner / "lib.c", "edited\n")
    assert (forked(session).worktree / "vendor/my lib/lib.c").read_text() == "edited\n"
    closed = close.close(config.load(), session, Reporter(), force=True)
    reopen.reopen(config.load(), closed, Reporter())
    assert lab.git(inner, "status", "--porcelain") == "M lib.c" and not lab.git(repo, "status", "--porcelain")


def test_git_crypt_is_readable_in_new_fork_and_reopen_and_the_key_is_safe(lab, repo):
    lab.run("git-crypt", "init", cwd=repo)
    lab.commit(repo, ".gitattributes", "*.private filter=git-crypt diff=git-crypt\n")
    lab.commit(repo, "a.private", "plain words\n")
    session = agents.new(lab, "a", repo)
    lab.commit(session.worktree, "b.private", "more words\n")
    assert "more words" not in lab.git(session.worktree, "cat-file", "blob", "HEAD:b.private")
    put(session.worktree / "b.private", "draft\n")
    copy = forked(session)
    closed = close.close(config.load(), session, Reporter(), force=True)
    for tree in (copy.worktree, reopen.reopen(config.load(), closed, Reporter()).worktree):
        assert [(tree / name).read_text() for name in ("a.private", "b.private")] == ["plain words\n", "draft\n"]
        assert lab.git(tree, "status", "--porcelain") == "M b.private"
    lab.run("git-crypt", "lock", "--force", cwd=copy.worktree)
    assert (repo / ".git/git-crypt/keys/default").exists()


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_stays_sparse_in_new_and_fork(lab, index):
    repo = lab.make_repo(files=["api/a.py", "web/b.js", "docs/c.md"])
    lab.git(repo, "sparse-checkout", "set", "--cone", index, "api")
    session = agents.new(lab, "a", repo)
    assert files_in(session.worktree) == {".gitignore", "api/a.py"}
    lab.git(session.worktree, "sparse-checkout", "add", "docs")
    put(session.worktree / "docs/c.md", "edited\n")
    put(session.worktree / "api/new.py")
    copy = forked(session).worktree
    assert files_in(copy) == {".gitignore", "api/a.py", "api/new.py", "docs/c.md"}
    assert lab.git(copy, "status", "--porcelain") == "M docs/c.md\n?? api/new.py"
    lab.git(copy, "fsck")


def test_a_bare_repository_is_furnished_from_the_worktree_of_its_default_branch(lab):
    bare, main = lab.home / "shop/.bare", lab.home / "shop/main"
    source = lab.make_repo(files=["package-lock.json"], ignore="node_modules\nCLAUDE.local.md\n")
    lab.git(lab.home, "clone", "-q", "--bare", source, bare)
    put(lab.home / "shop/.git", "gitdir: ./.bare\n")
    lab.git(bare, "worktree", "add", "-qb", "another", lab.home / "shop/another")
    lab.git(bare, "worktree", "add", "-q", main, "main")
    put(main / "CLAUDE.local.md")
    put(main / "node_modules/x/index.js")
    session = agents.new(lab, "a", bare.parent)
    assert projects.main_checkout(session.repo) == main
    for tree in (session.worktree, forked(session).worktree):
        assert {"CLAUDE.local.md", "node_modules/x/index.js"} < files_in(tree)


@pytest.fixture
def workspace(lab):
    """As pnpm lays one out."""
    repo = lab.make_repo(files=["pnpm-lock.yaml", "packages/ui/index.js"], ignore="node_modules/\n.env\n.mcp.json\n")
    modules = repo / "node_modules"
    os.link(put(lab.home / "store/pad.js"), put(modules / ".pnpm/pad@1/node_modules/pad/x").with_name("index.js"))
    (modules / "pad").symlink_to(".pnpm/pad@1/node_modules/pad")
    (modules / "ui").symlink_to(repo / "packages/ui")
    (modules / "linked").symlink_to("../../../store")
    script(modules / ".bin/pad", f'export NODE_PATH="{modules}/.pnpm/node_modules"')
    put(modules / ".pnpm-workspace-state-v1.json", json.dumps([str(repo), f"{repo}/packages/ui", f"{repo}-2"]))
    put(modules / ".cache/bundle.js", "TOKEN=secret")
    (repo / "packages/ui/node_modules").mkdir()
    (repo / "packages/ui/node_modules/pad").symlink_to("../../../node_modules/.pnpm/pad@1/node_modules/pad")
    return repo


def test_node_modules_are_cloned_and_nothing_in_them_leads_back(lab, workspace):
    tree = agents.new(lab, "feat/a", workspace).worktree
    modules = tree / "node_modules"
    file = (tree / "packages/ui/node_modules/pad/index.js").resolve()
    assert file == (modules / "pad/index.js").resolve() and file.is_relative_to(tree) and file.stat().st_nlink == 1
    assert (modules / "ui").resolve() == tree / "packages/ui" and (modules / "linked/pad.js").exists()
    assert f'"{modules}/.pnpm' in (modules / ".bin/pad").read_text() and os.access(modules / ".bin/pad", os.X_OK)
    assert str(tree) not in (workspace / "node_modules/.bin/pad").read_text()
    state = json.loads((modules / ".pnpm-workspace-state-v1.json").read_text())
    assert state == [str(tree), f"{tree}/packages/ui", f"{workspace}-2"]
    assert not lab.git(tree, "status", "--porcelain")


def test_a_copy_whose_links_could_not_be_mended_is_removed(workspace):
    with mock.patch.object(os, "symlink", side_effect=OSError("No space left on device")):
        assert not (make(workspace).worktree / "node_modules").exists()


def test_another_lockfile_gets_no_copy_but_a_fork_gets_its_sources(lab, workspace):
    lab.git(workspace, "branch", "old")
    lab.commit(workspace, "pnpm-lock.yaml")
    said = lab.ccmux("new", "a", "-d", "--base", "old", cwd=workspace).stderr
    (session,) = store.sessions()
    assert "run: pnpm install --frozen-lockfile" in said and not list(session.worktree.rglob("node_modules"))
    put(session.worktree / "node_modules/old/index.js")
    assert files_in(forked(session).worktree / "node_modules") == {"old/index.js"}


def test_a_sandbox_gets_dependencies_and_no_secrets(lab, workspace, api):
    lab.run("git-crypt", "init", cwd=workspace)
    lab.commit(workspace, ".gitattributes", "*.private filter=git-crypt\n")
    lab.commit(workspace, "a.private", "TOKEN=secret")
    for name in (".env", ".mcp.json"):
        put(workspace / name, "TOKEN=secret")
    projects.remember(workspace, {".env": True})
    lab.git(workspace, "config", "extensions.worktreeConfig", "true")  # else it asks before it switches git-crypt off
    session = agents.new(lab, "a", workspace / "packages/ui", sandboxed=True, prompt="Look around")
    assert (session.worktree / "node_modules/pad/index.js").exists() and not (
        session.admin_dir() / "git-crypt"
    ).exists()
    assert not [name for name in files_in(session.worktree) if b"secret" in (session.worktree / name).read_bytes()]
    wait_for(lambda: agents.prompts(api), lambda: agents.screen(lab, session))
    assert f"{session.worktree}/packages/ui" in json.dumps(api.requests)


def test_nothing_in_the_environment_points_into_the_main_checkout(lab, repo):
    lab.run(sys.executable, "-m", "venv", "--without-pip", repo / ".venv")
    (lab.home / "link").symlink_to(repo)
    theirs = {
        "VIRTUAL_ENV": f"{repo}/.venv",
        "VIRTUAL_ENV_PROMPT": "app",
        "DIRENV_DIR": f"-{repo}",
        "DIRENV_DIFF": "eJ",
        "DATABASE_URL": f"sqlite:///{repo}/dev.db",
        "CFLAGS": f"-O2 -I{repo}/include",
        "DATA": f"{lab.home}/link/d",
    }
    others = {"SIBLING": f"{repo}-docs/x", "TOKEN": "t", "MANPATH": ":/opt/man"}
    paths = {"PATH": f"{repo}/.venv/bin:{repo}/bin:{lab.env['PATH']}", "PYTHONPATH": f"/opt/lib:{repo}"}
    env = lab.launch_of(lab.new("a", repo, env=theirs | others | paths))["env"]
    assert not theirs.keys() & env.keys() and env | others == env
    assert (env["PATH"], env["PYTHONPATH"]) == (lab.env["PATH"], "/opt/lib")


@pytest.mark.parametrize("is_the_projects", [True, False])
def test_a_virtualenv_elsewhere_stays_behind_if_the_project_is_installed_in_it(lab, repo, is_the_projects):
    venv = lab.home / ".cache/pypoetry/app"
    put(venv / "lib/python3.12/site-packages/app.pth", f"{repo}/src\n" if is_the_projects else "/opt/other\n")
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{lab.env['PATH']}"}
    env = lab.launch_of(lab.new("a", repo, env=active))["env"]
    assert ("VIRTUAL_ENV" in env, str(venv) in env["PATH"]) == (not is_the_projects,) * 2


def test_the_agent_starts_in_the_subfolder_and_the_setup_at_the_top(lab):
    repo = lab.make_repo(files=["packages/my api/x.py"])
    lab.configure(projects={"app": {"path": str(repo), "setup": "touch set-up"}})
    tree = Path(lab.new("a", repo / "packages/my api")["worktree"])
    launch = first_launch(lab)
    assert launch["cwd"] == launch["env"]["PWD"] == str(tree / "packages/my api") and (tree / "set-up").exists()
    assert forked(store.sessions()[0]).subfolder == "packages/my api"


def test_destroy_unattached_does_not_end_a_detached_session(lab, repo):
    put(lab.home / ".tmux.conf", "set -g destroy-unattached on\n")
    made = lab.new("a", repo)
    lab.launch_of(made)
    assert lab.tmux("list-windows", "-a", "-F", "#{window_id}") == made["window"]
    assert lab.tmux("show", "-gv", "destroy-unattached") == "on"
