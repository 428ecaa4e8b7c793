import json
from pathlib import Path

import pytest

from ccmux.errors import CcmuxError
from tests.support.lab import put, wait_for


def test_a_session_starts_there_from_the_base_with_the_projects_setup(lab, repo, box, configure):
    tip = lab.commit(repo, "src/app.py")
    configure(projects={"app": {"path": str(repo), "setup": "echo ready > made"}})
    prompt = 'Fix `touch one` $(touch two); it\'s "odd"\n\\'
    row = json.loads(lab.ccmux("new", prompt, "--host", "box", "-d", "--json", cwd=repo / "src").stdout)

    assert (row["host"], row["project"], row["target"]) == ("box", "app", "main")
    assert Path(row["worktree"]).is_relative_to(box.home) and box.git(row["worktree"], "rev-parse", "HEAD") == tip
    launch = box.launch_of(row | {"worktree": f"{row['worktree']}/src"})
    assert launch["argv"][-1] == prompt and "--settings" in launch["argv"]
    assert Path(row["worktree"], "made").read_text() == "ready\n"
    assert not [*box.root.rglob("one"), *box.root.rglob("two")]
    assert lab.git(repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_nothing_of_the_users_goes_there_unless_it_is_listed(lab, repo, box, start):
    lab.commit(repo, ".gitignore", ".env\n*.key\nlink\n")
    lab.commit(repo, ".worktreeinclude", ".env\n*.key\n")
    put(repo / ".env", "A=from-the-laptop\n"), put(repo / "deploy.key", "from-the-laptop\n")
    (repo / "link").symlink_to(repo / "deploy.key")
    agent = lab.spawn("ssh-agent", "-D", "-a", lab.tmp / "agent")
    wait_for((lab.tmp / "agent").exists)
    env = {"ANTHROPIC_API_KEY": "from-the-laptop", "SSH_AUTH_SOCK": str(lab.tmp / "agent")}
    assert "SSH_AUTH_SOCK" in lab.run("ssh", "box", "env", env=env).stdout  # as the user's config asks

    first = box.launch_of(lab.new("first", repo, "--host", "box", env=env))
    assert "SSH_AUTH_SOCK" not in first["env"]
    assert box.run("grep", "-rl", "from-the-laptop", box.root, check=False).stdout == ""

    box.set(include=[".env", "link", "README.md"])
    worktree = Path(start("second")["worktree"])
    assert (worktree / ".env").read_text() == "A=from-the-laptop\n"
    assert not (worktree / "deploy.key").exists() and not (worktree / "link").exists()
    agent.kill()
    agent.communicate()


def test_auto_spreads_attempts_and_keeps_to_the_room(lab, repo, box, vm, start):
    box.set(maxSessions=1), vm.set(maxSessions=3)
    rows = lab.json("new", "Make it faster", "-n", "3", "--host", "auto", "-d", cwd=repo)
    assert [(row["name"], row["host"]) for row in rows] == [
        ("make-faster-1", "vm"),
        ("make-faster-2", "box"),
        ("make-faster-3", "vm"),
    ]
    assert {row["group"] for row in rows} == {"make-faster"}
    with pytest.raises(CcmuxError, match="no room on box"):
        start("more")
    again = start("", "auto", prompt="Make it faster")
    assert (again["name"], again["host"]) == ("make-faster-4", "vm")


def test_a_shallow_clone_and_an_existing_branch_can_be_sent(lab, repo, box):
    lab.commit(repo, "app.py")
    lab.git(lab.home, "clone", "-q", "--depth=1", f"file://{repo}", shallow := lab.home / "code/shallow")
    lab.git(shallow, "switch", "-qc", "topic")
    tip = lab.commit(shallow, "topic.py")
    lab.git(shallow, "switch", "-q", "main")
    row = lab.new("topic", shallow, "--host", "box", "--branch", "topic")
    assert (row["branch"], row["target"], box.git(row["worktree"], "rev-parse", "HEAD")) == ("topic", "main", tip)


def test_what_a_host_lacks_is_named_with_its_fix(lab, repo, box, start):
    def refusal(host="box", **asked):
        with pytest.raises(CcmuxError) as raised:
            start("one", host, **asked)
        return str(raised.value)

    def finding():
        findings = json.loads(lab.ccmux("doctor", "--json", check=False).stdout)
        return next(each for each in findings if each["name"] == "host box")

    assert finding()["status"] == "ok"
    assert "did you mean box?" in refusal("bax")
    assert "commit the work" in lab.refused("new", "one", "--host", "box", "--with-changes", cwd=repo, code=2)

    box.program("claude", '#!/bin/sh\n[ "$1" = --version ] && echo 2.1.358\n')
    assert "claude auth login" in refusal() and "claude auth login" in finding()["fix"]
    box.program("ccmux", """#!/bin/sh\necho '{"type":"Hello","version":"9.1.0","cores":1}'\n""")
    assert "box has ccmux 9.1.0" in refusal()
    box.program("ccmux", "#!/bin/sh\necho 'ccmux: there is no command __host' >&2; exit 2\n")
    assert "install ccmux" in refusal()
    (box.bin / "ccmux").unlink()
    assert "ccmux was not found on box" in refusal() and finding()["status"] == "fail"

    box.cut()
    (lab.home / ".ssh/known_hosts").write_text("")
    assert "accept it once: ssh box" in refusal()
    assert (lab.home / ".ssh/known_hosts").read_text() == ""
