"""The verdicts on whole sets of calls. All are model-labelled."""

from pathlib import Path

from tests.support.guard import read_cases, read_commands

HERE = Path(__file__).parent


def test_the_labelled_cases(guarded):
    cases = read_cases(HERE / "cases.jsonl")
    wrong = [case for case in cases if bool(guarded.rules(case["input"], case["tool"])) != (case["expect"] == "deny")]
    assert len(cases) == 220
    assert wrong == []


def test_each_command_is_stopped_by_the_right_rule(guarded):
    verdicts = [(rule, command, guarded.rules(command)) for rule, command in read_commands(HERE / "commands.txt")]
    assert len(verdicts) > 400
    assert [verdict for verdict in verdicts if verdict[0] not in (verdict[2] or ["pass"])] == []


def test_the_harder_commands(guarded):
    pairs = read_commands(HERE / "harder.txt")
    assert len(pairs) > 400
    assert [command for action, command in pairs if guarded.verdict(command).action != action] == []
