import errno
import itertools
import json
import os
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import masking, state, trash
from ccmux.audit import copies, redaction, report
from ccmux.history import conversations
from ccmux.paths import SessionFiles
from ccmux.system import locks
from tests.support.finishing import killed_at
from tests.support.lab import put
from tests.support.leaks import Chat, chars, github_token, holders, private_key
from tests.support.terminal import Terminal

TOKEN = github_token()


def plan(*values, **options):
    audit = report.make()
    chosen = [it for it in audit.secrets if not values or it.fingerprint in map(masking.fingerprint, values)]
    return redaction.plan(audit, chosen, conversations.running(), **options)


def redact(*values, **options):
    return redaction.apply(plan(*values, **options), conversations.running())


def test_every_other_byte_stays(lab):
    chat = Chat(lab).prompt(f"a\n{TOKEN}b {TOKEN} {github_token(1)}")
    with chat.path.open("ab") as file:
        file.write(b'{ "odd" :1.50, "x":"\\ud83d \xff ' + TOKEN.encode() + b'"}\r\n\n{"torn":"' + TOKEN.encode())
    chat.path.chmod(0o640)
    os.utime(chat.path, (1e9, 1e9))
    before = chat.path.read_bytes()
    assert list(redact(TOKEN).files.values()) == [4]
    assert chat.path.read_bytes() == before.replace(TOKEN.encode(), b"[REDACTED]")
    assert (chat.path.stat().st_mode & 0o777, chat.path.stat().st_mtime) == (0o640, 1e9)
    assert os.listdir(chat.path.parent) == [chat.path.name]


def test_the_copies_that_are_not_audited_go_too(lab, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_TMPDIR", str(lab.home / "tmp"))
    chat, claude = Chat(lab).prompt(TOKEN), lab.home / ".claude"
    chat.record("last-prompt", lastPrompt=f"cut {TOKEN[:30]}…").record("api-request-blob", message={"content": TOKEN})
    for name in (f"file-history/{chat.id}/abc@v1", "paste-cache/1.txt", "shell-snapshots/s.sh", "debug/x.txt"):
        put(claude / name, f"x={TOKEN}")
    for name in (".claude/backups/.claude.json.backup.1", ".claude.json.backup"):
        put(lab.home / name, json.dumps({"projects": {"/a": {"history": [{"display": TOKEN}]}}}))
    put(lab.home / f"tmp/claude-{os.getuid()}/-code-app/{chat.id}/tasks/b1.output", TOKEN)
    put(SessionFiles.of("s1").prompt, TOKEN)
    put(lab.home / ".ccmux/state.db.damaged-20260101", f"\0{TOKEN}\0")
    trash.put("conversation", "old", [Chat(lab).prompt(TOKEN).path])
    schema = "CREATE TABLE IF NOT EXISTS notes (body TEXT); PRAGMA secure_delete = OFF;"
    with state.transaction(schema) as db:
        db.executemany("INSERT INTO notes VALUES (?)", [(f"kept {TOKEN}",), (f"{TOKEN} " * 500,)])
    with state.transaction(schema) as db:
        db.execute("DELETE FROM notes WHERE rowid = 2")
    in_use = [
        put(claude / "settings.json", TOKEN),
        put(lab.home / ".ccmux/config.json", json.dumps({"zellijSession": TOKEN})),
    ]

    assert not redact().failed
    assert holders(lab.home, TOKEN[:24]) == sorted(in_use)
    assert [row[0] for row in state.query(schema, "SELECT body FROM notes")] == ["kept [REDACTED]"]


def test_a_bare_or_encoded_copy_of_a_password_goes_too_and_leaves_the_index(lab):
    password = chars(9) + "+7!"
    Chat(lab).prompt(f"x://app:{password}@db").prompt(f"I typed {password} and {quote(password)}")
    assert password in conversations.load()[0].last_prompt
    redact()
    assert not holders(lab.home, password, quote(password))
    assert conversations.load()[0].last_prompt == "I typed [REDACTED] and [REDACTED]"


def test_a_copy_that_grep_coloured_goes_and_the_colours_stay(lab):
    red, off = "\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"
    coloured = Chat(lab).prompt(f"{red}{TOKEN[:4]}{off}{TOKEN[4:]} starts with {TOKEN[:4]} too")
    redact(TOKEN)
    said = json.loads(coloured.path.read_text().splitlines()[-1])["message"]["content"]
    assert said == f"{red}[REDACTED]{off}[REDACTED] starts with {TOKEN[:4]} too"


def test_the_draft_that_a_kill_left_goes_with_the_next_redaction(lab, monkeypatch):
    chat = Chat(lab).prompt(f"{TOKEN} {github_token(1)}")
    put(chat.sidecar / "tool-results/out.txt", f"{TOKEN} {github_token(1)}")
    with monkeypatch.context() as killed:
        killed.setattr(os, "replace", lambda *names, **folders: None)
        killed.setattr(os, "unlink", lambda *names, **folders: None)
        redact(TOKEN)
    assert len(holders(lab.home / ".claude", github_token(1))) == 4
    assert not redact().failed
    assert not holders(lab.home, TOKEN, github_token(1))


def test_after_a_kill_at_any_step_the_secret_is_still_reported_and_a_second_run_ends_the_job(lab):
    password, claude = chars(14), lab.home / ".claude"
    for step in itertools.count():
        chat = Chat(lab).prompt(f"x://app:{password}@db")
        for name in (f"file-history/{chat.id}/abc@v1", "shell-snapshots/s.sh"):
            put(claude / name, f"it is {password}")
        Chat(lab).prompt(f"I typed {password}")
        if not killed_at(step, redact):
            break
        assert bool(report.make().secrets) == bool(holders(lab.home, password))
        redact()
        assert not holders(lab.home, password)
    assert step > 5


def test_a_kill_hides_neither_of_two_passwords_whose_files_hold_each_others_bare_copy(lab):
    passwords = chars(14), chars(16)[::-1]
    for step in itertools.count():
        for told, bare in itertools.permutations(passwords):
            Chat(lab).prompt(f"x://app:{told}@db").prompt(f"I typed {bare}")
        if not killed_at(step, redact):
            break
        redact()
        assert not any(holders(lab.home, password) for password in passwords)
    assert step > 5


def test_the_file_history_is_audited_without_its_conversation_and_goes_to_the_trash_with_it(lab):
    expired, removed = Chat(lab), Chat(lab)
    backups = [put(lab.home / f".claude/file-history/{chat.id}/abc@v1", f"GH={TOKEN}\n") for chat in (expired, removed)]
    expired.path.unlink()
    lab.ccmux("history", "rm", removed.id, "-y")
    [secret] = report.make().secrets
    assert {(place.where, place.conversation) for place in secret.places} == {
        ("file history", expired.id),
        ("trash", removed.id),
    }
    assert not secret.reached_model and not backups[1].exists()
    redact()
    assert not holders(lab.home, TOKEN)


def test_a_bare_copy_in_a_running_conversation_can_still_be_redacted_later(lab):
    password = chars(14)
    live, telling = Chat(lab).prompt(f"I typed {password}"), Chat(lab).prompt(f"x://app:{password}@db")
    Chat(lab).prompt(f"and once more, x://app:{password}@db")
    entry = put(
        lab.home / f".claude/sessions/{os.getpid()}.json", json.dumps({"pid": os.getpid(), "sessionId": live.id})
    )
    assert telling.path.name in lab.ccmux("redact", "--all", "-y").stderr
    assert holders(lab.home, password) == sorted([live.path, telling.path])
    entry.unlink()
    lab.ccmux("redact", masking.fingerprint(password), "-y")
    assert not holders(lab.home, password)


def test_a_password_that_is_a_word_or_an_id_does_not_wreck_the_transcript(lab):
    chat = Chat(lab).prompt("x://app:" + "assistant@db, says my assistant").bash("ls")
    chat.prompt(f"SESSION_TOKEN={chat.id}")
    before = chat.path.read_text()
    redact()
    assert chat.path.read_text() == before.replace(":assistant@", ":[REDACTED]@").replace(f"={chat.id}", "=[REDACTED]")


@pytest.mark.parametrize("password", ["acme-shop", "acme_shop_dev", "toolUseResult", "ACME_SHOP"])
def test_a_password_that_is_also_a_name_goes_only_where_it_is_a_password(lab, password):
    chat = Chat(lab, cwd=f"/code/{password}").prompt(f"x://app:{password}@db/{password}", toolUseResult="")
    before = chat.path.read_text()
    redact()
    assert chat.path.read_text() == before.replace(f":{password}@", ":[REDACTED]@")


def test_a_conversation_keeps_its_folder_and_its_id_whatever_else_they_are(lab):
    chat = Chat(lab, cwd="/code/shop2026/api").prompt("x://app:" + "shop2026@db, that is shop2026")
    chat.prompt(f"Bearer {chat.id}")
    redact()
    records = [json.loads(line) for line in chat.path.read_text().splitlines()]
    assert {(record["cwd"], record["sessionId"]) for record in records} == {("/code/shop2026/api", chat.id)}
    said = [record["message"]["content"] for record in records[1:]]
    assert said == ["x://app:[REDACTED]@db, that is [REDACTED]", "Bearer [REDACTED]"]


def test_a_private_keys_whole_body_goes_but_not_that_of_a_key_that_starts_alike(lab):
    (pem, body), (other, _) = (private_key(seed, "OPENSSH", chars(70)) for seed in (1, 2))
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(pem.split("\n")))
    chat = Chat(lab).bash("cat k", numbered).bash("tail -4 k", "\n".join(pem.split("\n")[-4:])).prompt(other)
    chat.record("last-prompt", lastPrompt=pem[:130])
    put(chat.sidecar / "tool-results/k.txt", pem.replace("\n", "\r\n"))
    redact("".join(body))
    assert not holders(lab.home, *(line[:20] for line in body[1:]))
    records = [json.loads(line) for line in chat.path.read_text().splitlines()]
    assert records[-2]["message"]["content"] == other
    assert chat.path.read_text().count(body[0]) == 1


@given(st.lists(st.text(max_size=8) | st.sampled_from(["\\", "\n", "np" + "m_" + chars(36), "pm_" + chars(36)])))
def test_json_stays_valid_and_holds_no_copy(parts):
    value = "np" + "m_" + chars(36)
    finder = copies.Finder([copies.Target("", value, (value.encode(),), is_key=False, is_guess=False)])
    cleaned, _ = finder.redacted(json.dumps("".join(parts)).encode(), is_json=True)
    assert value not in json.loads(cleaned)


def test_running_conversations_are_skipped_and_named(lab):
    live, idle = Chat(lab).prompt(TOKEN), Chat(lab).prompt(TOKEN)
    put(lab.home / f".claude/sessions/{os.getpid()}.json", json.dumps({"pid": os.getpid(), "sessionId": live.id}))
    session = SessionFiles.of("s1")
    boxed = Chat(lab, claude_dir=session.claude).prompt(TOKEN)
    with locks.held(session.alive):
        said = lab.ccmux("redact", "--all", "-y").stderr
    assert holders(lab.home, TOKEN) == sorted([live.path, boxed.path])
    assert f"conversation {live.id[:8]}, which is running" in said
    assert idle.id[:8] not in said
    assert "https://github.com/settings/tokens" in said


def test_one_that_is_resumed_after_the_preview_is_skipped(lab):
    chat = Chat(lab).prompt(TOKEN)
    planned = plan()
    put(lab.home / f".claude/sessions/{os.getpid()}.json", json.dumps({"pid": os.getpid(), "sessionId": chat.id}))
    assert [source.path for source in redaction.apply(planned, ()).running] == [str(chat.path)]
    assert holders(lab.home, TOKEN) == [chat.path]


def test_a_folder_of_a_sandbox_that_becomes_a_link_is_not_written_through(lab):
    chat = Chat(lab, claude_dir=SessionFiles.of("s1").claude).prompt(TOKEN)
    planned = plan()
    moved = chat.path.parent.rename(lab.home / "elsewhere")
    chat.path.parent.symlink_to(moved)
    assert list(redaction.apply(planned, ()).failed) == [str(chat.path)]
    assert holders(moved, TOKEN)


def test_a_full_disk_leaves_the_file_whole(lab, monkeypatch):
    chat = Chat(lab).prompt(TOKEN)
    planned, before = plan(), chat.path.read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert redaction.apply(planned, ()).failed == {str(chat.path): "No space left on device"}
    assert chat.path.read_bytes() == before
    assert os.listdir(chat.path.parent) == [chat.path.name]


def test_a_prompt_that_is_appended_meanwhile_is_kept(lab, monkeypatch):
    history = put(lab.home / ".claude/history.jsonl", json.dumps({"display": TOKEN}) + "\n")
    planned = plan()
    with history.open("a", buffering=1) as writer:
        monkeypatch.setattr(os, "fsync", lambda descriptor: writer.write('{"display": "new"}\n'))
        redaction.apply(planned, ())
    assert history.read_text() == '{"display": "[REDACTED]"}\n{"display": "new"}\n'


def test_a_closed_sessions_env_file_is_kept_for_reopen_unless_asked(lab, repo):
    worktree = lab.home / lab.new("a", repo)["worktree"]
    put(worktree / ".env", f"KEY={TOKEN}\n")
    lab.ccmux("close", "a", "-f")
    assert "Left .env of the closed session" in lab.ccmux("redact", "--all", "-y").stderr
    lab.ccmux("reopen", "a", "--detach")
    assert (worktree / ".env").read_text() == f"KEY={TOKEN}\n"
    lab.ccmux("close", "a", "-f")
    lab.ccmux("redact", "--all", "-y", "--saved-work")
    assert not holders(lab.home, TOKEN)


def test_it_previews_and_asks(lab):
    chat = Chat(lab).prompt(TOKEN)
    assert "either fingerprints or --all" in lab.refused("redact", code=2)
    assert "-y" in lab.refused("redact", "--all")
    terminal = Terminal(lab, size=(120, 40))
    terminal.enter(f"ccmux redact {masking.fingerprint(TOKEN)}")
    assert chat.path.name in terminal.wait_for("Replace 1 copy in 1 file")
    terminal.keys("Enter")
    terminal.wait_for("Nothing was changed")
    assert holders(lab.home, TOKEN) == [chat.path]
