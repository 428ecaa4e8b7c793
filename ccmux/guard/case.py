"""One tool call being judged: what has been found so far, and the rules about paths."""

import os

from ccmux.guard import credentials
from ccmux.guard.places import SETTINGS_FILES, Places
from ccmux.guard.policy import CHECKOUT, OUTSIDE, TEMP, WORKTREE, WRITABLE, Policy
from ccmux.guard.rules import RULES, Finding, Rule
from ccmux.guard.shell import globs
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.syntax import TooComplex
from ccmux.guard.shell.values import DOWNLOAD, SOME_NAME, UNKNOWN, absolute, is_unknown, shown

MAX_PATH = 4096
MAX_NAMES = 200_000  # of files and folders, in all the paths of one call
_MAX_WORDS = 2000

_HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty")
_STREAMS = ("/dev/fd/", "/proc/self/fd/", "/dev/tcp/", "/dev/udp/")
_DISKS = tuple(f"/dev/{name}" for name in ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md"))
_SYSTEM_FOLDERS = """
    / /bin /boot /dev /etc /home /lib /lib64 /mnt /opt /root /sbin /srv /sys /usr /usr/bin /usr/lib /usr/local /var
    /var/lib /Applications /Library /System /Users /Volumes
"""


class Case:
    """With no policy, as for a call in a transcript, the disk is left alone and there is no boundary."""

    def __init__(self, worktree: str, home: str, policy: Policy | None) -> None:
        self.worktree = worktree
        self.home = home
        self.policy = policy
        self.places = Places(policy) if policy else None
        self.findings: dict[str, Finding] = {}  # the first for each rule
        self.commands: list[Command] = []
        self.judged: list[Command] = []  # those before the one that is being judged
        self.downloads: set[str] = set()
        self.copied: set[str] = set()  # files of which the call has made a copy
        self.loaded_secret = ""  # a file whose values are now in the shell's environment
        self.is_tracing = False  # the shell prints what it runs
        self.sweeps = 0  # folders that have been looked through for credentials
        self.new_branches: list[str] = []
        self.moved_to = ""  # a shared branch that the call has checked out
        self.reftable_head = ""  # so that git is asked only once
        self.stash: list[str] | None = None  # the branch of each entry, as the call goes on
        self.destroys = False  # it deletes, overwrites or discards something in the worktree
        self._names_left = MAX_NAMES

    def report(self, name: str, words: str, advice: str = "", rule: Rule | None = None) -> None:
        if name not in self.findings:
            words = words if len(words) < _MAX_WORDS else words[:_MAX_WORDS].rpartition(" ")[0] + " …"
            self.findings[name] = Finding(name, rule or RULES[name], shown(words), shown(advice))

    def write(self, path: str, cwd: str, follow: bool = True) -> None:
        """Making or changing a file, or putting something in a folder."""
        path = self._absolute(path, cwd)
        normal = os.path.normpath(path)
        if normal in _HARMLESS_DEVICES or normal.startswith(_STREAMS):
            return
        if normal.startswith(_DISKS):
            self.report("disk-tools", normal)
        if not path.startswith("/"):
            self._judge_by_end(path)
        for real in self._targets(path, follow):
            self._check(real)

    def replace(self, path: str, cwd: str) -> None:
        """Removing, moving or overwriting something, along with whatever is in it."""
        self.lose(path, cwd, follow=False)
        path = self._absolute(path, cwd)
        if not path.startswith("/"):
            self._judge_by_end(path)
        for real in self._targets(path, follow=False):
            if self._check(real) and self.places and (below := self.places.protected_below(real)):
                self._refuse(below[0], f"{real}, which holds {below[1]}")

    def lose(self, path: str, cwd: str, follow: bool = True) -> None:
        """What is at this path now will be gone."""
        path = self._absolute(path, cwd)
        self.destroys |= not path.startswith("/")
        for real in self._targets(path, follow):
            if self.places and self.places.listed(real)[0] == WORKTREE:
                self.destroys |= SOME_NAME in real or os.path.lexists(real)

    def delete_tree(self, path: str, command: Command) -> None:
        whole = self._absolute(path, command.cwd)
        known, unknown, rest = whole.replace(DOWNLOAD, UNKNOWN).partition(UNKNOWN)
        if not unknown:
            self.delete_if_whole(whole)
        elif not known or ".." in rest.split("/") or (known.endswith("/") and self._is_top(known)):
            self.report("unknown-target", command.source)
        self.replace(path, command.cwd)

    def delete_if_whole(self, path: str) -> None:
        folder = os.path.normpath(path).removesuffix("/*").removesuffix("/**") or "/"
        is_home = folder.lower() == self.home.lower() or os.path.dirname(folder).lower() in ("/home", "/users")
        if is_home or folder.lower() in _SYSTEM_FOLDERS.lower().split() or self._is_top(folder):
            self.report("recursive-delete", os.path.normpath(path))

    def read(self, path: str, cwd: str) -> None:
        """Showing a file's content, or sending it somewhere."""
        if secret := self.secret_at(path, cwd):
            self.report("secret-file", secret)

    def secret_at(self, path: str, cwd: str) -> str:
        path = self._absolute(path, cwd)
        names = [path]
        if self.places and path.startswith("/"):
            names = self.places.matching(path) or names
            self._spend(sum(name.count("/") for name in names))
            names += [self.places.resolve(name) for name in names]
        return next((name for name in map(os.path.normpath, names) if self._is_secret(name)), "")

    def is_own_lock(self, path: str, cwd: str) -> bool:
        """One that a killed git leaves behind, and that holds up only this worktree."""
        if not (self.policy and self.places and path.endswith(("index.lock", "HEAD.lock"))):
            return False
        own = (self.places.own_git_dir(), f"{self.worktree}/.git", f"{self.policy.git_dir}/worktrees/{SOME_NAME}")
        return os.path.realpath(os.path.dirname(self._absolute(path, cwd))) in map(os.path.realpath, own)

    def kind_of(self, path: str) -> str:
        """The kind of place; empty if that can't be told."""
        return next((self.places.find(real)[0] for real in self._targets(path, True) if self.places), "")

    def _is_secret(self, path: str) -> bool:
        listed = self.policy.secret_paths if self.policy else []
        if any(path == pattern or globs.matches(f"{path}/", f"{pattern}/*") for pattern in listed):
            return True
        if self.places and credentials.holds_only_certificates(path):
            return False
        if credentials.is_users_secret(path, self.home):
            return True
        # A virtual environment may be called `.env`.
        return credentials.has_secret_name(path) and not (self.places and os.path.isdir(path))

    def _spend(self, names: int) -> None:
        self._names_left -= names
        if self._names_left < 0:
            raise TooComplex("it names too many files")

    def _absolute(self, path: str, cwd: str) -> str:
        path = absolute(path[:MAX_PATH], cwd) if path else UNKNOWN
        self._spend(path.count("/") + len(path) // 16)
        return path

    def _is_top(self, folder: str) -> bool:
        """Whether it is the whole worktree, or a whole temp folder."""
        if not self.places:
            return os.path.normpath(folder) == self.worktree
        real = self.places.resolve(folder)
        return self.places.find(real) in ((WORKTREE, real), (TEMP, real))

    def _targets(self, path: str, follow: bool) -> list[str]:
        if not self.places or not path.startswith("/"):
            return []
        if is_unknown(path):
            path = path.replace(DOWNLOAD, UNKNOWN).partition(UNKNOWN)[0] + SOME_NAME
        in_settings_folder = os.path.basename(os.path.dirname(path)) == ".claude"
        names = [path, *self.places.matching(path.replace(SOME_NAME, "*") if in_settings_folder else path)]
        self._spend(sum(name.count("/") for name in names))
        return [self.places.resolve(name, follow) for name in names]

    def _judge_by_end(self, path: str) -> None:
        """A path that starts who knows where."""
        if self.places and path.endswith(SETTINGS_FILES):
            self.report("claude-settings", path)

    def _check(self, real: str) -> bool:
        assert self.places
        kind, top = self.places.find(real)
        if kind == CHECKOUT and self.places.listed(real)[0] == TEMP:
            self._refuse(kind, real, "That is another worktree. For a copy to build in, use: git clone . /tmp/NAME")
        elif kind == CHECKOUT and real != top:
            copy = self.worktree + real[len(top) :]
            self._refuse(kind, real, f"That is another checkout. Use the worktree's copy: {copy}")
        elif kind not in WRITABLE:
            self._refuse(kind, real)
        return kind in WRITABLE

    def _refuse(self, kind: str, words: str, advice: str = "") -> None:
        if kind in (CHECKOUT, OUTSIDE):
            self.report("outside-worktree", words, advice or f"Work in {self.worktree}, and put scratch files in /tmp.")
        else:
            self.report(kind, words)
