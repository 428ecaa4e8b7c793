"""Which files a program would write, and where it would copy to."""

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell import outputs
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.searches import Search

ALL, REST, LAST, SECOND, NONE = slice(None), slice(1, None), slice(-1, None), slice(1, 2), slice(0)


class Writer:
    """`operands`: those that it writes. `outputs`: flags that name what it writes. `valued`: its other valued flags.

    It writes its operands only `when` it has one of these flags or subcommands, and never `unless` it has one of those.
    With `here`, it writes in the working folder if nothing else is named.
    """

    def __init__(
        self,
        operands: slice = NONE,
        outputs: str = "",
        valued: str = "",
        when: str = "",
        unless: str = "",
        here: bool = False,
    ) -> None:
        self.operands, self.outputs, self.valued = operands, outputs, valued
        self.when, self.unless, self.here = when, unless, here


def _each(programs: str, writer: Writer) -> dict[str, Writer]:
    return dict.fromkeys(programs.split(), writer)


_CHECKS = "--check --diff --dry-run --check-only"
_INSTALLS = "install i ci add remove rm uninstall update up upgrade dedupe prune init link version build"
_NOT_HERE = "--dry-run -g --global -v --version --help"
_WGET_OUTPUTS = "-O --output-document -P --directory-prefix"
_BARE = "(bare)"  # in place of a subcommand

WRITERS = {
    **_each("tee sponge mkfifo dos2unix unix2dos", Writer(ALL)),
    **_each("vi vim nvim ex ed nano emacs", Writer(ALL, valued="-c --cmd -u -S -p --eval", unless="-R")),
    **_each("chown chgrp chattr chflags", Writer(REST)),
    **_each("gzip gunzip bzip2 bunzip2 xz unxz", Writer(ALL, valued="-S -T", unless="-c --stdout -l --list -t --test")),
    **_each("zstd unzstd lz4 brotli", Writer(ALL, "-o", unless="-c --stdout -l -t -o")),
    "touch": Writer(ALL, valued="-d --date -r --reference -t"),
    "mkdir": Writer(ALL, valued="-m --mode"),
    "mknod": Writer(slice(1), valued="-m"),
    "truncate": Writer(ALL, valued="-s --size -r --reference"),
    "fallocate": Writer(ALL, valued="-l --length -o --offset"),
    "shred": Writer(ALL, valued="-n --iterations -s --size"),
    "setfacl": Writer(ALL, valued="-m -x -M -X --set --modify"),
    "xattr": Writer(LAST, when="-w -d -c"),
    "rename": Writer(REST, unless="-n"),
    "sd": Writer(slice(2, None), valued="-f -n", unless="-p --preview"),
    "yq": Writer(REST, when="-i --inplace --in-place"),
    "sort": Writer(outputs="-o --output", valued="-k -t -S -T"),
    "uniq": Writer(SECOND, valued="-f -s -w"),
    "xxd": Writer(SECOND, valued="-c -g -l -s -o"),
    "split": Writer(SECOND, valued="-a -b -C -l -n", here=True),
    "script": Writer(slice(1), valued="-c --command"),
    "patch": Writer(slice(1), "-o --output -d --directory", "-p -i --input -r -F", unless="--dry-run", here=True),
    "zip": Writer(slice(1), valued="-x -i -P", unless="-sf"),
    "unzip": Writer(outputs="-d", valued="-x -P", unless="-l -p -t -v -Z -c -z", here=True),
    "cpio": Writer(outputs="-O -D --directory", when="-i --extract", unless="-t", here=True),
    "unrar": Writer(slice(2, None), when="x e", here=True),
    "wget": Writer(outputs=_WGET_OUTPUTS, valued="-o -a -U -T -t -e -i", unless="--spider", here=True),
    "curl": Writer(
        outputs="-o --output --output-dir -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr",
        valued="-H -d -X -u -A -e -F -T -w -m -b -x -K -r -E -C",
        when="-O --remote-name --remote-name-all",
        here=True,
    ),
    "aria2c": Writer(outputs="-d --dir -o --out", here=True),
    **_each("http https xh yt-dlp pandoc iconv base64 gpg age dot shuf op", Writer(outputs="-o --output")),
    **_each("gcc g++ cc c++ clang clang++ ld rustc swiftc", Writer(outputs="-o")),
    **_each("ffmpeg convert magick", Writer(LAST, valued="-i", unless="identify")),
    **_each("pg_dump pg_dumpall", Writer(outputs="-f --file")),
    **_each("venv virtualenv", Writer(ALL, valued="-p --python --prompt")),
    "plutil": Writer(LAST, "-o", "-convert", when="-convert -insert -replace -remove -create", unless="-o"),
    "mysqldump": Writer(outputs="--result-file"),
    "openssl": Writer(outputs="-out -keyout"),
    "ssh-keygen": Writer(outputs="-f", valued="-t -b -C -N -P", unless="-l -y -F -e"),
    # Formatters
    **_each("black isort rustfmt", Writer(ALL, valued="-l --line-length --config --profile", unless=_CHECKS)),
    **_each("prettier gofmt goimports gofumpt shfmt", Writer(ALL, valued="--config", when="-w --write")),
    **_each("clang-format autopep8 yapf", Writer(ALL, when="-i --in-place")),
    **_each("eslint stylelint rubocop", Writer(ALL, valued="-c --config", when="--fix -a -A", here=True)),
    **_each("ruff biome", Writer(REST, valued="--config", when="format --fix --write", unless=_CHECKS, here=True)),
    # Builders and package managers, which write where they run
    **_each("npm pnpm bun", Writer(outputs="--prefix -C --dir --cwd", when=_INSTALLS, unless=_NOT_HERE, here=True)),
    "yarn": Writer(outputs="--cwd", when=f"{_INSTALLS} {_BARE}", unless=_NOT_HERE, here=True),
    **_each("poetry bundle composer", Writer(when="install add remove update lock require", here=True)),
    "uv": Writer(outputs="--target --directory", when="sync add remove lock init venv", here=True),
    "pip": Writer(outputs="-t --target --prefix --root -d --dest", valued="-r -c -e -i -f"),
    "cargo": Writer(
        outputs="--target-dir --root", when="add remove update fmt fix clean init build", unless=_CHECKS, here=True
    ),
    "go": Writer(outputs="-o -coverprofile", when="get fmt generate tidy vendor init", here=True),
    "make": Writer(
        outputs="-C --directory", when=f"clean distclean all build {_BARE}", unless=f"-n {_NOT_HERE}", here=True
    ),
    "cmake": Writer(outputs="-B --build --prefix"),
}
# With these, any program says where it writes.
_OUTPUT_FLAGS = """
    --output --out --output-file --output-dir --output-path --outfile --outFile --out-file --outdir --outDir --out-dir
    --junitxml --junit-xml --log-file --logfile
"""
# Their arguments are text, or paths on another machine.
_NO_OUTPUT_FLAGS = ("echo", "printf", "grep", "rg", "git", "aws", "gcloud", "az", "kubectl", "docker", "ccmux")
# For these, a flag of `outputs` only says where they run.
_RUN_IN_A_FOLDER = ("npm", "pnpm", "yarn", "bun", "make")

_KEEPERS = ("touch", "mkdir", "mktemp", "chmod", "chown", "chgrp", "chattr", "chflags", "setfacl", "xattr")
# Each with its valued flags.
COPIERS = {
    "cp": "-t --target-directory -S --suffix",
    "mv": "-t --target-directory -S --suffix",
    "ln": "-t --target-directory -S --suffix",
    "link": "",
    "ditto": "",
    "install": "-t --target-directory -m --mode -o --owner -g --group -S",
    "scp": "-i -P -o -F -J -l -c -S",
    "rsync": "-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from --chmod --chown"
    " --link-dest --log-file --backup-dir --port --bwlimit --timeout -T -B",
}
_TAR_VALUED = "-f --file -C --directory -T --files-from -X --exclude-from --exclude -I --transform --strip-components"


def keeps_content(command: Command) -> bool:
    return command.program in _KEEPERS or (command.program == "tee" and Arguments(command.args).has("-a", "--append"))


def copied(command: Command) -> tuple[list[str], str] | None:
    """The sources and the destination of a program that copies, moves or links."""
    if command.program not in COPIERS:
        return None
    parsed = Arguments(command.args, COPIERS[command.program])
    if folders := parsed.values("-t", "--target-directory"):
        return parsed.operands, folders[-1] + "/"
    if len(parsed.operands) > 1:
        return parsed.operands[:-1], parsed.operands[-1]
    return (parsed.operands, "./") if command.program == "ln" else None


def is_remote(path: str) -> bool:
    host, colon, _ = path.partition(":")
    return bool(colon) and "/" not in host


def written(command: Command) -> list[str]:
    program, args = command.program, command.args
    if program in WRITERS:
        return _by_table(WRITERS[program], command)
    if program == "dd":
        return [arg[3:] for arg in args if arg.startswith("of=")]
    if program == "chmod":  # a mode such as -x looks like a flag
        operands = Arguments(args).operands
        has_mode = not any(arg.startswith(("-x", "-w", "-r", "--reference")) for arg in args)
        return operands[has_mode:]
    if program == "awk":
        return edited_in_place(command) + _printed_to(Arguments(args, "-F -v -i").first)
    if program == "sed":
        script = Arguments(args).first
        action = script[1:].partition("/")[2] if script.startswith("/") else script
        return edited_in_place(command) + [action[2:]] * action.startswith("w ")
    if program in ("perl", "ruby"):
        return edited_in_place(command)
    if program in ("7z", "7za", "7zz"):
        parsed = Arguments(args, "-o")
        archive = parsed.operands[1:2] * (parsed.first in ("a", "u", "d"))
        return parsed.values("-o") or ["."] if parsed.first in ("x", "e") else archive
    if program == "plistbuddy":
        return args[-1:] * any(arg.lower().startswith(("set ", "add ", "delete ", "clear", "merge ")) for arg in args)
    if program == "time":
        return Arguments(args, "-f --format -o --output", in_order=True).values("-o", "--output")
    if program == "tar":
        return _of_tar(args)
    if program == "find":
        return Search(program, args).writes
    if program == "mktemp":
        return [outputs.temporary_path(command)]
    if program == "sqlite3":
        database, *statements = Arguments(args, "-cmd -separator").operands or [""]
        changes = any(word in " ".join(statements).lower() for word in ("insert ", "update ", "delete ", "create "))
        saves = [text.split()[-1] for text in statements if text.startswith((".backup ", ".save ", ".output /"))]
        return [database] * changes + saves
    return _downloaded(program, args)


def named_outputs(command: Command) -> list[str]:
    """A value with no slash may be a format, as in `--output json`."""
    if command.wraps or command.program in _NO_OUTPUT_FLAGS:
        return []
    return [path for path in Arguments(command.args, _OUTPUT_FLAGS).values(*_OUTPUT_FLAGS.split()) if "/" in path]


def _by_table(writer: Writer, command: Command) -> list[str]:
    parsed = Arguments(command.args, f"{writer.outputs} {writer.valued}")
    named = parsed.values(*writer.outputs.split())
    verb = "".join(parsed.operands[1:2]) if parsed.first in ("run", "mod") else parsed.first or _BARE
    if parsed.has(*writer.unless.split()) or verb in writer.unless.split():
        return named if "-o" in writer.unless.split() else []
    if writer.when and not (parsed.has(*writer.when.split()) or verb in writer.when.split()):
        return [] if command.program in _RUN_IN_A_FOLDER else named
    return named + parsed.operands[writer.operands] or ["."] * writer.here


def edited_in_place(command: Command) -> list[str]:
    program, args = command.program, command.args
    if program == "awk":
        parsed = Arguments(args, "-i --include -f -v -F")
        return parsed.operands[not parsed.has("-f") :] if "inplace" in parsed.values("-i", "--include") else []
    # The letters after -i are a suffix for backups; BSD sed takes that as the next argument.
    if program == "sed":
        args = ["-i" if arg == "-I" else arg for arg in args]
        args = [arg for arg, before in zip(args, ["", *args], strict=False) if not _is_bsd_suffix(arg, before)]
    args = [arg.partition("i")[0] + "i" if _is_in_place_flag(arg) else arg for arg in args if arg]
    scripts = ("-e", "--expression", "-f", "--file") if program == "sed" else ("-e", "-E")
    parsed = Arguments(args, " ".join((*scripts, "-l" if program == "sed" else "-I -M -r")))
    return parsed.operands[not parsed.has(*scripts) :] if parsed.has("-i", "--in-place") else []


def _printed_to(awk: str) -> list[str]:
    """The files of `print > "file"`."""
    pieces, files, printing = awk.split('"'), [], False
    for code, text in zip(pieces[::2], pieces[1::2], strict=False):
        _, new, statement = code.replace("}", ";").replace("\n", ";").rpartition(";")
        printing = "print" in statement or (printing and not new)
        files += [text] * (printing and statement.rstrip().endswith(">"))
    return files


def _is_bsd_suffix(arg: str, before: str) -> bool:
    is_suffix = arg in ("bak", "orig") or (arg.startswith((".", "~", "_")) and "/" not in arg and arg[:4] != ".env")
    return is_suffix and before.endswith("i") and _is_in_place_flag(before)


def _is_in_place_flag(arg: str) -> bool:
    before, found, _ = arg.partition("i")
    return bool(found) and before.startswith("-") and not before[1:].strip("nprEszulaw07")


def tar_arguments(args: list[str]) -> Arguments:
    """Its first argument may be flags without a dash, whose values follow in the same order."""
    letters = args[0] if args and not args[0].startswith("-") else ""
    rest = iter(args[bool(letters) :])
    flags = [f"-{letter}{next(rest, '')}" if letter in "fCTXI" else f"-{letter}" for letter in letters]
    return Arguments([*flags, *rest], _TAR_VALUED)


def _of_tar(args: list[str]) -> list[str]:
    parsed = tar_arguments(args)
    if parsed.has("-x", "--extract", "--get") and not parsed.has("-O", "--to-stdout"):
        return parsed.values("-C", "--directory") or ["."]
    if parsed.has("-c", "--create", "-r", "--append", "-u", "--update", "--delete"):
        return parsed.values("-f", "--file") + parsed.operands * parsed.has("--remove-files")
    return []


def _downloaded(program: str, args: list[str]) -> list[str]:
    """Where the tools of clouds, containers and forges put what they fetch."""
    if program not in ("aws", "gsutil", "gcloud", "rclone", "docker", "kubectl", "gh"):
        return []
    parsed = Arguments(args, "-D --dir -O -o --output --exclude --include --profile --region -n -c -R --repo -p")
    words = parsed.operands
    if program == "gh" and words[1:2] in (["clone"], ["download"]):
        return parsed.values("-D", "--dir", "-O", "--output") + words[3:4] * (words[1] == "clone") or ["."]
    if program == "gh" and words[:2] == ["pr", "checkout"]:
        return ["."]
    if program == "docker" and parsed.first in ("save", "export"):
        return parsed.values("-o", "--output")
    copies = any(verb in words[:2] for verb in ("cp", "mv", "sync", "rsync", "copy", "move"))
    return [words[-1]] if copies and len(words) > 2 and not is_remote(words[-1]) else []
