"""The promises of SECURITY.md that span several commands. Each of the others is tested with its package."""

import json
import sys

import pytest

from ccmux import config, doctor, masking, paths
from ccmux.audit import cache
from ccmux.history import conversations
from tests.support.lab import put
from tests.support.leaks import Chat, github_token, holders

OFFLINE = """
import os, sys
def watch(event, arguments):
    if event.startswith("socket.") and event != "socket.__new__":
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(1)
sys.addaudithook(watch)
from ccmux.cli.main import ccmux
for line in sys.argv[1:]:
    ccmux.main(line.split(), standalone_mode=False)"""


def test_history_and_memory_stay_offline_and_write_only_what_is_listed(lab):
    def users_files():
        ours = {paths.cache_dir(), paths.ccmux_dir()}
        found = (path for path in lab.home.rglob("*") if path.is_file() and ours.isdisjoint(path.parents))
        return {(path, path.read_bytes()) for path in found}

    def changed_by(*lines):
        before = users_files()
        lab.run(sys.executable, "-c", OFFLINE, *lines)
        return {path for path, _ in before ^ users_files()}

    chat, other = Chat(lab), Chat(lab)
    one, two = (put(chat.path.parent / f"memory/{name}.md", name) for name in ("one", "two"))
    index = put(one.with_name("MEMORY.md"), "- [one](one.md)\n- [two](two.md)\n")
    rules = put(lab.home / ".claude/CLAUDE.md")
    reading = ("history list", f"history show {chat.id}", f"history export {chat.id}", "history grep --tools hello")
    assert changed_by(*reading, "cost", "memory list", "memory show one", "memory grep one", "memory dupes") == set()
    assert changed_by(f"history rename {chat.id} New", f"history rm {other.id} -y") == {chat.path, other.path}
    index_backup, rules_backup = (path.with_suffix(".md.ccmux-bak") for path in (index, rules))
    assert changed_by("memory promote one -y") == {rules, rules_backup}
    assert changed_by("memory rm two -y") == {two, index, index_backup}


def test_a_secret_is_nowhere_once_its_conversation_is_removed_and_the_trash_emptied(lab):
    token = github_token()
    chat = Chat(lab).prompt(token).bash("cat .env", token)
    put(chat.sidecar / "tool-results/out.txt", token)
    assert len(lab.json("audit")["secrets"]) == 1
    cached = cache.path().read_bytes()
    assert masking.masked(token).encode() in cached and masking.fingerprint(token).encode() in cached
    lab.ccmux("history", "rm", chat.id, "-y")
    assert {path.is_relative_to(paths.ccmux_dir() / "trash") for path in holders(lab.home, token[4:16])} == {True}
    lab.ccmux("trash", "empty", "-y")
    assert (holders(lab.home, token[4:16]), lab.json("audit")["secrets"]) == ([], [])


def test_the_first_and_the_last_prompt_are_listed_at_500_characters(lab):
    chat = Chat(lab)
    chat.path.unlink()
    chat.prompt("first " * 200).prompt("last " * 200)
    [found] = conversations.load()
    assert (found.first_prompt, found.last_prompt) == (("first " * 200)[:499] + "…", ("last " * 200)[:499] + "…")


@pytest.mark.parametrize("line", ["init", "config edit", "serve --init", "swap web -y"])
def test_every_save_of_the_config_makes_it_private(lab, repo, line):
    lab.configure(projects={"web": {"path": "~/web"}})
    config.path().chmod(0o666)
    lab.ccmux(*line.split(), cwd=repo, env={"EDITOR": "true"})
    assert config.path().stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("mode", "status"), [(0o600, "ok"), (0o640, "fail"), (0o604, "fail")])
def test_doctor_tells_of_a_config_that_the_group_or_others_can_read(lab, mode, status):
    lab.configure()
    config.path().chmod(mode)
    assert [finding.status for finding in doctor.examine() if finding.name == "config"] == [status]


def test_a_branchs_name_is_never_read_by_a_shell_or_as_an_option(lab, repo):
    target, branch = "a;$(>ran)`>ran`", "b'\"&>ran"
    for name in (target, branch):
        lab.git(repo, "branch", name)
    lab.git(repo, "update-ref", "refs/heads/--detach", "HEAD")
    tip = lab.commit(lab.new("a", repo, "--branch", branch)["worktree"], "new.txt")
    assert "has no branch --all" in lab.refused("merge", "a", "--target=--all")
    lab.ccmux("merge", "a", "--target", target, "--keep")
    lab.ccmux("merge", "a", "--target=--detach")
    assert lab.git(repo, "rev-parse", f"refs/heads/{target}", "refs/heads/--detach").split() == [tip, tip]
    assert json.loads(lab.ccmux("reopen", "a", "-d", "--json").stdout)["branch"] == branch
    assert list(lab.root.rglob("ran")) == []


def test_outside_tmux_review_becomes_claude(lab, repo):
    with lab.spawn("ccmux", "review", repo) as process:
        try:
            launch = lab.launch_of({"worktree": str(repo), "name": "the review"})
        finally:
            process.kill()
    assert (launch["argv"][-1], launch["pid"]) == ("/security-review", process.pid)
