"""The verdicts on whole sets of calls. The labels are model-labelled."""

from pathlib import Path

from tests.support.guard import read_cases

HERE = Path(__file__).parent


def test_the_labelled_cases(guarded):
    cases = read_cases(HERE / "cases.jsonl")
    wrong = [case for case in cases if bool(guarded.rules(case["input"], case["tool"])) != (case["expect"] == "deny")]
    assert len(cases) == 220
    assert wrong == []
