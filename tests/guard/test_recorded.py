import os
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux.audit import calls
from ccmux.guard.checks.commands import BLOCKLIST
from ccmux.guard.checks.local_commands import LOCAL_BLOCKLIST
from ccmux.guard.rules import RULES
from tests.support.guard import read_commands

COMMANDS = [
    command
    for name in ("commands.txt", "accidents.txt")
    for _, command in read_commands(Path(__file__).with_name(name))
]


def review(command):
    return calls.examined(command, "/home/dev/app")


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git -C ../web push -f; cd a && sudo rm -r -f /home/dev", ["force-push", "sudo", "recursive-delete"]),
        ("rm -rf *", ["recursive-delete"]),
        ("cat ~/.aws/credentials", ["secret-file"]),
        ("cd build && rm -rf * && touch /etc/x && git push --force-with-lease origin topic", []),
        ("git commit -m 'never git push --force'", []),
    ],
)
def test_it_gives_every_rule_and_knows_no_boundary(command, rules):
    assert list(review(command).findings) == rules


def test_it_gives_the_commands_behind_wrappers():
    assert [command.text for command in review("nohup sh -c 'ssh $h'").commands][1:] == ["sh -c ssh $h", "ssh …"]


def test_it_never_looks_at_the_disk(monkeypatch):
    with monkeypatch.context() as patched:
        for name in ("stat", "lstat", "listdir", "readlink"):
            patched.setattr(os, name, None)
        found = [review(command).findings for command in COMMANDS]
    assert sum(map(bool, found)) > 100


def test_any_mix_of_words_gets_a_verdict(guarded):
    words = sorted({word for command in COMMANDS for word in command.split()} | {"''", "\ud800", "--", "-"})
    programs = sorted({command.split()[0] for command in COMMANDS})

    @given(st.lists(st.sampled_from(words), max_size=3))
    def holds(arguments):
        for program in programs[len("".join(arguments)) % 4 :: 4]:
            line = " ".join([program, *arguments])
            assert {*review(line).findings, *guarded.rules(line)} <= set(RULES)

    holds()


def test_every_pattern_of_the_blocklist_matches_its_own_words(guarded):
    for rule, lines in (BLOCKLIST | LOCAL_BLOCKLIST).items():
        for pattern in lines.strip().splitlines():
            words = [word.split("|")[0] for word in pattern.split() if word[0] != "!" and word != "..."]
            line = shlex.join(word.replace("*", "x").replace("?", " ") for word in words)
            assert rule in guarded.rules(line), pattern


def test_the_manual_lists_every_rule():
    manual = (Path(__file__).parents[2] / "docs/reference/guard-rules.md").read_text()
    assert [name for name in RULES if f"| `{name}` |" not in manual] == []
