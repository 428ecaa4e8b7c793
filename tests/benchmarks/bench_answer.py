import statistics
import time

from ccmux.agents import send
from contrib.scripted_api import ScriptedApi
from tests.benchmarks.bench_steer import Dashboard
from tests.benchmarks.harness import Figure
from tests.support import agents
from tests.support.lab import bash


def measure(lab, rounds=7):
    """From the API's reply to the request on the screen, and from the key to the command having run."""
    sent, shown, taken = [], [], []

    def ask(number):
        return lambda _: sent.append(time.perf_counter()) or bash(f"touch made{number}")

    with ScriptedApi({f"r{number}": [ask(number), "ok"] for number in range(rounds)}) as api:
        lab.use_real_claude(api)
        session = agents.new(lab, "real", lab.make_repo(), *agents.MANUAL)
        agents.reaches(lab, session, "idle")
        dashboard = Dashboard(lab, b"idle")
        for number in range(rounds):
            send.send(session, f"[[r{number}]] go")
            dashboard.read_until(b"Bash: touch made%d" % number)
            shown.append(time.perf_counter() - sent[-1])
            dashboard.drain(1)
            hooks = [one for one in agents.agent_process(session).children() if "request.py" in " ".join(one.cmdline())]
            memory = hooks[0].memory_info().rss
            began = time.perf_counter()
            dashboard.type(b"\x19")
            while not (session.worktree / f"made{number}").exists():
                dashboard.drain(0.005)
            taken.append(time.perf_counter() - began)
            agents.reaches(lab, session, "idle")
        dashboard.close()
    for what, times, limit in (("A request shows in the dashboard", shown, 1), ("An answer takes effect", taken, 0.5)):
        yield Figure(what, statistics.median(times), limit, "s", f"the slowest of {rounds}: {max(times):.2f}")
    yield Figure("Holding a request", memory / 1e6, 15, "MB resident")
