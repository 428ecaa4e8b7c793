"""Where a path really leads, and what kind of place that is."""

import os

from ccmux.guard.credentials import content_of
from ccmux.guard.policy import CHECKOUT, OUTSIDE, TEMP, WRITABLE, Policy
from ccmux.guard.shell import globs
from ccmux.guard.shell.values import is_within

SETTINGS_FILES = (".claude/settings.json", ".claude/settings.local.json")

_MAX_POINTER = 8192
_MAX_LINKS = 64


class Places:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._key = str.casefold if os.path.lexists(f"{policy.worktree}/.GIT") else str  # does the disk ignore case?
        self._kinds = {self._key(path).rstrip("/"): kind for path, kind in policy.places.items()}
        for name in SETTINGS_FILES:  # either may have become a link since the session started
            self._kinds[self._key(os.path.realpath(f"{policy.worktree}/{name}"))] = "claude-settings"
        self._links: dict[str, str] = {}
        self._globber = globs.Globber()
        self._worktrees: list[str] | None = None

    def matching(self, path: str) -> list[str]:
        return self._globber.expand(path) if globs.is_pattern(path) else []

    def resolve(self, path: str, follow: bool = True) -> str:
        """Without `follow`, a link at the end is itself the target, as for `rm`."""
        folder, name = os.path.split(path)
        if not follow and name not in ("", ".", ".."):
            return os.path.join(self.resolve(folder), name)
        real = os.path.realpath(path)
        for link, target in self._links.items():
            if is_within(real, link):
                real = os.path.realpath(target + real[len(link) :])
        return real

    def add_link(self, link: str, target: str) -> None:
        """One that the command being judged would make."""
        link = self.resolve(link, follow=False)
        if len(self._links) < _MAX_LINKS:
            self._links[link] = os.path.join(os.path.dirname(link), target)

    def find(self, real: str) -> tuple[str, str]:
        """The kind of place that a resolved path is in, and the top of that place."""
        kind, top = self.listed(real)
        if kind in (TEMP, OUTSIDE):
            for worktree in self._other_worktrees():
                if is_within(self._key(real), self._key(worktree)) and len(worktree) > len(top):
                    return CHECKOUT, worktree
        return kind, top

    def listed(self, real: str) -> tuple[str, str]:
        """As `find`, but blind to worktrees that the policy does not name."""
        top = real
        while top and self._key(top) not in self._kinds:
            top = top.rpartition("/")[0]
        return self._kinds.get(self._key(top), OUTSIDE), top or "/"

    def protected_below(self, real: str) -> tuple[str, str] | None:
        """A place inside this folder that must not go with it: its kind and its path."""
        start = self._key(real) + "/"
        for path, kind in self._kinds.items():
            if kind not in WRITABLE and path.startswith(start):
                return kind, path
        return next(((CHECKOUT, path) for path in self._other_worktrees() if self._key(path).startswith(start)), None)

    def own_git_dir(self) -> str:
        """Where git keeps the worktree's HEAD."""
        return os.path.join(self._policy.worktree, first_line(f"{self._policy.worktree}/.git").removeprefix("gitdir: "))

    def _other_worktrees(self) -> list[str]:
        """Read for each call, since they come and go while a session runs."""
        if self._worktrees is None:
            pointers = globs.Globber().expand(self._policy.git_dir.replace("[", "[[]") + "/worktrees/*/gitdir")
            links = [os.path.join(os.path.dirname(pointer), first_line(pointer)) for pointer in pointers]
            found = [os.path.dirname(os.path.normpath(link)) for link in links]
            self._worktrees = [path for path in found if path != self._policy.worktree]
        return self._worktrees


def first_line(path: str) -> str:
    """Of one of git's small files. Empty if it is missing or can't be read."""
    return os.fsdecode(content_of(path, _MAX_POINTER) or b"").partition("\n")[0].rstrip("\r")
