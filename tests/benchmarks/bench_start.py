"""`new` beside what a person would type instead."""

import io
import itertools
import json
import statistics
import sysconfig
import tarfile
import threading
from pathlib import Path

from contrib.scripted_api import ScriptedApi
from tests.benchmarks.harness import Figure, seconds
from tests.support.lab import put, wait_for

NAMES = (f"s{number}" for number in itertools.count())
# Real source, since it is inflated as it is checked out or installed.
SOURCE = b"".join(path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))


def measure(lab):
    for part in (many_files, dependencies, attempts, first_request):
        yield part(lab)


def many_files(lab):
    repo = repository(lab, "large", 50_000)

    def new():
        lab.new(next(NAMES), repo)

    def by_hand():
        lab.git(repo, "worktree", "add", "-q", lab.home / "worktrees" / next(NAMES))

    return compare(lab, "`new`, 50,000 files", 1, new, by_hand, "× `git worktree add`", rounds=5)


def dependencies(lab):
    repo, packages = lab.make_repo("node", ignore="node_modules/\n"), range(850)
    wanted = {f"p{number}": f"file:{package(lab, number)}" for number in packages}
    put(repo / "package.json", json.dumps({"name": "app", "dependencies": wanted}))
    offline = ("--offline", "--no-audit", "--no-fund")
    lab.run("npm", "install", *offline, cwd=repo)
    lab.git(repo, "add", "-A")
    lab.git(repo, "commit", "-qm", "Depend")

    def new():
        assert Path(lab.new(next(NAMES), repo)["worktree"], f"node_modules/p{packages[-1]}/package.json").exists()

    def install():
        lab.git(repo, "worktree", "add", "-q", tree := lab.home / "worktrees" / next(NAMES))
        lab.run("npm", "ci", *offline, cwd=tree)

    return compare(lab, "`new` with 17,000 files in `node_modules`", 0.2, new, install, "× a warm `npm ci`", rounds=3)


def attempts(lab):
    repo = repository(lab, "small", 200)

    def start(count):
        made = lab.new(next(NAMES), repo, "-n", count)
        wait_for(lambda: all(map(lab.launches, made)))

    return compare(lab, "Ten attempts, 200 files", 5, lambda: start(10), lambda: start(1), "× one", rounds=5)


def first_request(lab):
    with ScriptedApi() as api:
        repo = repository(lab, "medium", 2000)
        lab.use_real_claude(api)
        lab.tmux("kill-server", check=False)
        wait_for(lambda: not lab.processes())
        lab.tmux("new-session", "-d", "-s", "ccmux")  # with the API's address, for the windows opened by hand

        def until_asked(start):
            name, asked = next(NAMES), threading.Event()
            api.scripts[name] = [lambda _: asked.set() or "done"]
            start(name, f"[[{name}]] go")
            assert asked.wait(60)

        def new(name, prompt):
            lab.new(name, repo, "--prompt", prompt)

        def by_hand(name, prompt):
            lab.git(repo, "worktree", "add", "-q", tree := lab.home / "worktrees" / name)
            lab.tmux("new-window", "-d", "-t", "ccmux:", "-c", tree, "claude", prompt)

        what, unit = "From `new` to the first request, 2,000 files", "× `git worktree add` and `tmux new-window claude`"
        return compare(lab, what, 1.5, lambda: until_asked(new), lambda: until_asked(by_hand), unit, rounds=9)


def compare(lab, what, limit, action, baseline, unit, rounds):
    """As `harness.against`, but neither side pays for the processes or the unwritten files that the other has left."""

    def alone(side):
        lab.run("sync")
        taken = seconds(side)
        for window in lab.tmux("list-windows", "-a", "-F", "#{window_id}", check=False).split()[1:]:
            lab.tmux("kill-window", "-t", window, check=False)
        wait_for(lambda: not {"claude", "claude.exe"} & lab.process_names())
        return taken

    pairs = [(alone(action), alone(baseline)) for _ in range(rounds + 1)][1:]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    return Figure(what, ours / theirs, limit, unit, f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms")


def content(number, size=4000):
    start = number * 97 % (len(SOURCE) - size)
    return b"%d\n" % number + SOURCE[start : start + size]


def repository(lab, name, count):
    """Packed, as a clone is."""
    repo = lab.make_repo(name)
    stream = [b"commit refs/heads/main\ncommitter Dev <dev@example.com> 0 +0000\ndata 0\nfrom refs/heads/main^0\n"]
    for number, data in enumerate(map(content, range(count))):
        stream.append(b"M 644 inline src/%d/file%d.py\ndata %d\n%b\n" % (number // 20, number, len(data), data))
    lab.git(repo, "fast-import", "--quiet", input=b"".join(stream).decode("ascii", "replace").replace("\ufffd", "?"))
    lab.git(repo, "reset", "-q", "--hard")
    return repo


def package(lab, number):
    files = {f"lib/{index}.js": content(number * 20 + index) for index in range(19)}
    files["package.json"] = json.dumps({"name": f"p{number}", "version": "1.0.0"}).encode()
    with tarfile.open(path := lab.tmp / f"p{number}.tgz", "w:gz", compresslevel=1) as archive:
        for name, data in files.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path
