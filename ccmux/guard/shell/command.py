"""One program that a command line would run."""

from ccmux.guard.shell.expansion import Scope
from ccmux.guard.shell.values import UNKNOWN, shown

CWD = "."  # its key in a Scope

_ALIASES = {
    **{f"g{name}": name for name in ("rm", "cp", "mv", "sed", "awk", "tar", "find", "xargs", "timeout", "chmod")},
    **dict.fromkeys(("egrep", "fgrep", "zgrep", "ggrep"), "grep"),
    **dict.fromkeys(("mawk", "nawk"), "awk"),
    **dict.fromkeys(("pypy", "pypy3", "py"), "python"),
    **dict.fromkeys(("tofu", "terragrunt"), "terraform"),
    **dict.fromkeys(("oc", "k"), "kubectl"),
    **dict.fromkeys(("podman", "nerdctl"), "docker"),
    "podman-compose": "docker-compose",
    "bsdtar": "tar",
    "fdfind": "fd",
    "flyctl": "fly",
    **dict.fromkeys(("nodejs", "tsx", "ts-node"), "node"),
}


class Command:
    def __init__(self, words: list[str], scope: Scope, stdin: str | None = None) -> None:
        self.words = words  # none for a bare redirection
        self.program = program_of(words[0]) if words else ""
        self.args = words[1:]
        self.scope = scope
        self.cwd = scope[CWD][0]
        self.stdin = stdin  # None unless it is piped or redirected
        self.reads: list[str] = []  # the files of its redirections
        self.writes: list[str] = []
        self.appends: list[str] = []  # those of its writes that keep what is there
        self.source = ""  # as it was written, with any wrapper
        self.prints = True  # its output is not redirected
        self.place = ""  # "host" or "container", if it runs somewhere else
        self.taker = ""  # the program that gets its output through a substitution; "=" for an assignment
        self.piped_to: Command | None = None
        self.wraps = False  # it runs another command, which is listed too
        self.calls_itself = False
        self.negated = False
        self.premises: list[tuple[Command, bool]] = []  # it runs only if these succeeded, or failed
        self._text = ""

    @property
    def text(self) -> str:
        self._text = self._text or shown(" ".join(self.words))
        return self._text

    def variable(self, name: str, default: str = UNKNOWN) -> str:
        return "".join(self.scope.get(name, (default,))[:1])


def program_of(word: str) -> str:
    """One name for `/usr/bin/python3.12` and `python`, or for `prisma@latest` and `prisma`."""
    name = word.rpartition("/")[2].lower()  # a disk that ignores case finds `RM` too
    name = name.partition("@")[0] or name
    if (stem := name.rstrip("0123456789.")) in ("python", "pip", "php", "perl", "ruby"):
        return stem
    return _ALIASES.get(name, name)
