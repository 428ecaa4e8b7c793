"""A glance into code that is given to an interpreter on the command line: calls on a literal path or command.

Anything computed is out of sight, as is everything in a script file.
"""

from ccmux.guard.arguments import Arguments
from ccmux.guard.shell.command import Command

_INTERPRETERS = ("python", "node", "bun", "ruby", "perl")
_CALLS = {
    "run": ("system(", "popen(", "execSync(", "getoutput("),
    "delete": ("rmtree(", "rmSync(", "rm_rf("),
    "write": ("writeFileSync(", "appendFileSync(", "File.write(", "os.remove(", "os.unlink(", "unlinkSync("),
    "read": ("readFileSync(", "File.read("),
    "sql": ("execute(", "executescript(", "query(", "executeRawUnsafe("),
    "http-delete": ("requests.delete(", "requests.delete(f", "httpx.delete(", "axios.delete(", "fetch("),
}
_BY_MODE = ("open(", "Path(")  # what follows the path says whether they read or write
_KEEPING = ("append", "'a'", '"a"', "read")  # code that reads a file, too, edits it
_PRINTERS = ("console.log(", "print(", "puts ")
_ENVIRONMENTS = ("process.env", "os.environ", "os.getenv", "ENV", "dotenv_values('.env')", "dotenv_values()")
_WHOLESALE = ("dict(", "JSON.stringify(", "json.dumps(")
_AROUND = 40
_MAX_NAMED = 50


def calls(command: Command, effect: str) -> list[str]:
    """The paths that the code would `read`, `write` or `delete`, the shell that it would `run`, or its `sql`.

    To `replace` is to write without appending. `http-delete` gives the URLs to which it would send a DELETE.
    """
    if not (code := code_of(command)):
        return []
    if effect == "replace":
        return [] if any(sign in code for sign in _KEEPING) else calls(command, "write")
    if not any(name in code for name in (*_CALLS[effect], *_BY_MODE * (effect in ("read", "write")))):
        return []
    strings = _scan(code)[0]
    found = [text for before, text, after in strings if _effect(before, after) == effect]
    return found + (_written_by_name(code, strings) if effect == "write" else [])


def printed_variables(command: Command) -> list[str]:
    """Those of the environment that the code prints as they are. An empty name stands for them all."""
    if not (code := code_of(command).replace('"', "'")):
        return []
    names = []
    if command.args[:1] == ["-p"]:
        code = f"console.log({code})"
    for wrapping in _WHOLESALE:
        code = code.replace(f"({wrapping}", "(")
    for start in (printer + source for printer in _PRINTERS for source in _ENVIRONMENTS):
        for rest in code.split(start)[1:]:
            value, _, after = rest[:200].partition(")")
            name = value.removeprefix(".get").strip(".[]('")
            if value[:1] in ("", ",") or (name.isidentifier() and not ("(" in value and after[:1] != ")")):
                names.append(name.partition(",")[0])
    return names


def code_of(command: Command) -> str:
    if command.program not in _INTERPRETERS:
        return ""
    parsed = Arguments(command.args, "-c -e -p -m --eval", in_order=True)
    code = "\n".join(parsed.values("-c", "-e", "-p", "--eval"))
    return code or ((command.stdin or "") if parsed.first in ("", "-") and not parsed.has("-m") else "")


def without_strings(code: str) -> str:
    return _scan(code)[1]


def _written_by_name(code: str, strings: list[tuple[str, str, str]]) -> list[str]:
    """As in `p = "a.py"` and then `open(p, "w")`, where nothing else is assigned to `p`."""
    dense = "\n" + code.replace(" ", "").replace('"', "'").replace(";", "\n")
    found = []
    for before, text, after in strings[:_MAX_NAMED]:
        start = before.replace(";", "\n").rpartition("\n")[2].replace(" ", "")
        name, _, maker = start.partition("=")
        is_whole = after.removeprefix(")")[:1] in ("\n", ";") and maker in ("", "Path(", "pathlib.Path(")
        uses = (f"open({name},'w", f"open({name},'a", f"\n{name}.write_text(", f"\n{name}.write_bytes(")
        if is_whole and name.isidentifier() and dense.count(f"\n{name}=") == 1 and any(use in dense for use in uses):
            found.append(text)
    return found


def _effect(before: str, after: str) -> str:
    if not after.startswith((",", ")")):
        return ""
    if before.endswith("open(") and not before.endswith(("popen(", "urlopen(")):
        return "write" if after.removeprefix(",").removeprefix("mode=")[:2].strip("'\"") in ("w", "a", "x") else "read"
    if before.endswith("Path("):
        return "write" if after.startswith((").write_", ").unlink(")) else "read" * after.startswith(").read_")
    if before.endswith("fetch(") and "DELETE" not in after:
        return ""
    return next((effect for effect, names in _CALLS.items() if before.endswith(names)), "")


def _scan(code: str) -> tuple[list[tuple[str, str, str]], str]:
    """Each string literal, with a little of the code on either side of it; and what is neither string nor comment."""
    found, rest, at = [], [], 0
    while at < len(code):
        char = code[at]
        if char == "#" or code.startswith("// ", at):
            at = code.find("\n", at) + 1 or len(code)
        elif char in "'\"`":
            quote = char * 3 if code.startswith(char * 3, at) else char
            end = start = at + len(quote)
            while end < len(code) and not code.startswith(quote, end):
                end += 2 if code[end] == "\\" else 1
            before, at = code[max(0, at - _AROUND) : at], end + len(quote)
            found.append((before.rstrip(), code[start:end], code[at : at + _AROUND].replace(" ", "")))
        else:
            rest.append(char)
            at += 1
    return found, "".join(rest)
