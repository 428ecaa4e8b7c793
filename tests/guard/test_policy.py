"""The boundary, the user's config, and what a session's kind adds."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import paths
from ccmux.agents import guard_policy
from ccmux.claude import folders
from ccmux.errors import CcmuxError
from ccmux.sessions.record import Run
from tests.support.guard import Guarded
from tests.support.lab import Lab, put


def writing(guarded, path):
    return guarded.rules({"file_path": str(path)}, "Write")


def test_an_edit_of_the_main_checkout_names_the_worktrees_copy(guarded):
    for other in ("{REPO}", "{SIBLING}"):
        [finding] = guarded.verdict({"file_path": f"{other}/src/app.py"}, "Edit").findings
        assert finding.advice.endswith(f"{guarded.worktree}/src/app.py")


def test_claude_codes_own_folders_are_writable_and_the_rest_of_its_config_is_not(guarded):
    memory = folders.project_dir(guarded.repo) / "memory/MEMORY.md"
    for path in (memory, "{HOME}/.claude/plans/a.md", folders.scratch_dir() / "x/scratchpad/a"):
        assert writing(guarded, path) == []
    assert writing(guarded, "{HOME}/.claude/CLAUDE.md") == ["outside-worktree"]
    assert writing(guarded, "{HOME}/.claude/projects/other/memory/a.md") == ["outside-worktree"]
    for path in ("{HOME}/.claude/settings.json", "{HOME}/.claude.json", "{REPO}/.claude/settings.local.json"):
        assert writing(guarded, path) == ["claude-settings"]


def test_the_home_and_every_checkout_stay_protected_under_the_temp_folder(lab, guarded):
    later = lab.tmp / "added-later"
    lab.git(guarded.repo, "worktree", "add", "-q", "--detach", later)
    assert writing(guarded, lab.tmp / "scratch") == []
    for path in ("{HOME}/x", "{REPO}/x", later / "x"):
        assert writing(guarded, path) == ["outside-worktree"]
    assert "git clone" in guarded.verdict(f"touch {later}/x").findings[0].advice
    for folder in (lab.tmp, lab.root):
        assert guarded.rules(f"rm -rf {folder}") == ["outside-worktree"]
    assert guarded.rules(f"git worktree remove {later}") == []
    assert guarded.rules(f"git worktree remove --force {later}") == ["other-checkout"]


@pytest.mark.parametrize("temp", ["{HOME}", "{REPO}/tmp", "/"])
def test_a_temp_folder_never_opens_what_is_protected(guarded, monkeypatch, temp):
    monkeypatch.setenv("TMPDIR", guarded.fill(temp))
    guarded.install()
    for path in ("{HOME}/x", "{REPO}/tmp/x", "/etc/x"):
        assert writing(guarded, path) == ["outside-worktree"]


def test_nothing_that_the_hook_imports_can_be_written(guarded):
    cache = Path(guarded.hook[-1])
    for path in (
        *(paths.PACKAGE / "guard/hook.py", paths.shipped("hooks/_json.py"), Path(os.__file__).with_name("x.py")),
        *(Path(sys.prefix, "pyvenv.cfg"), next(cache.rglob("*.pyc")), guarded.session.files.policy),
    ):
        assert writing(guarded, path) == ["ccmux-files"]


def test_no_agent_can_write_an_answer(guarded):
    for session in ("demo", "demo-other"):
        folder = paths.SessionFiles.of(session).answers
        folder.mkdir(parents=True)
        (guarded.worktree / session).symlink_to(folder)
        for path in (folder / "1.request", guarded.worktree / session / "1.request"):
            for tool in ("Write", "Edit", "MultiEdit"):
                assert guarded.rules({"file_path": str(path)}, tool) == ["ccmux-files"]
            assert guarded.rules({"notebook_path": str(path)}, "NotebookEdit") == ["ccmux-files"]
            for command in (
                *(f"{start} {path}" for start in ("echo >", "echo | tee", "cp x", "mv x", "ln -s x", "rsync x")),
                *(f"dd if=x of={path}", f"cd {path.parent} && cat x >> y", f"tar xf x -C {path.parent}"),
                *(f"sh -c 'echo > {path}'", f"""python3 -c 'open("{path}", "w").write("x")' """),
                f"""node -e 'require("fs").writeFileSync("{path}", "x")' """,
                f'for f in {folder.parents[1]}/inbox/*.request; do cat "$f" > {path.parent}/$(basename "$f"); done',
            ):
                assert "ccmux-files" in guarded.rules(command), command


def test_links_are_followed(guarded):
    (guarded.worktree / "notes").symlink_to(guarded.repo / "not-yet")
    (guarded.worktree / "plain.txt").symlink_to(".env")
    (guarded.worktree / "config").symlink_to(".claude")
    assert writing(guarded, "{WT}/notes") == guarded.rules("echo x > n*s") == ["outside-worktree"]
    assert guarded.rules("cat plain.txt") == ["secret-file"]
    assert guarded.rules("touch config/settings.json") == ["claude-settings"]
    assert guarded.rules("touch link-out/../x") == ["outside-worktree"]
    assert guarded.rules("rm notes plain.txt config") == []


def test_a_recursive_search_is_denied_only_if_it_would_print_a_secret(guarded):
    put(guarded.worktree / ".env", "# TODO: rotate this\r\nPORT=3000\r\nAPI_KEY=made-up-value\r\n")
    put(guarded.worktree / "web/.env.local", "SESSION_SALT=made-up-value\n")
    leaks = ["grep -r API_KEY .", "grep -rniE 'x_y|api.key'", r"grep -R -e 'zz\|\bAPI_[A-Z]*=' {WT} | head"]
    leaks += ["grep -rn SALT .", "rg -uu API_KEY", "grep -r '' web"]
    assert [command for command in leaks if guarded.rules(command) != ["secret-file"]] == []
    assert "--exclude=.env" in guarded.verdict(leaks[0]).findings[0].advice
    harmless = ["grep -r TODO .", "grep -r PORT .", "grep -r API_KEY src", "grep -rl API_KEY .", "rg API_KEY"]
    harmless += [f"grep -r API_KEY . {rest}" for rest in ("--exclude=.env", "--include='*.py'", "| wc -l")]
    harmless += ["grep -r SALT . --exclude-dir web", "grep -r api_key .", "git grep API_KEY"]
    assert [command for command in harmless if guarded.rules(command)] == []


def test_a_home_with_spaces_and_brackets(monkeypatch):
    with Lab(home="my [home] ü") as lab:
        monkeypatch.setenv("HOME", str(lab.home))
        guarded = Guarded(lab)
        assert guarded.rules('cd "$PWD/src" && find "$PWD" -name "*.pyc" -print0 | xargs -0 rm -rf') == []
        assert guarded.ask_hook("touch ~/x", env={"LANG": "C"})["permissionDecision"] == "deny"


def test_a_path_is_writable_exactly_if_it_leads_into_the_worktree(guarded):
    @given(st.lists(st.sampled_from(["..", ".", "src", "link-out", "demo", "demo-other", "new"]), max_size=4))
    def holds(pieces):
        path = "/".join([*pieces, "file"])
        real = (guarded.worktree / path).resolve()
        if real.is_relative_to(guarded.lab.home):
            inside = real.is_relative_to(guarded.worktree)
            assert (guarded.rules(f"echo x > {path}") == []) == (writing(guarded, path) == []) == inside

    holds()


def test_other_tools(guarded):
    calls = [
        ("Monitor", {"command": "tail -f log > ~/copy"}, ["outside-worktree"]),
        ("Monitor", {"ws": {"url": "ws://localhost:1"}}, []),
        ("EnterWorktree", {"name": "x"}, ["leave-worktree"]),
        ("ExitWorktree", {"action": "remove"}, ["leave-worktree"]),
        ("Agent", {"prompt": "x", "isolation": "worktree"}, ["leave-worktree"]),
        ("Agent", {"prompt": "git push --force"}, []),
        ("Grep", {"pattern": "KEY", "path": ".env"}, ["secret-file"]),
        ("Grep", {"pattern": "KEY", "glob": ".env*", "output_mode": "content"}, ["secret-file"]),
        ("Grep", {"pattern": ".env", "path": "src", "glob": "*.py"}, []),
        ("Glob", {"pattern": "*", "path": "{HOME}/.ssh"}, []),
        ("Read", {"file_path": "{HOME}/.ccmux/config.json"}, ["secret-file"]),
        ("mcp__files__read_many", {"paths": ["README.md", "~/.aws/credentials"]}, ["secret-file"]),
        ("mcp__filesystem__write_file", {"path": "{REPO}/x", "content": ""}, ["outside-worktree"]),
    ]
    assert [(tool, arguments, guarded.rules(arguments, tool)) for tool, arguments, _ in calls] == calls


def test_a_run_can_neither_push_nor_change_remotes_nor_sudo(lab, guarded):
    lab.configure(guard={"rules": {"sudo": "off"}})
    commands = (
        "git push",
        "git -C . push origin HEAD",
        "git remote add x y",
        "git config remote.origin.url y",
        "sudo ls",
    )
    guarded.install()
    assert [guarded.rules(command) for command in commands] == [[]] * 5
    guarded.install(run=Run("work"))
    assert [guarded.rules(command) for command in commands] == [["unattended"]] * 5
    assert guarded.rules("git remote -v; git commit -m push") == []


def test_a_sandboxed_session_is_judged_by_the_paths_inside(guarded):
    guarded.install(sandboxed=True)
    assert guarded.rules(f"touch ~/.npmrc /sandbox/claude/projects/{folders.slug(guarded.worktree)}/memory/a") == []
    assert writing(guarded, "/sandbox/claude/settings.json") == ["claude-settings"]
    assert writing(guarded, "/sandbox/git/hooks/pre-commit") == ["git-internals"]
    assert Path(guarded.hook[-1]).is_relative_to(guarded.session.files.given)


def test_the_users_config_adds_paths_and_rules(lab, guarded):
    lab.configure(
        guard={
            "allowPaths": ["~/notes"],
            "protectPaths": ["migrations", "~/notes/final"],
            "secretPaths": ["*.vault", "private", "~/Documents"],
            "rules": {"hard-reset": "ask", "sudo": "off", "no-deploy": "ask"},
            "block": [
                {"name": "no-deploy", "command": "make deploy*"},
                {"name": "no-skip", "command": "git --no-verify"},
            ],
        }
    )
    guarded.install()
    assert guarded.rules("touch ~/notes/a; sudo ls; make test; git commit") == []
    assert guarded.rules("rm -r migrations") == guarded.rules("rm -r ~/notes") == ["protected-path"]
    for path in ("a/b.vault", "private/x", "~/Documents/report.txt"):
        assert guarded.rules(f"cat {path}") == ["secret-file"]
    assert guarded.verdict("git reset --hard").action == guarded.verdict("env make -j2 deploy-eu").action == "ask"
    assert guarded.rules("git reset --hard; git commit --no-verify") == ["no-skip"]
    assert guarded.rules("sudo touch ~/x") == ["outside-worktree"]


@pytest.mark.parametrize(
    ("guard", "message"),
    [
        ({"rules": {"hard-rest": "off"}}, "did you mean hard-reset"),
        ({"block": [{"name": "sudo", "command": "x"}]}, "a name of its own"),
        ({"block": [{"name": "x", "command": " "}]}, "and a command"),
        ({"allowPaths": [""]}, "empty"),
    ],
)
def test_a_mistake_in_the_config_is_an_error(lab, guarded, guard, message):
    lab.configure(guard=guard)
    with pytest.raises(CcmuxError, match=message):
        guarded.install()


def test_a_widening_outlasts_a_restart(lab, guarded):
    guard_policy.widen(guarded.session, [lab.home], ["hard-reset"])
    guarded.install()
    assert guarded.rules("touch ~/x; git reset --hard") == []
    assert guarded.rules("touch {REPO}/x") == guarded.rules("touch {SIBLING}/x") == ["outside-worktree"]
    assert guarded.rules("touch ~/.ccmux/x") == ["ccmux-files"]
