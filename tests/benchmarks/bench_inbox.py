import statistics

import psutil

from ccmux.agents import details
from tests.benchmarks.bench_steer import Dashboard
from tests.benchmarks.harness import Figure, seconds
from tests.support import agents
from tests.support.lab import put

SETTLE_SECONDS, IDLE_SECONDS = 8, 40


def idle_share(lab, first_look):
    """With the git and tmux calls that it makes."""
    dashboard = Dashboard(lab, b"idle")
    process = psutil.Process(dashboard.pid)
    dashboard.drain(SETTLE_SECONDS + 2 * first_look)
    before = sum(process.cpu_times()[:4])
    dashboard.drain(IDLE_SECONDS)
    used = sum(process.cpu_times()[:4]) - before
    dashboard.close()
    return 100 * used / IDLE_SECONDS


def grow(lab, repo, sessions, number):
    """Idle sessions, each with a conversation and a change of its own."""
    added = [agents.new(lab, f"s{at}", repo) for at in range(len(sessions), number)]
    for session in added:
        put(session.worktree / f"{session.name}.py")
        agents.converse(lab, session, "Do it", "It is done.\n\n" + "This is what changed, and why. " * 30)
        agents.pretend(lab, session, "idle")
    sessions += added


def measure(lab):
    repo, sessions, overlaps = lab.make_repo(), [], []
    for number, limit in ((20, 2), (200, 8)):
        grow(lab, repo, sessions, number)
        assert details.row(sessions[0]).last_message
        overlaps.append(statistics.median(seconds(lambda: lab.ccmux("overlap")) for _ in range(3)))
        yield Figure(f"An idle dashboard, {number} sessions", idle_share(lab, overlaps[-1]), limit, "% of a core")
    few, many = overlaps
    yield Figure("`overlap`, 200 sessions", many / few, 12, "× 20 sessions", f"{many:.2f} s against {few:.2f} s")
