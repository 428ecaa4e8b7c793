"""From a tool call to the rules that it breaks."""

from ccmux.guard.case import Case
from ccmux.guard.checks import blocklist, boundary, databases, git, machine, overwrites, readers, services, settings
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
_CHECKS = (machine, git, boundary, overwrites, readers, settings, databases, blocklist, services)
_OTHER_SHELLS = ("powershell", "pwsh", "cmd")
_MCP_SHELLS = ("bash", "shell", "terminal", "command", "process", "exec")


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
            case.write(path := _file(case, _text(arguments, _WRITING_TOOLS[tool])), cwd)
            if tool == "Write":
                overwrites.check_write(path, arguments.get("content"), cwd, case)
        elif tool.rpartition("__")[2].lower() in _OTHER_SHELLS or "powershell" in tool.lower():
            case.report("unknown-shell", str(arguments.get("command", tool)))
        elif tool in _LEAVING_TOOLS or (tool in ("Agent", "Task") and arguments.get("isolation") == "worktree"):
            case.report("leave-worktree", tool if tool in _LEAVING_TOOLS else f"{tool} with isolation: worktree")
        else:
            _examine_other(case, tool, arguments, cwd, variables)
    except TooComplex as fault:
        case.report("too-complex", str(fault))


def _examine_other(case: Case, tool: str, arguments: dict[str, object], cwd: str, variables: dict[str, str]) -> None:
    is_mcp = tool.startswith("mcp__")
    for path in (_file(case, path) for path in _paths_of(tool, arguments)):
        if is_mcp and tool.endswith(_MCP_WRITERS):
            case.write(path, cwd)
            if tool.endswith("__write_file"):
                overwrites.check_write(path, arguments.get("content"), cwd, case)
        elif not (tool == "Grep" and settings.is_grepped(arguments, case.secret_at(path, cwd), case)):
            case.read(path, cwd)
    if is_mcp:
        services.check_tool(tool, arguments, case)
        is_shell = any(word in _MCP_SHELLS for word in services.words_of(tool.rpartition("__")[2]))
        key = "command" if is_shell else "cli_command"
        if isinstance(arguments.get(key), str):
            _examine_line(case, _text(arguments, key), cwd, variables)
            if fault := case.findings.pop("unparseable", None):  # nothing says that its shell is bash
                case.report("unknown-shell", fault.words)


def _examine_line(case: Case, line: str, cwd: str, variables: dict[str, str]) -> None:
    walk = walker.walk(
        line, cwd, variables, lambda command: readers.gives_secret(command, case) or blocklist.fetches_a_secret(command)
    )
    case.commands = walk.commands
    for fault in walk.faults:
        case.report("too-complex" if isinstance(fault, TooComplex) else "unparseable", str(fault))
    for command in walk.commands:
        for module in _CHECKS:
            module.check(command, case)
        case.judged.append(command)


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
