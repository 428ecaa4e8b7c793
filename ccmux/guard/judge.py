"""From a tool call to the rules that it breaks."""

from ccmux.guard.case import Case
from ccmux.guard.checks import blocklist, databases, git, machine, readers, sweeps, writers
from ccmux.guard.policy import Policy
from ccmux.guard.rules import Finding
from ccmux.guard.shell import walker
from ccmux.guard.shell.syntax import TooComplex

SHELL_TOOLS = ("Bash", "Monitor")
_WRITING_TOOLS = {"Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}
_LEAVING_TOOLS = ("EnterWorktree", "ExitWorktree")
_MCP_WRITERS = ("__write_file", "__edit_file", "__move_file", "__create_directory")
# Where Grep and the file tools of MCP servers take their paths.
_PATH_KEYS = ("file_path", "path", "paths", "filePath", "file", "filename", "source", "destination")
_CHECKS = (machine.check, git.check, writers.check, readers.check, sweeps.check, databases.check, blocklist.check)


class Malformed(Exception):
    pass


class Verdict:
    """`action` is `deny`, `ask` or `pass`. The findings are those that led to it.

    `destroys`: if it runs, the call may delete, overwrite or discard files in the worktree.
    """

    def __init__(self, action: str, findings: list[Finding], destroys: bool = False) -> None:
        self.action = action
        self.findings = findings
        self.destroys = destroys


def verdict(policy: Policy, tool: str, arguments: dict[str, object], cwd: str) -> Verdict:
    case = Case(policy.worktree, policy.home, policy)
    examine(case, tool, arguments, cwd, policy.variables)
    for action in ("deny", "ask"):
        if found := [finding for finding in case.findings.values() if policy.action(finding.rule) == action]:
            return Verdict(action, found, case.destroys)
    return Verdict("pass", [], case.destroys)


def examine(case: Case, tool: str, arguments: dict[str, object], cwd: str, variables: dict[str, str]) -> None:
    try:
        if tool == "Monitor" and arguments.get("command") is None and arguments.get("ws"):
            return
        if tool in SHELL_TOOLS:
            _examine_line(case, _text(arguments, "command"), cwd, variables)
        elif tool in _WRITING_TOOLS:
            case.write(_file(case, _text(arguments, _WRITING_TOOLS[tool])), cwd)
        elif tool in _LEAVING_TOOLS or (tool in ("Agent", "Task") and arguments.get("isolation") == "worktree"):
            case.report("leave-worktree", tool if tool in _LEAVING_TOOLS else f"{tool} with isolation: worktree")
        else:
            writes = tool.startswith("mcp__") and tool.endswith(_MCP_WRITERS)
            for path in _paths_of(tool, arguments):
                (case.write if writes else case.read)(_file(case, path), cwd)
    except TooComplex as fault:
        case.report("too-complex", str(fault))


def _examine_line(case: Case, line: str, cwd: str, variables: dict[str, str]) -> None:
    walk = walker.walk(line, cwd, variables)
    case.commands = walk.commands
    for fault in walk.faults:
        case.report("too-complex" if isinstance(fault, TooComplex) else "unparseable", str(fault))
    for command in walk.commands:
        for check in _CHECKS:
            check(command, case)


def _paths_of(tool: str, arguments: dict[str, object]) -> list[str]:
    if tool == "Read":
        return [_text(arguments, "file_path")]
    if tool == "Glob" or (tool == "Grep" and arguments.get("output_mode") in ("count", "files_with_matches")):
        return []
    given = [arguments.get(key) for key in (*_PATH_KEYS, *(["glob"] if tool == "Grep" else []))]
    paths = [path for value in given for path in (value if isinstance(value, list) else [value])]
    if str(url := arguments.get("url")).startswith("file://"):
        paths.append(str(url).removeprefix("file://"))
    return [path for path in paths if isinstance(path, str) and not path.startswith("!")]


def _text(arguments: dict[str, object], key: str) -> str:
    value = arguments.get(key)
    if not isinstance(value, str) or (not value and key != "command"):
        raise Malformed(f"it has no {key}")
    return value.encode(errors="replace").decode()  # no path can hold a lone surrogate


def _file(case: Case, path: str) -> str:
    if "\0" in path:
        raise Malformed("its path holds a NUL character")
    return case.home + path[1:] if path.startswith("~/") else path
