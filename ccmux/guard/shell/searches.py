"""What `find` and `fd` would find, and what they would do with it."""

import os

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell import globs
from ccmux.guard.shell.values import SOME_NAME

SEARCH_VALUED = (  # of grep and its kin
    "-e --regexp -f --file -A -B -C -m --max-count -g --glob --iglob -t --type --include --exclude --exclude-dir"
    " --ignore --context -d"
)
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FD_RUNS = ("-x", "--exec", "-X", "--exec-batch")
_FD_VALUED = "-e --extension -t --type -d --max-depth -E --exclude -S --size --changed-within --changed-before -j"
_FILES = ("-fprint", "-fprint0", "-fprintf", "-fls")
# With these alone, everything is found.
_NOT_FILTERS = ("-delete", "-depth", "-mindepth", "-maxdepth", "-print", "-print0", "-type", "-xdev", "-mount")
_SETTINGS = ("settings.json", "settings.local.json")
_MAX_FOUND = 64


class Search:
    def __init__(self, program: str, args: list[str]) -> None:
        self.found: list[str] = []  # a path for each kind of match
        self.actions: list[list[str]] = []  # commands, with `{}` for a match
        self.writes: list[str] = []
        if program == "find":
            self._find(args)
        else:
            self._fd(args)

    def _find(self, args: list[str]) -> None:
        follows_links = "-L" in args[:3] or "-follow" in args
        args = [arg for at, arg in enumerate(args) if not (at < 3 and arg in ("-H", "-L", "-P", "-E", "-x"))]
        count = next((at for at, arg in enumerate(args) if arg.startswith("-") or arg in ("(", "!")), len(args))
        names: list[str] = []
        filtered, previous = False, ""
        rest = iter(args[count:])
        for arg in rest:
            if arg in _RUNS:
                self.actions.append([])
                while (word := next(rest, ";")) not in (";", "+"):
                    self.actions[-1].append(word)
            elif arg == "-delete":
                self.actions.append(["rm", "-r", "{}"])
            elif arg in _FILES:
                self.writes.append(next(rest, ""))
            elif arg in ("-name", "-iname") and previous not in ("!", "-not"):
                names.append(next(rest, ""))
            elif arg == "-o" and previous == "-prune":
                names, filtered = [], True
            elif (arg.startswith("-") and arg not in _NOT_FILTERS) or (previous, arg) == ("-type", "l"):
                filtered = True
            previous = arg
        removes = any(action[:1] == ["rm"] for action in self.actions)
        if removes and not filtered and "-maxdepth" not in args:  # of all that lies deeper down, only these matter
            names += [f".claude/{file}" for file in _SETTINGS if any(globs.matches(file, name[:64]) for name in names)]
        linked = [f"{depth}/{name}" for name in names or ["*"] for depth in ("*", "*/*")] * (follows_links and removes)
        # Else a wildcard of find's leads into no symlink, so it must not be expanded on disk as the shell's would be.
        names = [name.replace("*", SOME_NAME) if name != "*" else name for name in names]
        self._record(args[:count], (names or ["*" if removes and not filtered else SOME_NAME]) + linked)

    def _fd(self, args: list[str]) -> None:
        count = next((at for at, arg in enumerate(args) if arg in _FD_RUNS), len(args))
        if action := [word for word in args[count + 1 :] if word != ";"]:
            self.actions.append(action if any("{" in word for word in action) else [*action, "{}"])
        self._record(Arguments(args[:count], _FD_VALUED).operands[1:], [SOME_NAME])

    def _record(self, starts: list[str], names: list[str]) -> None:
        names = names[: max(1, _MAX_FOUND // max(1, len(starts)))]
        self.found = [os.path.join(start, name) for start in starts or ["."] for name in names]
