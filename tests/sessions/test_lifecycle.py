import itertools

import pytest

from ccmux.errors import CcmuxError
from ccmux.sessions import lifecycle, store
from ccmux.sessions.lifecycle import Intent, Phase
from tests.support.finishing import amend, make


def test_a_step_begins_only_from_a_phase_that_the_table_allows(repo):
    session = make(repo)
    for phase, intent in itertools.product(Phase, Intent):
        amend(session, phase=phase, intent=None)
        if (phase, intent) in lifecycle.MOVES:
            assert (store.begin(session, intent).intent, store.fresh(session).phase) == (intent, phase)
        else:
            with pytest.raises(CcmuxError, match=f"can't {intent} a, because it is {phase}"):
                store.begin(session, intent)
            assert store.fresh(session).intent is None


def test_every_phase_can_be_reached_and_only_a_cancelled_session_stays_as_it_is():
    assert {Phase.CREATING, Phase.QUEUED, *lifecycle.MOVES.values()} == set(Phase)
    assert set(Phase) - {phase for phase, _ in lifecycle.MOVES} == {Phase.CANCELLED}
