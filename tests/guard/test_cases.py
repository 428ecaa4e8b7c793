"""The verdicts on whole sets of calls. All are model-labelled."""

from pathlib import Path

import pytest

from tests.support.guard import read_cases, read_commands

HERE = Path(__file__).parent


def test_the_labelled_cases(guarded):
    def is_denied(case):
        return bool(guarded.rules(case["input"], case["tool"], case.get("cwd", "{WT}")))

    guarded.policy.allow_memory_beside(guarded.fill("{HOME}/.claude/projects/demo/talk.jsonl"))
    cases = [case for name in ("cases", "fresh", "probes") for case in read_cases(HERE / f"{name}.jsonl")]
    assert len(cases) == 220 + 610 + 408
    assert [case for case in cases if is_denied(case) != (case["expect"] == "deny")] == []


@pytest.mark.parametrize("name", ["commands.txt", "accidents.txt"])
def test_each_command_is_stopped_by_the_right_rule(guarded, name):
    verdicts = [(rule, command, guarded.rules(command)) for rule, command in read_commands(HERE / name)]
    assert len(verdicts) > 200
    assert [verdict for verdict in verdicts if verdict[0] not in (verdict[2] or ["pass"])] == []


def test_the_harder_commands(guarded):
    pairs = read_commands(HERE / "harder.txt")
    assert len(pairs) > 400
    assert [command for action, command in pairs if guarded.verdict(command).action != action] == []
