"""What the real Claude Code, and the real npm, make of a new worktree."""

import json
import os
import shutil
from pathlib import Path

from tests.support.lab import asked, bash, put

NODE_FOLDER = os.path.dirname(shutil.which("npm") or "npm")  # looked up before a lab replaces PATH


def test_the_agent_works_in_the_subfolder_with_the_users_rules_and_so_does_its_fork(lab, api):
    repo = lab.make_repo(files=["packages/api/main.py"], ignore="CLAUDE.local.md\n.claude/\n")
    put(repo / "CLAUDE.local.md", "Prefer marmalade.\n")
    put(repo / ".claude/rules/style.md", "Avoid semaphores.\n")
    put(repo / ".claude/skills/deploy/SKILL.md", "---\ndescription: Ships the zeppelin\n---\nShip it.\n")
    lab.use_real_claude(api)
    api.scripts["go"] = [bash("pwd > where"), "Looked around."]
    made = lab.new("[[go]] look around", repo / "packages/api", "--", "--dangerously-skip-permissions")
    lab.wait_for_screen(made, "Looked around.")
    assert Path(made["worktree"], "packages/api/where").exists()
    assert all(word in json.dumps(asked(api)[0]) for word in ("marmalade", "semaphores", "zeppelin"))

    lab.wait_for_status(made["name"], "idle")
    api.scripts["on"] = [bash("pwd > there"), "Went on."]
    copy = lab.json("fork", made["name"], "[[on]] go further", "-d")
    lab.wait_for_screen(copy, "Went on.")
    assert copy["name"] == "go-further" and "Looked around." in json.dumps(asked(api)[-1])
    assert sorted(os.listdir(Path(copy["worktree"], "packages/api"))) == ["main.py", "there", "where"]


def test_npm_accepts_the_copy_and_a_workspace_is_the_worktrees_own(lab):
    repo = lab.make_repo(ignore="node_modules\n")
    put(repo / "package.json", json.dumps({"workspaces": ["packages/*"], "scripts": {"where": "where"}}))
    put(repo / "packages/ui/package.json", json.dumps({"name": "ui", "version": "1.0.0", "bin": {"where": "cli.js"}}))
    put(repo / "packages/ui/cli.js", "#!/usr/bin/env node\nconsole.log(__dirname)\n").chmod(0o755)
    env = {"PATH": os.pathsep.join([lab.env["PATH"], NODE_FOLDER])}
    lab.run("npm", "install", "--offline", "--no-audit", "--no-fund", cwd=repo, env=env)
    lab.git(repo, "add", "-A")
    lab.git(repo, "commit", "-qm", "Add a workspace")
    tree = lab.new("a", repo)["worktree"]
    lab.run("npm", "ls", "--all", cwd=tree, env=env)
    assert lab.run("npm", "run", "--silent", "where", cwd=tree, env=env).stdout == f"{tree}/packages/ui\n"
