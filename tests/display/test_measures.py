from ccmux.display import measures
from ccmux.sessions import store
from tests.support.finishing import make, shut


def test_a_closed_session_that_was_adopted_is_not_called_discarded(lab, repo):
    lab.git(repo, "worktree", "add", "-qb", "mine", mine := lab.home / "mine")
    lab.commit(mine, "work")
    shut(session := make(mine, adopt=True))
    assert measures.changed([store.get(session.id)]) == {session.id: {"detail": "left in place"}}
