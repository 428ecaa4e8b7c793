"""Which files a program would print or send away."""

import os

from ccmux.guard import credentials
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import exposure, settings, sweeps, writers
from ccmux.guard.shell import inline
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.searches import SEARCH_VALUED
from ccmux.guard.shell.values import SECRET, absolute

# They print their operands.
_PRINTERS = """
    cat tac nl head tail less more most bat batcat view vi vim nvim nano emacs strings xxd od hexdump hd base64 base32
    basenc uuencode cut paste sort uniq rev fold fmt expand unexpand pr column comm join diff sdiff diff3 colordiff
    delta shuf iconv zcat bzcat xzcat zless look pygmentize json.tool
"""
# They take a pattern or a script, unless one of these flags gives it, and then files. Each with its valued flags.
_FILTERS = {
    **dict.fromkeys(("grep", "rg", "ag", "ack", "ugrep"), ("-e --regexp -f --file", SEARCH_VALUED)),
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
_QUIET = frozenset(("", "test", "[", ":", "true", "continue", "break", "local", *_LOADERS))
_NO_VARIABLES = (".pem", ".key", ".p8", ".json", ".yml", ".yaml")
_MAX_FOLLOWED = 100

_PRINTING = frozenset(_PRINTERS.split())


def check(command: Command, case: Case) -> None:
    sweeps.check(command, case)
    if command.program in ("cut", "awk", "sed") and exposure.shows_no_values(command):
        for path in _read(command):  # to cut at `=` hides nothing of a key, or of JSON
            if os.path.basename(path).startswith("id_") or path.endswith(_NO_VARIABLES):
                case.read(path, command.cwd)
    if command.taker in _LOADERS or exposure.shows_no_values(command):
        return
    if command.program in _FILTERS and writers.edited_in_place(command):
        return
    if command.program in (*_PRINTING, "grep", "rg", "sed", "awk") and exposure.is_hidden(command):
        return
    if ends := writers.copied(command):
        _copy(command, case, *ends)
    if command.program in _PRINTING and command.writes and _stays_secret(command, case):
        return
    if command.program in ("grep", "rg") and (profile := settings.profile_with_a_secret(command, _read(command), case)):
        case.report("print-secret", f"{command.text}, which finds one in {profile}")
    for path in command.reads + _read(command) + inline.calls(command, "read"):
        if (secret := case.secret_at(path, command.cwd)) and not _is_discreet(command, secret, case):
            case.report("secret-file", secret)


def gives_secret(command: Command, case: Case) -> bool:
    """Whether its output may hold a credential, from a file or from its input."""
    is_filter = command.program in _FILTERS and not exposure.shows_no_values(command)
    if not (is_filter or exposure.passes_on(command) or command.program in ("", "read")):
        return False
    if SECRET in (command.stdin or ""):
        return not settings.is_looked_up(command, "", case)
    secrets = (case.secret_at(path, command.cwd) for path in command.reads + _read(command))
    return any(secret and not settings.is_looked_up(command, secret, case) for secret in secrets)


def _is_discreet(command: Command, secret: str, case: Case) -> bool:
    """It looks up a plain setting, or takes one value for a variable or a program. Printing that is judged later."""
    if not command.program:  # `$(< .env)`, or the input of a loop
        is_taken = command.taker == "=" or (not command.taker and any(c.program == "read" for c in case.commands))
        return is_taken and ".env" in secret and _stays_in_the_shell(case)
    if command.program not in ("cat", "cut", "head", "tail", *_FILTERS):
        return False
    pipeline = exposure.stages(command)
    if settings.is_looked_up(pipeline[command.program == "cat" and len(pipeline) > 1], secret, case):
        return True
    if command.taker in ("", "echo", "printf", "tee") or command.taker in _PRINTING or command.taker in _FILTERS:
        return False
    if not all(stage.prints and (exposure.passes_on(stage) or stage.program in ("xargs", "yq")) for stage in pipeline):
        return False
    if any(stage.program in _FILTERS and not Arguments(stage.args).has("-v") for stage in pipeline):
        return True
    is_whole = ".env" in secret and all(stage.program == "cat" for stage in pipeline)
    is_kept = _stays_in_the_shell(case) if is_whole else not credentials.is_users_secret(secret, case.home)
    return command.taker == "=" and is_kept


def _stays_in_the_shell(case: Case) -> bool:
    """No program is handed a credential that could show it or send it away."""
    for command in case.commands[:_MAX_FOLLOWED]:
        is_echo = command.program in ("echo", "printf")
        if SECRET not in "".join(command.args) + (command.stdin or "") * (not is_echo):
            continue
        is_sieved = (is_echo or exposure.passes_on(command)) and (
            exposure.is_hidden(command) or (command.taker == "=" and command.prints)
        )
        if not (command.program in _QUIET or is_sieved or exposure.shows_no_values(command)):
            return False
    return len(case.commands) <= _MAX_FOLLOWED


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
