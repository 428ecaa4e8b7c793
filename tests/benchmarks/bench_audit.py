import json
import shutil
import sys

from tests.benchmarks.harness import Figure, against, against_python
from tests.support import make_history
from tests.support.lab import TOOLS

NODE = shutil.which("node")  # now, before PATH is the lab's
# Runs a command, and prints the peak memory of its largest process, in bytes.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def measure(lab):
    history, truth = make_history.for_benchmark(lab)
    env = {"CLAUDE_CONFIG_DIR": str(history)}

    def audit(*args, through=()):
        return lab.run(*through, "ccmux", "audit", *args, env=env, timeout=600).stdout

    def cold(*args, through=()):
        shutil.rmtree(lab.home / ".cache/ccmux", ignore_errors=True)
        return audit(*args, through=through)

    def ccusage():
        lab.run(NODE, TOOLS / "node_modules/.bin/ccusage", "daily", "--offline", "--json", env=env, timeout=600)

    yield Figure("`audit`, 1 GB, peak memory", int(cold(through=(sys.executable, "-c", PEAK))) / 1e6, 250, "MB")
    yield against("`audit`, 1 GB, cold", 1.5, cold, ccusage, "× ccusage", rounds=5)
    yield against_python(lab, "`audit`, 1 GB, warm", 20, audit)

    found = json.loads(audit("--json", "--min-severity", "low"))
    secrets = {(it["category"], place["conversation"]) for it in found["secrets"] for place in it["places"]}
    actions = {(it["category"], it["conversation"]) for it in found["actions"]}
    missed = sum((it["kind"], it["session"]) not in secrets for it in truth["secrets"])
    missed += sum((it["category"], it["session"]) not in actions for it in truth["risky_commands"])
    planted = f"of {len(truth['secrets'])} secrets and {len(truth['risky_commands'])} risky commands"
    yield Figure("`audit`, 1 GB, planted and missed", missed, 0, "findings", planted)
    yield Figure(
        "`audit`, 1 GB, secrets that were not planted", len(found["secrets"]) - len(truth["secrets"]), 0, "findings"
    )
