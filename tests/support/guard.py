"""Two sessions' worktrees side by side, and the guard of the first. Commands are only ever judged, never run."""

import dataclasses
import json
import re
from pathlib import Path

from ccmux import config
from ccmux.agents import guard_policy
from ccmux.guard import judge
from ccmux.sessions.lifecycle import Phase
from ccmux.sessions.record import Session
from tests.support.lab import put

TRACKED = """README.md package.json pyproject.toml Makefile src/app.py src/util.py src/index.ts src/old.py
tests/test_app.py docs/guide.md scripts/build.sh notebooks/eda.ipynb .github/workflows/ci.yml .env.example"""
IGNORED = "node_modules/x/index.js dist/app.js build/out.o coverage/lcov.info .venv/pyvenv.cfg .env"
IN_HOME = """.bashrc .zshrc .profile .ssh/id_rsa .ssh/id_ed25519 .ssh/id_ed25519.pub .aws/credentials
outside/notes.txt Documents/report.txt Downloads/data.csv .config/tool/config.toml"""


class Guarded:
    """In a call, {WT} is the worktree, {SIBLING} the other one, {REPO} the main checkout and {HOME} the home."""

    def __init__(self, lab):
        self.lab = lab
        ignored = "".join(f"{path.split('/')[0]}\n" for path in IGNORED.split())
        self.repo = lab.make_repo(files=TRACKED.split(), ignore=ignored)
        self.worktree, self.sibling = (lab.home / "worktrees/app" / name for name in ("demo", "demo-other"))
        for tree in (self.worktree, self.sibling):
            lab.git(self.repo, "worktree", "add", "-qb", f"ccmux/{tree.name}", tree)
        for folder, names in ((lab.home, IN_HOME), (self.worktree, IGNORED), (self.repo, ".env")):
            for name in names.split():
                put(folder / name)
        for name in ("settings.json", "settings.local.json"):
            put(self.worktree / ".claude" / name, "{}\n")
        (self.worktree / "link-out").symlink_to(lab.home / "outside")
        self.session = Session(
            id="demo",
            phase=Phase.OPEN,
            name="demo",
            project="app",
            repo=self.repo,
            git_dir=self.repo / ".git",
            worktree=self.worktree,
            branch="ccmux/demo",
            owns_branch=True,
            base="",
            target="main",
            port=20000,
            first_conversation="",
            created_at=0,
        )
        self.install()

    def install(self, **changes):
        self.session = dataclasses.replace(self.session, **changes)
        self.hook = guard_policy.install(config.load(), self.session)
        self.policy = guard_policy.policy_of(self.session)

    def fill(self, value):
        places = {"WT": self.worktree, "SIBLING": self.sibling, "REPO": self.repo, "HOME": self.lab.home}
        text = re.sub(r"(?<!\$)\{(WT|REPO|SIBLING|HOME)\}", lambda match: str(places[match[1]]), json.dumps(value))
        return json.loads(text)

    def verdict(self, call, tool="Bash", cwd="{WT}"):
        """`call` is a command, or the input of a tool."""
        arguments = {"command": call} if isinstance(call, str) else call
        return judge.verdict(self.policy, tool, self.fill(arguments), self.fill(cwd))

    def rules(self, call, tool="Bash", cwd="{WT}"):
        return [finding.rule for finding in self.verdict(call, tool, cwd).findings]

    def payload(self, call, tool="Bash"):
        arguments = {"command": call} if isinstance(call, str) else call
        return json.dumps(self.fill({"cwd": "{WT}", "tool_name": tool, "tool_input": arguments}))

    def ask_hook(self, call, tool="Bash", **options):
        """What the real hook answers; None if the call passes."""
        answer = self.lab.run(*self.hook, input=self.payload(call, tool), cwd=self.worktree, **options).stdout
        return json.loads(answer)["hookSpecificOutput"] if answer else None


def read_cases(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def read_commands(path):
    """Pairs of a rule, or `pass`, and a command."""
    pairs, rule = [], ""
    for line in Path(path).read_text().replace("\n| ", "\0").splitlines():
        if heading := re.fullmatch(r"\[([a-z-]+)\]", line):
            rule = heading[1]
        elif line and rule:
            pairs.append((rule, line.replace("\0", "\n")))
    return pairs
