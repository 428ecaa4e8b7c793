"""Set CCMUX_BENCH_HISTORY to a folder from make_history to save making one, and CCMUX_BENCH_10GB to add that size."""

import os
import pty
import shutil
import statistics
import subprocess
import sys
import termios
from pathlib import Path

from ccmux import paths
from tests.benchmarks.harness import PYTHON, Figure, against, against_python, seconds
from tests.support import make_history
from tests.support.lab import TOOLS

# Found now, because a lab empties the environment.
CCUSAGE = (shutil.which("node"), TOOLS / "node_modules/.bin/ccusage", "claude", "daily", "--offline")
TEN_GIGABYTES = bool(os.environ.get("CCMUX_BENCH_10GB"))
# The largest of a command and its workers, as a fresh parent sees it.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""


def cold(lab, *command):
    shutil.rmtree(paths.cache_dir(), ignore_errors=True)
    return lab.run(*command, timeout=900)


def peak(lab, what, *arguments):
    megabytes = int(cold(lab, sys.executable, "-c", PEAK, "ccmux", *arguments).stdout) / 1e6
    return Figure(f"Peak memory of a process, {what}", megabytes, 200, "MB")


def until_first_frame(lab):
    terminal, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    process, seen = None, b""

    def start():
        nonlocal process, seen
        process = subprocess.Popen(["ccmux", "browse"], env=lab.env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        while b"/home/dev" not in seen:
            seen += os.read(terminal, 65536)

    taken = seconds(start)
    process.kill()
    process.wait()
    os.close(terminal)
    return taken


def one_large_transcript(history, folder, size):
    large = folder / "projects/-large/00000000-0000-4000-8000-000000000000.jsonl"
    large.parent.mkdir(parents=True)
    with large.open("wb") as file:
        for path in sorted(history.glob("projects/*/*.jsonl")):
            if file.tell() < size:
                file.write(path.read_bytes() + b"\n")
    return large.stem


def renamed_copies(history, folder, count):
    """Their conversations and responses have other ids, so that none counts as a copy."""
    for path in history.glob("projects/**/*.jsonl"):
        project, first, *rest = path.relative_to(history / "projects").parts
        content = path.read_bytes()
        for number in range(count):
            copy = folder.joinpath("projects", project, f"{number}{first[1:]}", *rest)
            copy.parent.mkdir(parents=True, exist_ok=True)
            renamed = content.replace(first[:36].encode(), f"{number}{first[1:36]}".encode())
            copy.write_bytes(renamed.replace(b'"msg_01', b'"msg_%02d' % number))


def from_the_disk(lab):
    """The seconds of a cold `cost` with no transcript in the page cache, which may hold 1 GB but not 10."""
    os.sync()
    for path in Path(lab.env["CLAUDE_CONFIG_DIR"]).rglob("*.jsonl"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return seconds(lambda: cold(lab, "ccmux", "cost"))


def measure(lab):
    history, truth = make_history.for_benchmark(lab)
    lab.env["CLAUDE_CONFIG_DIR"] = str(history)
    os.sync()  # else the first rounds share the disk and the processor with writing it out

    def ccusage():
        lab.run(*CCUSAGE)

    yield against("Cold `cost`, 1 GB", 0.8, lambda: cold(lab, "ccmux", "cost"), ccusage, "× ccusage", rounds=5)
    total = lab.json("cost")["total"]
    assert {kind: total[kind] for kind in truth["tokens"]} == truth["tokens"]
    yield against("Warm `cost`, 1 GB", 0.2, lambda: lab.ccmux("cost"), ccusage, "× ccusage", rounds=3)
    yield against_python(lab, "Warm `history list`, 1 GB", 12, lambda: lab.ccmux("history", "list"))
    yield against_python(lab, "Warm `history grep`, 1 GB", 12, lambda: lab.ccmux("history", "grep", truth["needle"]))
    yield peak(lab, "cold `cost`, 1 GB", "cost")

    other = lab.root / "other"
    if TEN_GIGABYTES:
        cached = statistics.median(seconds(lambda: cold(lab, "ccmux", "cost")) for _ in range(3))
        one = statistics.median(from_the_disk(lab) for _ in range(3))
        renamed_copies(history, other, 10)
        lab.env["CLAUDE_CONFIG_DIR"] = str(other)
        ten = from_the_disk(lab)
        assert lab.json("cost")["total"]["output"] == 10 * truth["tokens"]["output"]
        note = f"{ten:.1f} s against {one:.1f} s, both from the disk; 1 GB in the page cache takes {cached:.1f} s"
        yield Figure("Cold `cost`, 10 GB", ten / one, 12, "× 1 GB", note)
        yield peak(lab, "cold `cost`, 10 GB", "cost")
        shutil.rmtree(other)

    lab.env["CLAUDE_CONFIG_DIR"] = str(other)
    large = one_large_transcript(history, other, 500_000_000)
    yield peak(lab, "cold `cost`, one transcript of 500 MB", "cost")
    yield peak(lab, "`history export` of it", "history", "export", large)
    shutil.rmtree(other)

    make_history.make(other, 50_000_000, sessions=5000)
    lab.ccmux("history", "list")
    pairs = [(until_first_frame(lab), seconds(lambda: lab.run(*PYTHON))) for _ in range(10)][1:]
    ours, bare = (statistics.median(side) for side in zip(*pairs, strict=True))
    note = f"{ours * 1000:.0f} ms against {bare * 1000:.0f} ms"
    yield Figure("`browse`'s first frame, 5,000 conversations", ours / bare, 30, note=note)
