import contextlib
import time

from tests.benchmarks.harness import Figure, against
from tests.support.hosts import Machine
from tests.support.terminal import Terminal

HOSTS, SESSIONS, WATCHED_SECONDS = 5, 20, 15


def measure(lab):
    repo = lab.make_repo()
    with contextlib.ExitStack() as stack:
        machines = [stack.enter_context(Machine(lab, f"host{number}")) for number in range(HOSTS)]
        for machine in machines:
            lab.new(f"on-{machine.name}", repo, "--host", machine.name, "-n", str(SESSIONS), timeout=600)

        def ours():
            found = lab.json("list")
            assert len(found) == HOSTS * SESSIONS and all(row["changes"] for row in found)

        def by_plain_ssh():
            for process in [lab.spawn("ssh", machine.name, "ccmux list --json") for machine in machines]:
                assert process.communicate()[0].count('"name"') == SESSIONS

        yield against(f"`list`, {HOSTS} hosts of {SESSIONS} sessions", 1.5, ours, by_plain_ssh, "× plain ssh", 7)

        before = sum(machine.logins() for machine in machines)
        terminal = Terminal(lab, "ccmux", "dashboard")
        terminal.wait_for("@host")
        time.sleep(WATCHED_SECONDS)
        made = sum(machine.logins() for machine in machines) - before
        yield Figure("New connections by an open dashboard", made, 0, "connections", f"in {WATCHED_SECONDS} s")
        terminal.keys("C-c")

        with machines[0].frozen():
            started = time.perf_counter()
            lab.json("list")
            yield Figure("`list` while a host hangs", time.perf_counter() - started, 3, "s")
