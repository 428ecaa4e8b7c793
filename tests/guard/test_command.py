import json

from ccmux.sessions import store
from tests.support.guard import Guarded


def test_check_and_rules_work_outside_a_session(lab, repo):
    lab.configure(guard={"rules": {"sudo": "ask"}, "block": [{"name": "mine", "command": "make deploy"}]})
    assert lab.ccmux("guard", "check", "touch x", cwd=repo).stdout.startswith("pass")
    done = lab.ccmux("guard", "check", "touch ../x", cwd=repo, check=False)
    assert done.returncode == 1
    assert f"deny: it changes a file outside the worktree (outside-worktree)\n  {repo.parent}/x" in done.stdout
    assert not (repo / "x").exists()
    actions = {rule["name"]: rule["action"] for rule in lab.json("guard", "rules", cwd=repo)}
    assert (actions["sudo"], actions["mine"], actions["publish"]) == ("ask", "deny", "deny")


def test_allow_widens_one_session_at_once_and_log_shows_the_denials(lab):
    guarded = Guarded(lab)
    store.save(guarded.session)
    line = "touch ~/outside/x && git reset --hard"
    assert guarded.ask_hook(line)["permissionDecision"] == "deny"
    done = lab.ccmux("guard", "check", "--json", "-", input=line, cwd=guarded.worktree, check=False)
    assert [found["rule"] for found in json.loads(done.stdout)["findings"]] == ["outside-worktree", "hard-reset"]

    assert "did you mean hard-reset" in lab.refused("guard", "allow", "demo", "--rule", "hardreset", code=2)
    assert "--rule ccmux-files" in lab.refused("guard", "allow", "demo", "--path", "~/.ccmux", code=2)
    lab.ccmux("guard", "allow", "demo", "--path", "outside", "--rule", "hard-reset")
    assert guarded.ask_hook(line) is None
    assert guarded.ask_hook("touch ~/x")["permissionDecision"] == "deny"

    assert [(row["session"], row["call"]) for row in lab.json("guard", "log")] == [
        ("demo", line),
        ("demo", "touch ~/x"),
    ]
    assert lab.ccmux("guard", "log", "demo", "-n", "1").stdout.split()[-3:] == ["outside-worktree", "touch", "~/x"]
