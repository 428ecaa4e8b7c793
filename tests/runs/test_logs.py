import contextlib
import os
import time

import pytest

from ccmux.agents import status
from ccmux.cli.commands.logs import command
from ccmux.config_schema import Logs
from ccmux.errors import BadInput
from ccmux.runs import logs
from ccmux.sessions.lifecycle import Phase
from ccmux.system import locks
from tests.support.lab import put
from tests.support.runs import recorded

SMALL = Logs(max_size_mb=0.002)


def words(lines):
    return [line.partition("  ")[2] for line in lines]


def logged(lab, repo, name, days=0, size=100, **fields):
    session = recorded(lab, repo, name, **fields)
    os.utime(put(session.files.log, "x" * size), (time.time() - days * 86400,) * 2)
    return session


@contextlib.contextmanager
def working(session):
    window = status.Window("", "@1", "%1", os.getpid())
    status.write(session.files, status.Status("working", "", time.time(), [session.first_conversation], window))
    with locks.held(session.files.alive):
        yield


def test_a_log_is_private_and_bounded_and_keeps_its_end(lab, repo):
    session = recorded(lab, repo)
    logs.append(session, SMALL, "é" * 5000)
    for number in range(200):
        logs.append(session, SMALL, f"line {number}")
        assert sum(path.stat().st_size for path in logs.parts(session)) <= 2000
    assert {path.stat().st_mode & 0o777 for path in logs.parts(session)} == {0o600}
    assert words(logs.read(session, 30)) == [f"line {number}" for number in range(170, 200)]
    assert list(logs.read(session, 0)) == []
    assert words(lab.ccmux("logs", "job", "-f", "-n", "2").stdout.splitlines()) == ["line 198", "line 199"]


def test_following_loses_nothing_when_the_file_is_replaced_and_stops_with_the_run(lab, repo):
    session = recorded(lab, repo, phase=Phase.OPEN)
    logs.append(session, SMALL, "first")
    with working(session):
        following = logs.read(session, 5, follow=True)
        assert words([next(following)]) == ["first"]
        for number in range(50):
            logs.append(session, SMALL, f"line {number}")
        assert logs.parts(session)[0].exists()
        put(session.files.outcome, "complete")
        assert words(following) == [f"line {number}" for number in range(50)]


def test_clean_takes_old_logs_then_the_oldest_but_never_a_live_one(lab, repo):
    lab.configure(logs={"maxSizeMB": 0.001})
    live = logged(lab, repo, "live", days=90, phase=Phase.OPEN)
    for name, days, size in (("ancient", 31, 10), ("large", 5, 900), ("recent", 1, 100)):
        logged(lab, repo, name, days, size)
    with working(live):
        assert [log["name"] for log in lab.json("logs", "--clean", "--dry-run")] == ["ancient", "large"]
        assert len(logs.everything()) == 4
        assert "Deleted 2 logs" in lab.ccmux("logs", "--clean").stderr
        assert [line.split()[0] for line in lab.ccmux("logs", "-a").stdout.splitlines()[1:]] == [
            "app:live",
            "app:recent",
        ]
        assert [log.session.name for log in logs.expired(Logs(), seconds=0)] == ["recent"]
    assert "cleaned away" in lab.refused("logs", "large")


def test_a_session_that_is_no_run_has_no_log(lab, repo):
    recorded(lab, repo, run=None)
    assert "ccmux peek job" in lab.refused("logs", "job")


@pytest.mark.parametrize(
    ("line", "complaint"), [("job --clean", "NAME and --clean"), ("-a -f", "-f and -a"), ("--dry-run", "need --clean")]
)
def test_options_that_do_not_go_together(line, complaint):
    with pytest.raises(BadInput, match=complaint):
        command.main(line.split(), standalone_mode=False)
