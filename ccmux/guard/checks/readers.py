"""Which files a program would print or send away."""

import os

from ccmux.guard import credentials
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import exposure, writers
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.values import absolute, is_unknown

# They print their operands.
_PRINTERS = """
    cat tac nl head tail less more most bat batcat view vi vim nvim nano emacs strings xxd od hexdump hd base64 base32
    basenc uuencode cut paste sort uniq rev fold fmt expand unexpand pr column comm join diff sdiff diff3 colordiff
    delta shuf iconv zcat bzcat xzcat zless look pygmentize json.tool
"""
# They take a pattern or a script, unless one of these flags gives it, and then files. Each with its valued flags.
_FILTERS = {
    **dict.fromkeys(("grep", "rg", "ag", "ack", "ugrep"), ("-e --regexp -f --file", exposure.SEARCH_VALUED)),
    "sed": ("-e --expression -f --file", ""),
    "awk": ("-f", "-F -v"),
    **dict.fromkeys(("perl", "ruby"), ("-e -E", "")),
    **dict.fromkeys(("jq", "yq"), ("-f --from-file", "--indent")),
}
# Each with the flags whose value is a file to send, after any `@` or `<`.
_UPLOADERS = {
    "curl": "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -T --upload-file -H --header",
    "wget": "--post-file --body-file",
    "gh": "-F --field --input --body-file",
    "mail": "-a -A",
    "mutt": "-a",
}
_WHOLE_FILE_FLAGS = ("-T", "--upload-file", "--post-file", "--body-file", "--input", "-a", "-A")
# They take a secret from a substitution, and show none of it.
_LOADERS = frozenset(("export", "env", "eval", "source", ".", "declare"))
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASS", "DATABASE_URL")

_PRINTING = frozenset(_PRINTERS.split())


def check(command: Command, case: Case) -> None:
    if command.program in ("source", ".") and command.args:
        case.loaded_secret = case.secret_at(command.args[0], command.cwd) or case.loaded_secret
    if case.loaded_secret and _prints_variables(command) and not exposure.is_hidden(command):
        case.report("secret-file", f"{case.loaded_secret}, through {command.source}")
    if command.taker in _LOADERS or exposure.shows_no_values(command):
        return
    if command.program in _FILTERS and writers.edited_in_place(command):
        return
    if (command.program in _PRINTING or command.program in ("grep", "rg", "sed", "awk")) and exposure.is_hidden(
        command
    ):
        return
    if ends := writers.copied(command):
        _copy(command, case, *ends)
    if command.program in _PRINTING and command.writes and _stays_secret(command, case):
        return
    for path in command.reads + _read(command) + inline.calls(command, "read"):
        case.read(path, command.cwd)


def _prints_variables(command: Command) -> bool:
    if command.program in ("echo", "printf") and command.prints and not (command.taker or command.piped_to):
        names = [piece.lstrip("{").partition(" ")[0] for piece in command.source.split("$")[1:]]
        whole = [name for name in names if not any(sign in name for sign in "#:")]  # not its length, or a part
        return any(map(is_unknown, command.args)) and any(word in name for name in whole for word in _SECRET_WORDS)
    return command.program == "printenv" or command.words in (["env"], ["set"], ["export", "-p"])


def _stays_secret(command: Command, case: Case) -> bool:
    """As in `cat .env >> .env.local`."""
    return all(case.secret_at(path, command.cwd) for path in command.writes)


def _copy(command: Command, case: Case, sources: list[str], destination: str) -> None:
    """A project's secrets may be copied, so long as the copy stays here and is known for one by its name."""
    if command.program == "ln":
        return
    whole = absolute(destination, command.cwd)
    for source in sources:
        if not (secret := case.secret_at(source, command.cwd)):
            continue
        into = destination.endswith(("/", ".")) or len(sources) > 1 or (case.places and os.path.isdir(whole))
        keeps_its_name = into or case.secret_at(destination, command.cwd)
        if writers.is_remote(destination) or not keeps_its_name or credentials.is_users_secret(secret, case.home):
            case.report("secret-file", secret)


def _read(command: Command) -> list[str]:
    program, args = command.program, command.args
    if program in _PRINTING:
        return Arguments(args, "-x --exclude" if program == "diff" else "").operands
    if program in _FILTERS:
        given, valued = _FILTERS[program]
        parsed = Arguments(_without_variables(args) if program in ("jq", "yq") else args, f"{given} {valued}")
        only = [pattern for pattern in parsed.values("--include", "-g", "--glob") if not pattern.startswith("!")]
        return parsed.operands[not parsed.has(*given.split()) :] + only
    if program == "gh" and args[:2] in (["gist", "create"], ["release", "upload"]):
        return args[2:]
    if program in _UPLOADERS:
        return _uploaded(Arguments(args, _UPLOADERS[program]))
    if program in ("http", "https", "xh"):
        return [arg.partition("@")[2] for arg in args if "@" in arg and "://" not in arg]
    if program == "dd":
        return [arg[3:] for arg in args if arg.startswith("if=")]
    if program == "tar":
        parsed = writers.tar_arguments(args)
        folder = "".join(parsed.values("-C", "--directory")[-1:])
        return [os.path.join(folder, name) for name in parsed.operands if parsed.has("-c", "--create", "-r")]
    if program in ("zip", "7z"):
        return Arguments(args[: args.index("-x")] if "-x" in args else args).operands[1:]
    if program == "gzip" or (program == "openssl" and args[:1] in (["base64"], ["enc"], ["rsa"], ["pkey"])):
        return [] if {"-pubout", "-noout", "-out"}.intersection(args) else Arguments(args).operands
    if program in ("aws", "gsutil", "gcloud", "rclone", "az") and {"cp", "mv", "sync", "copy", "upload"} & {*args[:3]}:
        local = [path for path in Arguments(args, "--exclude --include").operands if not writers.is_remote(path)]
        return local if program == "az" or writers.is_remote(Arguments(args).operands[-1]) else local[:-1]
    return []


def _without_variables(args: list[str]) -> list[str]:
    """jq's `--arg` takes two values, and yq may start with a subcommand."""
    taken = {at + step for at, arg in enumerate(args) if arg in ("--arg", "--argjson") for step in (0, 1, 2)}
    return [arg for at, arg in enumerate(args) if at not in taken and arg not in ("e", "eval", "ea", "eval-all")]


def _uploaded(parsed: Arguments) -> list[str]:
    values = [value.replace("=<", "=@") for values in parsed.flags.values() for value in values]
    attached = [value.partition("@")[2].partition(";")[0] for value in values if value[:1] == "@" or "=@" in value]
    local = [url.removeprefix("file://") for url in parsed.operands if url.startswith("file://")]
    return attached + local + parsed.values(*_WHOLE_FILE_FLAGS)
