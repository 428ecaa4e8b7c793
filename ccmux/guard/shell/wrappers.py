"""Programs that run other programs."""

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.searches import Search
from ccmux.guard.shell.syntax import TooComplex, is_name
from ccmux.guard.shell.values import UNKNOWN

SHELLS = frozenset(("sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish"))
MAX_RUNS = 500  # of one `xargs` or `find`
_MAX_FILLED = 20_000_000


class Wrapper:
    """`valued`: its flags that take a value. `skip`: how many operands come before the command.

    `chdir`: flags that give the command's folder. `script`: flags whose value is a line of shell.
    `joins`: the operands make a line of shell. `place`: where the command runs, if not here.
    """

    def __init__(
        self, valued: str = "", skip: int = 0, chdir: str = "", script: str = "", joins: bool = False, place: str = ""
    ) -> None:
        self.valued = f"{valued} {chdir} {script}"
        self.skip = skip
        self.chdir = chdir.split()
        self.script = script.split()
        self.joins = joins
        self.place = place


_PLAIN = Wrapper()
_NPX = Wrapper("-p --package -w --workspace --prefix --filter", script="-c --call")
_UV = Wrapper("--with --from --python -p --project --package --extra --group --env-file --spec", chdir="--directory")
_SECRETS = Wrapper("-e -f -c -p --env --env-file --config --project --service --environment")
_CONTAINER = Wrapper(
    "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --net --platform"
    " --entrypoint -l --label -m --memory --cpus --add-host --link -h --hostname --index",
    skip=1,
    place="container",
)
_KUBERNETES = "-n --namespace -c --container --context --kubeconfig"

# A key is a program, or a program and its subcommand.
WRAPPERS = {
    **dict.fromkeys(("nohup", "setsid", "builtin", "command", "busybox", "toybox", "unbuffer", "chronic"), _PLAIN),
    **dict.fromkeys(("noglob", "nocorrect", "corepack", "cross-env", "caffeinate", "xcrun", "torsocks"), _PLAIN),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pixi run", "bundle exec"), _PLAIN),
    **dict.fromkeys(("asdf exec", "rbenv exec", "pyenv exec", "composer exec", "devbox run", "spring"), _PLAIN),
    **dict.fromkeys(("npx", "pnpx", "bunx", "bun x", "npm exec", "npm x", "pnpm exec", "pnpm dlx"), _NPX),
    **dict.fromkeys(("yarn exec", "yarn dlx", "yarn run", "bun run"), _NPX),
    **dict.fromkeys(("uv run", "uvx", "uv tool run", "pipx run"), _UV),
    **dict.fromkeys(("dotenv", "dotenv run", "dotenvx run", "doppler run", "op run", "infisical run"), _SECRETS),
    **dict.fromkeys(("railway run", "env-cmd"), _SECRETS),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), Wrapper("-n --name -p --prefix", chdir="--cwd")),
    **dict.fromkeys(("docker exec", "docker run", "docker container exec", "docker container run"), _CONTAINER),
    **dict.fromkeys(("docker compose exec", "docker compose run"), _CONTAINER),
    **dict.fromkeys(("docker-compose exec", "docker-compose run"), _CONTAINER),
    **dict.fromkeys(("taskset", "chrt", "direnv exec", "aws-vault exec", "rustup run"), Wrapper(skip=1)),
    **dict.fromkeys(("su", "runuser"), Wrapper("-s -g -u", skip=1, script="-c --command")),
    **dict.fromkeys(("strace", "ltrace"), Wrapper("-e -o -p -s")),
    "kubectl exec": Wrapper(_KUBERNETES, skip=1, place="container"),
    "heroku run": Wrapper("-a --app -r --remote", joins=True, place="container"),
    "ssh": Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w", skip=1, joins=True, place="host"),
    "fly ssh console": Wrapper("-a --app", script="-C --command", place="container"),
    "arch": Wrapper("-arch -d -e"),
    "sandbox-exec": Wrapper("-f -n -p -D"),
    "zx": _PLAIN,
    "sshpass": Wrapper("-p -f -d"),
    "env": Wrapper("-u --unset", chdir="-C --chdir", script="-S --split-string"),
    "sudo": Wrapper("-u --user -g --group -h -p -C -T -R -r -t -U", chdir="-D --chdir"),
    "doas": Wrapper("-u -C"),
    "pkexec": Wrapper("--user"),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f --format -o --output"),
    "timeout": Wrapper("-k --kill-after -s --signal", skip=1),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata"),
    "stdbuf": Wrapper("-i -o -e"),
    "flock": Wrapper("-w --timeout -E", skip=1, script="-c --command"),
    "script": Wrapper(skip=1, script="-c --command"),
    "watch": Wrapper("-n --interval", joins=True),
    "xvfb-run": Wrapper("-n -s --server-args"),
    "nix-shell": Wrapper("-p", script="--run --command"),
    # The script or module counts as the program, which is how `manage.py`, `artisan` and `-m twine` are seen.
    "python": Wrapper("-W -X"),
    "php": Wrapper("-d"),
    "ruby": Wrapper("-I -r"),
    "node": Wrapper("-r --require --import --loader --env-file"),
}
# Flags that may stand between a program and its subcommand.
_BEFORE_SUBCOMMAND = (
    f"{_KUBERNETES} -f --file -p --project-name --profile --env-file -H --host -F --filter -C --dir --cwd --prefix"
    " --directory --project"
)
_WITH_SUBCOMMANDS = frozenset(key.partition(" ")[0] for key in WRAPPERS if " " in key)
# These run a package's program by its bare name, unless they have a command of that name.
_PACKAGE_MANAGERS = ("yarn", "pnpm", "bun")
_THEIR_OWN = ("rm", "install", "link", "unlink", "patch", "env", "publish")
_CODE_FLAGS = {"python": "-c", "php": "-r", "ruby": "-e -r", "node": "-e -p -c --eval --print --check"}
_XARGS_VALUED = "-I -J -L -R -S -n -P -s -d -E -a --max-args --max-procs --max-chars --delimiter --arg-file"
_PARALLEL_VALUED = f"{_XARGS_VALUED} -j -N -C --jobs --colsep --joblog --results --timeout --delay --halt --retries"
_PARALLEL_MARKS = ("{.}", "{/}", "{//}", "{/.}", "{1}", "{2}", "{3}")


class Inner:
    """A command that another one runs: its words, or a line of shell and the arguments for that."""

    def __init__(self, words: list[str], script: str | None = None, stdin: str | None = None) -> None:
        self.words = words
        self.script = script
        self.stdin = stdin
        self.variables: dict[str, tuple[str, ...]] = {}
        self.folder = ""
        self.place = ""


def unwrap(command: Command) -> list[Inner]:
    program, args = command.program, command.args
    if program in SHELLS:
        return _of_shell(command)
    if scripts := inline.calls(command, "run"):
        return [Inner([], script) for script in scripts]
    if program == "xargs":
        return _of_xargs(command)
    if program == "parallel":
        return _of_parallel(command)
    if program in ("find", "fd"):
        search = Search(program, args)
        return _each(search.actions, "{}", search.found)
    if program == "git":
        return _of_git(args)
    if program == "tmux" and args[:1] in (["new"], ["new-session"], ["new-window"], ["split-window"], ["run-shell"]):
        return [Inner([], " ".join(Arguments(args[1:], "-s -n -c -t -x -y -e -F -l -p", in_order=True).operands))]
    if program == UNKNOWN or (program in ("mise", "rtx", "nix") and "--" in args):  # `$SUDO rm`, `mise x node -- rm`
        return [Inner(args if program == UNKNOWN else args[args.index("--") + 1 :], stdin=command.stdin)]
    if (program == "command" and args[:1] in (["-v"], ["-V"])) or _runs_inline_code(command):
        return []
    name, rest = program, args
    for _ in range(2 if program in _WITH_SUBCOMMANDS else 0):
        if not (rest := Arguments(rest, _BEFORE_SUBCOMMAND, in_order=True).operands):
            break
        name, rest = f"{name} {rest[0]}", rest[1:]
        if name in WRAPPERS:
            return _wrapped(WRAPPERS[name], rest, command.stdin)
    if program in _PACKAGE_MANAGERS:
        words = Arguments(args, _BEFORE_SUBCOMMAND, in_order=True).operands
        words = words[2:] if words[:1] == ["workspace"] else words
        return [Inner(words, stdin=command.stdin)] if words and words[0] not in _THEIR_OWN else []
    return _wrapped(WRAPPERS[program], args, command.stdin) if program in WRAPPERS else []


def _runs_inline_code(command: Command) -> bool:
    flags = _CODE_FLAGS.get(command.program, "").split()
    return bool(flags) and Arguments(command.args, in_order=True).has(*flags)


def _wrapped(wrapper: Wrapper, args: list[str], stdin: str | None) -> list[Inner]:
    parsed = Arguments(args, wrapper.valued, in_order=True)
    scripts, folders = parsed.values(*wrapper.script), parsed.values(*wrapper.chdir)
    if wrapper.skip:
        parsed = Arguments(parsed.operands[wrapper.skip :], wrapper.valued, in_order=True)
        scripts += parsed.values(*wrapper.script)
    words = parsed.operands
    count = next((at for at, word in enumerate(words) if not _is_setting(word)), len(words))
    if scripts or wrapper.joins:
        script = " ".join([*scripts, *words])
        inner = Inner([], script, stdin) if script or not stdin else Inner([], stdin)
    else:
        inner = Inner(words[count:], stdin=stdin)
        inner.variables = {word.partition("=")[0]: (word.partition("=")[2],) for word in words[:count]}
    inner.folder, inner.place = "".join(folders[-1:]), wrapper.place
    return [inner] if inner.words or inner.script else []


def _is_setting(word: str) -> bool:
    return word == "-" or ("=" in word and is_name(word.partition("=")[0]))


def _of_shell(command: Command) -> list[Inner]:
    args = ["-" + arg[1:] if arg in ("+o", "+O", "+e", "+x", "+u") else arg for arg in command.args]
    parsed = Arguments(args, "-o -O --rcfile --init-file", in_order=True)
    if parsed.has("-n", "--version", "--help"):
        return []
    if parsed.has("-c"):
        return [Inner(parsed.operands[1:], parsed.first, command.stdin)]
    if parsed.has("-s") or parsed.first in ("", "-", "/dev/stdin"):
        return [Inner(["sh", *parsed.operands], command.stdin)] if command.stdin else []
    return []


def _of_xargs(command: Command) -> list[Inner]:
    words = Arguments(command.args, _XARGS_VALUED, in_order=True).operands
    flags = command.args[: len(command.args) - len(words)]
    parsed = Arguments([f"-I{flag[2:] or '{}'}" if flag[:2] == "-i" else flag for flag in flags], _XARGS_VALUED)
    given = UNKNOWN if parsed.has("-a", "--arg-file") else command.stdin or UNKNOWN
    items = given.splitlines() if parsed.has("-0", "--null", "-d", "-I", "-i", "--replace") else given.split()
    if parsed.has("-I", "-J", "-i", "--replace"):
        return _each([words or ["echo"]], "".join(parsed.values("-I", "-J", "--replace")[:1]) or "{}", items)
    return [Inner([*(words or ["echo"]), *items])]


def _of_parallel(command: Command) -> list[Inner]:
    args = command.args
    start = next((at for at, arg in enumerate(args) if arg.startswith(":::")), len(args))
    listed = [UNKNOWN] if "::::" in args else [arg for arg in args[start:] if not arg.startswith(":::")]
    items = listed or (command.stdin or UNKNOWN).splitlines()
    parsed = Arguments(args[:start], _PARALLEL_VALUED, in_order=True)
    line = " ".join(parsed.operands)
    for mark in (*filter(None, parsed.values("-I")), *_PARALLEL_MARKS):
        line = line.replace(mark, "{}")
    if line:  # with no command, each item is one
        items = ["'" + item.replace("'", "'\\''") + "'" for item in items]
    return _each([["sh", "-c", line if "{}" in line else f"{line} {{}}"]], "{}", items)


def _each(commands: list[list[str]], mark: str, items: list[str]) -> list[Inner]:
    items = list(dict.fromkeys(items))
    size = sum(len(word) + 1 for words in commands for word in words) * sum(map(len, items))
    if len(commands) * len(items) > MAX_RUNS or size > _MAX_FILLED:
        raise TooComplex("it runs a command for too many items")
    return [Inner([word.replace(mark, item) for word in words]) for words in commands for item in items]


def _of_git(args: list[str]) -> list[Inner]:
    if args[:2] == ["submodule", "foreach"]:
        return [Inner([], " ".join(Arguments(args[2:], in_order=True).operands))]
    if args[:2] == ["bisect", "run"]:
        return [Inner(args[2:])]
    if args[:1] == ["rebase"]:
        return [Inner([], script) for script in Arguments(args, "-x --exec").values("-x", "--exec")]
    return []
