"""A closed sandbox keeps its transcripts for as long as Claude Code keeps the user's own."""

import dataclasses
import json
import os
import time
import uuid

import pytest

from ccmux import config, isolation
from ccmux.sessions import store
from tests.support.lab import put
from tests.support.sandbox import Boxed

DAY = 86400


def transcript(session, days_old):
    message = {"id": f"msg_{uuid.uuid4().hex}", "model": "claude-sonnet-4-5", "role": "assistant"}
    message |= {"content": [{"type": "text", "text": "hello"}], "usage": {"input_tokens": 1000, "output_tokens": 1000}}
    record = {
        "type": "assistant",
        "message": message,
        "cwd": str(session.worktree),
        "timestamp": "2026-01-05T10:00:00Z",
    }
    return aged(put(session.files.claude / f"projects/p/{uuid.uuid4()}.jsonl", json.dumps(record) + "\n"), days_old)


def aged(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)
    return path


@pytest.mark.parametrize(("period", "command"), [(None, ("prune",)), (7, ("new", "c", "-d"))])
def test_old_transcripts_go_and_their_cost_stays(lab, repo, boxed, period, command):
    days, session, still_open = period or 30, boxed.session, Boxed(lab, repo, "b").session
    put(lab.home / ".claude/settings.json", json.dumps({"cleanupPeriodDays": period}))
    assert isolation.of(session).claude_settings(config.load(), {})[1]["cleanupPeriodDays"] == days
    lab.ccmux("close", "a")
    claude, outside = session.files.claude, aged(put(lab.home / "outside/file"), 99)
    (claude / "link").symlink_to(outside.parent)
    old = [transcript(session, days + 1), aged(put(claude / "file-history/x/1"), 99)]
    old += [aged(put(session.files.given / "lent.jsonl"), 99)]
    kept = [transcript(session, days - 1), transcript(still_open, 99), outside]
    kept += [aged(put(claude / "projects/p/memory/MEMORY.md"), 99)]
    lab.ccmux("prune", "--dry-run")
    assert all(path.exists() for path in old)
    lab.ccmux(*command, cwd=repo)
    assert [path for path in (*old, *kept) if path.exists()] == kept
    assert lab.json("cost")["total"]["output"] == 3000


def test_a_date_in_the_future_keeps_nothing_past_the_period(lab, boxed):
    lab.ccmux("close", "a")
    planted = transcript(boxed.session, -999)
    store.save(dataclasses.replace(store.get(boxed.session.id), closed_at=time.time() - 31 * DAY))
    lab.ccmux("prune")
    assert not planted.exists()
