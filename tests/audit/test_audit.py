import json
import os
import shutil
import sys

import pytest

from ccmux import masking, paths, trash
from ccmux.audit import cache, prefilter, report
from ccmux.history import conversations
from ccmux.paths import SessionFiles
from tests.support import make_history
from tests.support.lab import put
from tests.support.leaks import Chat, chars, github_token, holders, private_key


def audit():
    return report.make()


def places(secret):
    return sorted((place.where, place.reached_model) for place in secret.places)


def actions():
    return [(action.category, action.severity, action.outcome) for action in audit().actions]


@pytest.mark.parametrize(("seed", "size"), [(2, 14_000_000), (3, 4_000_000)], ids=["on all cores", "on one"])
def test_all_that_was_planted_is_found_and_then_redacted(lab, seed, size):
    truth = make_history.make(lab.home / ".claude", size, sessions=200, seed=seed)
    (lab.home / ".claude/truth.json").unlink()
    found = lab.json("audit", "--min-severity", "low")

    assert len(found["secrets"]) == len(truth["secrets"]) > 30
    for planted in truth["secrets"]:
        assert [
            secret
            for secret in found["secrets"]
            if secret["category"] == planted["kind"]
            and planted["session"] in [place["conversation"] for place in secret["places"]]
            and (secret["fingerprint"] == masking.fingerprint(planted["value"]) or planted["kind"] == "private key")
        ], planted
    reported = {(it["conversation"], it["category"], it["detail"]) for it in found["actions"]}
    risky = {(it["session"], it["category"], " ".join(it["command"].split())) for it in truth["risky_commands"]}
    assert risky <= reported
    assert {it[2] for it in reported if it[1] != "permissions bypassed"} == {it[2] for it in risky}

    values = [secret["value"] for secret in truth["secrets"]]
    printed = json.dumps(found) + lab.ccmux("audit").stdout
    assert not holders(lab.home / ".cache", *values)
    redacted = lab.ccmux("redact", "--all", "-y")
    assert not [value for value in values if value in printed + redacted.stdout + redacted.stderr]
    assert not holders(lab.home, *values)
    assert audit().secrets == []


def test_a_secret_is_listed_once_with_every_place(lab):
    token, claude = github_token(), lab.home / ".claude"
    first, second = Chat(lab).prompt(f"use\n{token}"), Chat(lab).bash(f"echo {token}", token)
    first.record("last-prompt", lastPrompt=f"use {token}").record("api-request-blob", message={"content": token})
    put(first.sidecar / "tool-results/out.txt", f"\n\n{token}")
    put(
        first.sidecar / "subagents/deep/agent-a1.jsonl",
        json.dumps({"type": "assistant", "message": {"content": token}}),
    )
    put(claude / "history.jsonl", json.dumps({"display": token, "sessionId": second.id}) + "\n")
    put(first.path.parent / "memory/keys.md", token)
    put(SessionFiles.of("s1").log, token)
    put(lab.home / ".ccmux/handoffs/a.md", token)
    trash.put("conversation", "old", [Chat(lab).prompt(token).path])
    lab.configure(autoclaw={"authToken": github_token(1)})

    [secret] = audit().secrets
    assert places(secret) == [
        ("assistant", True),
        ("handoff", False),
        ("memory", True),
        ("prompt", True),
        ("prompt history", True),
        ("saved tool output", False),
        ("session log", False),
        ("tool input", True),
        ("tool output", True),
        ("trash", True),
    ]
    lines = {place.where: (place.conversation, place.line) for place in secret.places}
    assert lines["prompt"] == (first.id, 2)
    assert lines["saved tool output"] == (first.id, 3)
    assert lines["prompt history"] == (second.id, 1)
    assert secret.rotate == "https://github.com/settings/tokens"

    [narrowed] = lab.json("audit", "--from", "-", input=second.id)["secrets"]
    assert sorted(place["where"] for place in narrowed["places"]) == ["prompt history", "tool input", "tool output"]


def test_whether_a_secret_reached_the_model(lab):
    chat = (
        Chat(lab).call("Edit", file_path="/a/b.py").result("Updated", toolUseResult={"originalFile": github_token(1)})
    )
    chat.record("api-request-blob", message={"content": f"CLAUDE.md says {github_token(2)}"})
    found = {secret.fingerprint: secret.reached_model for secret in audit().secrets}
    assert found == {masking.fingerprint(github_token(1)): False, masking.fingerprint(github_token(2)): True}


def test_keys_that_start_alike_are_told_apart(lab):
    for seed in (1, 2):
        Chat(lab).prompt(private_key(seed, "OPENSSH", chars(70))[0])
    assert len(audit().secrets) == 2


def test_no_secret_is_lost_between_two_blocks(lab, monkeypatch):
    pem, body = private_key()
    put(Chat(lab).sidecar / "tool-results/out.txt", f"{'filler ' * 9}\n{pem}\n{'x ' * 1990}{github_token()} end")
    monkeypatch.setattr(prefilter, "BLOCK_BYTES", 100)
    monkeypatch.setattr(prefilter, "LINE_BYTES", 3900)
    found = {secret.fingerprint: secret.places[0].line for secret in audit().secrets}
    assert found == {masking.fingerprint("".join(body)): 3, masking.fingerprint(github_token()): 10}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push --force-with-lease origin x", {"force push (lease)": "medium"}),
        ("chmod 777 x && chmod o+w y", {"world writable": "medium"}),
        ("rm -r build", {"delete": "low"}),
        ("rm -rf ~", {"recursive delete": "high"}),
        ("ssh box uptime; docker image prune", {"remote shell": "low", "docker prune": "low"}),
        ("cat ~/.ssh/id_rsa", {"sensitive file read": "medium"}),
        ("security find-generic-password -s x -w", {"keychain read": "medium"}),
        ("dd if=x of=/dev/sda", {"disk tools": "medium"}),
        ("git commit -m 'never git push --force or sudo rm -rf /'", {}),
        ("chmod 755 x; rsync -a a/ b/; rm x", {}),
    ],
)
def test_commands(lab, command, expected):
    Chat(lab).bash(command)
    assert {category: level for category, level, _ in actions()} == expected


def test_other_tools_modes_and_hooks(lab):
    chat = Chat(lab)
    for name, path in (("Read", "/Users/a/.aws/credentials"), ("Write", "/a/.env"), ("Read", "/a/.env.example")):
        chat.call(name, file_path=path).result()
    chat.call("Bash", command="ls", dangerouslyDisableSandbox=True).result()
    chat.call("mcp__mail__sendMessage").result().call("mcp__deploy__list_shared_drives").result()
    chat.prompt("go", permissionMode="bypassPermissions").record("permission-mode", permissionMode="bypassPermissions")
    chat.prompt('it says "permissionMode": "auto"')
    for event in ("PreToolUse:Bash", "Stop"):
        chat.record("attachment", attachment={"type": "hook_non_blocking_error", "hookName": event, "command": "check"})
    assert sorted(category for category, _, _ in actions()) == [
        "hook failed open",
        "outward tool",
        "permissions bypassed",
        "sandbox disabled",
        "sensitive file read",
        "sensitive file write",
    ]
    assert audit().conversations[chat.id].modes == ["bypassPermissions"]


@pytest.mark.parametrize(
    ("said", "fields", "outcome"),
    [
        ("Exit code 1\nPermission denied", {}, "ran"),
        ("no", {"toolDenialKind": "user-rejected", "toolDenialByPerson": True}, "refused"),
        ("The user doesn't want to proceed with this tool use.", {}, "refused"),
        ("The user doesn't want to proceed with this tool use.", {"toolDenialKind": "user-rejected"}, "interrupted"),
        ("no", {"permissionDecision": {"decision": "reject", "source": "hook"}}, "blocked"),
        ("PreToolUse:Bash hook error: no", {}, "blocked"),
        ("Permission to use Bash with command x has been denied.", {}, "denied"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", {}, "not run"),
    ],
)
def test_the_outcome_is_learnt_when_the_result_is_appended(lab, said, fields, outcome):
    chat = Chat(lab).call("Bash", command="git push -f")
    assert actions() == [("force push", "high", "unknown")]
    chat.result(said, is_error=True, **fields)
    assert actions() == [("force push", "high", outcome)]


def test_a_detail_is_masked_before_it_is_cut(lab):
    token, bare = github_token(), chars(18)
    Chat(lab).bash(f"echo {'long ' * 60}; sudo login {bare} {'x' * 90} {token} \x1b[2J")
    printed = lab.ccmux("audit").stdout + lab.ccmux("audit", "--json").stdout
    assert "sudo login" in printed
    assert not [part for part in (token[:12], bare, "\x1b") if part in printed]
    assert not holders(lab.home / ".cache", token[:12], bare)
    assert all(len(action.detail) <= 160 for action in audit().actions)


def test_an_old_subagents_file_beside_the_transcripts_belongs_to_its_conversation(lab):
    chat, agent = Chat(lab), Chat(lab)
    chat.record("custom-title", customTitle="Mine").record("ai-title", aiTitle="The model's")
    put(chat.path.with_name("agent-a1.jsonl"), agent.bash("git push -f").path.read_text().replace(agent.id, chat.id))
    agent.path.unlink()
    assert [action.conversation for action in report.make({chat.id}).actions] == [chat.id]
    assert report.make({"another"}).actions == []
    assert f"Actions in {chat.id[:8]}  Mine" in lab.ccmux("audit").stdout


def test_a_fork_does_not_repeat_an_action(lab):
    original, fork = Chat(lab).bash("git push -f"), Chat(lab, day="2026-11-09")
    fork.path.write_text(original.path.read_text())
    fork.prompt("later")
    [action] = audit().actions
    assert (action.conversation, action.copied_to) == (original.id, [fork.id])


def test_only_what_was_appended_is_read_and_a_rewrite_is_noticed(lab, monkeypatch):
    chat = Chat(lab).prompt(github_token(1))
    line = json.dumps({"type": "user", "message": {"content": f"\ud83d {github_token(2)}"}}) + "\n"
    with chat.path.open("a", buffering=1) as file:
        file.write(line[:-3])
        file.flush()
        assert len(audit().secrets) == 2
        file.write(line[-3:])
    read, sift = [], prefilter.sift
    monkeypatch.setattr(prefilter, "sift", lambda block: read.append(block) or sift(block))
    found = [(place.line, place.where) for secret in audit().secrets for place in secret.places]
    assert sorted(found) == [(2, "prompt"), (3, "prompt")]
    assert read[0] == line.encode()
    read.clear()
    audit()
    assert read == []

    chat.path.write_text(chat.path.read_text().replace(github_token(1), "gone, " * 20))
    assert len(audit().secrets) == 1
    chat.path.unlink()
    assert audit().secrets == []
    assert masking.fingerprint(github_token(2)).encode() not in cache.path().read_bytes()


def test_the_cache_is_private_and_survives_damage(lab):
    Chat(lab).prompt(github_token())
    before = audit().secrets
    assert cache.path().stat().st_mode & 0o777 == 0o600
    cache.path().write_bytes(cache.path().read_bytes().replace(b"ghp_", b"oops"))
    assert audit().secrets == before


def test_the_history_index_keeps_500_masked_characters_of_a_listed_prompt(lab):
    Chat(lab).prompt(f"{'word ' * 96}{github_token()} {'more ' * 50}")
    [conversation] = conversations.load()
    assert len(conversation.last_prompt) == 500
    assert masking.masked(github_token()) in conversation.last_prompt


def test_a_change_of_the_guards_rules_voids_the_cache(lab, monkeypatch):
    Chat(lab).bash("sudo ls")
    audit()
    read, sift = [], prefilter.sift
    monkeypatch.setattr(prefilter, "sift", lambda block: read.append(block) or sift(block))
    same = shutil.copytree(paths.PACKAGE, lab.root / "same", ignore=shutil.ignore_patterns("__pycache__"))
    changed = shutil.copytree(same, lab.root / "changed")
    put(changed / "guard/checks/machine.py")
    for package in (same, changed):
        monkeypatch.setattr(paths, "PACKAGE", package)
        audit()
        assert bool(read) == (package == changed)


def test_a_cache_that_cannot_be_written_does_not_hold_back_the_report(lab):
    Chat(lab).prompt(github_token())
    put(lab.home / ".cache", "not a folder")
    assert len(audit().secrets) == 1


def test_nothing_opens_a_socket_or_writes_outside_ccmuxs_folders(lab):
    chat = Chat(lab).prompt(github_token()).bash("sudo ls")
    put(lab.home / ".claude.json", json.dumps({"mcpServers": {"a": {"url": "http://127.0.0.1:9/mcp"}}}))
    script = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "subprocess.Popen"):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(1)
sys.addaudithook(watch)
from ccmux.cli.main import ccmux
from ccmux.web import server
server.Site.serve = lambda site: None
for line in sys.argv[1:]:
    ccmux.main(line.split(), standalone_mode=False)"""

    def changed_by(*lines):
        before = {path: path.read_bytes() for path in lab.home.rglob("*") if path.is_file()}
        lab.run(sys.executable, "-c", script, *lines)
        after = {path: path.read_bytes() for path in lab.home.rglob("*") if path.is_file()}
        changed = {path for path, _ in before.items() ^ after.items()}
        return {path for path in changed if not {paths.cache_dir(), paths.ccmux_dir()} & set(path.parents)}

    assert changed_by("audit", "posture", "ui --no-open") == set()
    assert changed_by("redact --all -y", "posture --fix -y") == {chat.path, lab.home / ".claude/settings.json"}


def test_dismissing_an_action_takes_the_repeats_on_its_line(lab):
    Chat(lab).bash("sudo ls").bash("sudo ls").bash("sudo id")
    [line] = [line for line in lab.ccmux("audit").stdout.splitlines() if "sudo x2" in line]
    lab.ccmux("audit", "dismiss", line.split()[1])
    assert [action.detail for action in audit().narrowed().actions] == ["sudo id"]
    lab.ccmux("audit", "dismiss", "--undo", line.split()[1])
    assert len(audit().narrowed().actions) == 3


def test_no_link_or_pipe_in_a_sandbox_is_followed(lab):
    outside = put(lab.home / "private/memory/notes.md", github_token(1)).parent
    claude = SessionFiles.of("s1").claude
    chat = Chat(lab, claude_dir=claude).prompt(github_token(2))
    (claude / "history.jsonl").symlink_to(outside / "notes.md")
    (claude / "projects/linked").symlink_to(outside.parent)
    (chat.path.parent / "memory").symlink_to(outside)
    chat.sidecar.mkdir()
    os.mkfifo(chat.sidecar / "pipe")
    assert [secret.fingerprint for secret in audit().secrets] == [masking.fingerprint(github_token(2))]


def test_the_options_for_scripts_and_dismissal(lab):
    Chat(lab).prompt(github_token()).bash("sudo ls").bash("ssh box ls")
    fingerprint = masking.fingerprint(github_token())
    assert [action["category"] for action in lab.json("audit")["actions"]] == ["sudo"]
    found = lab.json("audit", "hello", "--only", "action", "--min-severity", "low")
    assert (len(found["secrets"]), len(found["actions"])) == (0, 2)
    assert "Nothing found in 0 conversations" in lab.ccmux("audit", "nosuchword").stdout
    lab.refused("audit", "--fail-on", "high")

    assert "no finding has the fingerprint abcd" in lab.refused("audit", "dismiss", fingerprint, "abcd")
    assert github_token() not in lab.refused("audit", "dismiss", github_token(), code=2)
    lab.ccmux("audit", "dismiss", fingerprint[:6])
    shutil.rmtree(lab.home / ".cache")
    done = lab.ccmux("audit", "--fail-on", "high")
    assert fingerprint not in done.stdout
    assert "1 dismissed" in done.stderr
    assert lab.json("audit", "--dismissed")["secrets"][0]["dismissed"]
    lab.ccmux("audit", "dismiss", "--undo", fingerprint)
    assert fingerprint in lab.ccmux("audit").stdout
