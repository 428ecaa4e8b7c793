import pytest

from ccmux.agents import costs
from tests.support.runs import recorded, transcribe


@pytest.mark.parametrize("sandboxed", [False, True])
def test_what_it_spends_is_counted_as_the_sessions(lab, api, repo, sandboxed):
    transcribe(session := recorded(lab, repo, sandboxed=sandboxed), "[[job]] go", "Done.")
    api.scripts["job"] = ["- Run the tests first."]
    assert lab.json("reflect", "job")["rules"] == ["Run the tests first."]
    (row,) = lab.json("cost", "--by", "session")["rows"]
    assert row["session"] == "app:job" and row["output"] and row["usd"] > 0
    assert costs.of(session).usd == pytest.approx(row["usd"])
    assert len(lab.json("history", "-a")) == 1
