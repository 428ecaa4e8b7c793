"""A dry run of a command line: every program that it might start, with its arguments, folder and input.

Every branch is taken. Where branches leave the shell in different states, what follows is walked in each of them.
"""

from ccmux.guard.shell import builtins, outputs, parser, syntax, wrappers
from ccmux.guard.shell.builtins import EXPORTED, TRAPS
from ccmux.guard.shell.command import CWD, Command
from ccmux.guard.shell.expansion import Expander, Scope
from ccmux.guard.shell.syntax import Node, Redirect, TooComplex, Unparseable, Word
from ccmux.guard.shell.values import DOWNLOAD, PROCESSES, SECRET, UNKNOWN

TYPE_CHECKING = False  # importing `typing` takes longer than judging a call
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_STEPS = 20_000
MAX_VARIABLES = 500
MAX_DEPTH = 100  # of commands in commands, through functions, wrappers and `eval` too
_MAX_PREMISES = 8
_MAX_STATES = 16  # more are merged into one, in which whatever differs is unknown

_DECLARERS = frozenset(("export", "local", "declare", "typeset", "readonly"))


def walk(
    line: str, cwd: str, variables: dict[str, str], gives_secret: "Callable[[Command], bool]" = lambda _: False
) -> "Walker":
    """`gives_secret` is asked of each command whose output a substitution takes, and of a bare `< file`."""
    scope: Scope = {name: (value,) for name, value in variables.items()}
    scope |= {CWD: (cwd,), "PWD": (cwd,), "PPID": (f"{PROCESSES}claude",), EXPORTED: (*variables, CWD, "PWD", EXPORTED)}
    walker = Walker(gives_secret)
    try:
        walker.in_subshell(walker.parsed(line), scope, None)
    except TooComplex as fault:
        walker.faults.append(fault)
    except RecursionError:
        walker.faults.append(TooComplex("nested too deep"))
    return walker


class Walker(Expander):
    def __init__(self, gives_secret: "Callable[[Command], bool]") -> None:
        super().__init__()
        self._gives_secret = gives_secret
        self.commands: list[Command] = []
        self.faults: list[Exception] = []  # why some commands could not be seen
        self._functions: dict[str, Node] = {}
        self._aliases: dict[str, str] = {}
        self._calling: list[str] = []
        self._pipes: dict[str, str] = {}  # what each process substitution holds
        self._printed: list[str] = []
        self._premises: list[tuple[Command, bool]] = []
        self._taker = self._place = self._source = ""
        self._steps = self._depth = 0

    def parsed(self, line: str) -> Node:
        self.spend(min(len(line), parser.MAX_LENGTH))
        try:
            return parser.parse(line)
        except Unparseable as fault:
            self.faults.append(fault)
            return syntax.Sequence([])

    def in_subshell(self, node: Node, scope: Scope, stdin: str | None) -> None:
        scope = scope | {TRAPS: ()} if scope.get(TRAPS) else scope
        for end in self._run(node, scope, stdin):
            for trap in end.get(TRAPS, ()):
                self._run(self.parsed(trap), end, None)

    def substitute(self, part: syntax.Substitution, scope: Scope) -> str:
        body = self.parsed(part.body) if isinstance(part.body, str) else part.body
        printed = self._captured(body, scope, UNKNOWN if part.sign == ">" else None)
        if part.sign == "$":
            return printed.rstrip("\n")
        path = f"/dev/fd/{len(self._pipes) + 63}" + DOWNLOAD * (printed == DOWNLOAD)
        self._pipes[path] = printed
        return path

    def _captured(self, node: Node, scope: Scope, stdin: str | None) -> str:
        outer, self._printed = self._printed, []
        self.in_subshell(node, scope, stdin)
        printed, self._printed = self._printed, outer
        return "".join(printed)

    def _step(self) -> None:
        self._steps += 1
        self._depth += 1
        if self._steps > MAX_STEPS:
            raise TooComplex(f"it takes more than {MAX_STEPS:,} steps")
        if self._depth > MAX_DEPTH:
            raise TooComplex("nested too deep")

    def _run(self, node: Node, scope: Scope, stdin: str | None) -> list[Scope]:
        self._step()
        if len(scope) > MAX_VARIABLES:
            raise TooComplex(f"it sets more than {MAX_VARIABLES} variables")
        ends = [scope]
        if isinstance(node, syntax.Simple):
            ends = self._simple(node, scope, stdin)
        elif isinstance(node, syntax.Sequence):
            ends = self._sequence(node, scope, stdin)
        elif isinstance(node, syntax.Chain):
            ends = self._chain(node, scope, stdin)
        elif isinstance(node, syntax.Pipeline):
            self._pipeline(node, scope, stdin)
        elif isinstance(node, syntax.Subshell):
            self.in_subshell(node.body, scope, stdin)
        elif isinstance(node, syntax.Redirected):
            ends = self._run(node.body, scope, self._redirected([], node.redirects, scope, stdin).stdin)
        elif isinstance(node, syntax.Choice):
            ends = self._choice(node, scope, stdin)
        elif isinstance(node, syntax.For):
            for value in dict.fromkeys(self.fields(node.values, scope)):
                setting = {node.variable: (value,)} if syntax.is_name(node.variable) else {}
                ends = _merged([end | setting for end in ends])
                ends = self._run_in_each(node.body, ends, stdin) or ends
        elif isinstance(node, syntax.Test):
            words = [self.string(word, scope) for word in node.words]
            if {"-e", "-f", "-s"}.intersection(words):
                self.commands.append(self._command(["test", *["!"] * node.negated, *words], scope, None))
        elif isinstance(node, syntax.Function):
            self._functions[node.name] = node.body
        self._depth -= 1
        return ends

    def _run_in_each(self, node: Node, scopes: list[Scope], stdin: str | None) -> list[Scope]:
        return _merged([end for scope in scopes for end in self._run(node, scope, stdin)])

    def _pipeline(self, node: syntax.Pipeline, scope: Scope, stdin: str | None) -> None:
        feeders: list[Command] = []
        for stage in node.stages:
            start = len(self.commands)
            stdin = self._captured(stage, scope, stdin)
            source = stage.source if isinstance(stage, syntax.Simple) else None
            own = [command for command in self.commands[start:] if command.source == source]
            for feeder in feeders if own else ():
                feeder.piped_to = own[0]
            feeders = own
        self._printed.append(stdin or "")

    def _sequence(self, node: syntax.Sequence, scope: Scope, stdin: str | None) -> list[Scope]:
        scopes, exited = [scope], False
        for item in node.items:
            ends = self._run_in_each(item, scopes, stdin)
            scopes, exited = ends or scopes, exited or not ends  # what follows an `exit` is judged all the same
        return [] if exited and not scopes[0].get(TRAPS) else scopes

    def _chain(self, node: syntax.Chain, scope: Scope, stdin: str | None) -> list[Scope]:
        start, premises = len(self.commands), self._premises
        before, ends = [scope], self._run(node.first, scope, stdin)
        for operator, item in node.rest:
            self._premises = premises + self._outcomes(start, operator == "&&")
            if operator == "&&":
                before = ends or before
                ends = self._run_in_each(item, before, stdin) or before
            else:  # what failed may have set variables, but it has not changed the folder
                failed = [end | {CWD: before[0][CWD], "PWD": before[0][CWD]} for end in ends] or before
                ends = _merged(ends + self._run_in_each(item, failed, stdin))
        self._premises = premises
        return ends

    def _choice(self, node: syntax.Choice, scope: Scope, stdin: str | None) -> list[Scope]:
        ends: list[Scope] = []
        premises = self._premises
        for condition, body in node.arms:
            start = len(self.commands)
            states = self._run(condition, scope, stdin) or [scope]
            failed = self._premises[-_MAX_PREMISES:] + self._outcomes(start, False)
            self._premises = self._premises + self._outcomes(start, True)
            ends = _merged(ends + self._run_in_each(body, states, stdin))
            self._premises = failed
        ends = _merged(ends + self._run(node.otherwise, scope, stdin))
        self._premises = premises
        return ends

    def _outcomes(self, start: int, succeeded: bool) -> list[tuple[Command, bool]]:
        """What is known in a branch that is taken if the commands from `start` on end this way."""
        latest = self.commands[max(start, len(self.commands) - _MAX_PREMISES) :]
        return [(command, succeeded != command.negated) for command in latest]

    def _simple(self, node: syntax.Simple, scope: Scope, stdin: str | None) -> list[Scope]:
        name = syntax.literal(node.words[0]) if node.words else "="
        declared = [word for word in node.words if name in _DECLARERS and syntax.assigned_name(word)]
        outer, self._taker = self._taker, name
        words = self.fields([word for word in node.words if not (declared and syntax.assigned_name(word))], scope)
        self._taker = "="
        settings: Scope = {}
        for word in node.assignments + declared:
            settings[syntax.assigned_name(word)] = self._assigned(word, scope | settings)
            if len(settings) > MAX_VARIABLES:
                raise TooComplex(f"it sets more than {MAX_VARIABLES} variables")
        self._taker, self._source = outer, node.source
        if not words or name in _DECLARERS:
            command = self._redirected(words, node.redirects, scope, stdin)
            if not words and command.reads:  # `$(<file)`
                self._printed.append(SECRET if command.stdin == SECRET else UNKNOWN)
            if name == "export":
                return [builtins.exporting(scope, {word: scope[word] for word in words if word in scope} | settings)]
            return [scope | settings]
        command = self._redirected(words, node.redirects, builtins.exporting(scope, settings), stdin)
        command.negated = node.negated
        return self._start(command, scope)

    def _assigned(self, word: Word, scope: Scope) -> tuple[str, ...]:
        array = next((part for part in word if isinstance(part, syntax.Array)), None)
        target, _, value = self.string([part for part in word if part is not array], scope).partition("=")
        old = scope.get(syntax.assigned_name(word), ())
        self.spend(len(old) + len("".join(old[:1])) // 8)
        if array:
            return (*(old if target.endswith("+") else ()), *self.fields(array.items, scope))
        if "[" in target:
            return (*old, value)
        return ("".join(old[:1]) + value if target.endswith("+") else value,)

    def _redirected(self, words: list[str], redirects: list[Redirect], scope: Scope, stdin: str | None) -> Command:
        command = self._command(words, scope, stdin)
        for redirect in redirects:
            operator = redirect.operator
            if operator in ("<<", "<<-"):
                command.stdin = self._heredoc(redirect, scope)
            elif operator == "<<<":
                command.stdin = self.string(redirect.target, scope) + "\n"
            elif operator == "<":
                command.reads.append(path := self.string(redirect.target, scope))
                is_secret = words[:1] in ([], ["read"]) and self._gives_secret(command)
                command.stdin = self._pipes.get(path, SECRET if is_secret else UNKNOWN)
            elif operator != "<&":
                command.prints &= redirect.descriptor not in ("", "1")
                targets = self.fields([redirect.target], scope)
                command.writes += [path for path in targets if operator != ">&" or path.strip("0123456789-")]
                command.appends += targets if operator.endswith(">>") else []
        self.commands.append(command)
        return command

    def _heredoc(self, redirect: Redirect, scope: Scope) -> str:
        self.spend(len(redirect.body) // 8)
        if any(part.quoted for part in redirect.target):
            return redirect.body
        try:
            return self.string(parser.parse_heredoc(redirect.body), scope)
        except Unparseable as fault:
            self.faults.append(Unparseable(f"in a heredoc whose delimiter is not quoted, {fault}"))
            return UNKNOWN

    def _command(self, words: list[str], scope: Scope, stdin: str | None) -> Command:
        command = Command(words, scope, stdin)
        command.place, command.taker, command.source = self._place, self._taker, self._source
        command.premises = self._premises
        return command

    def _start(self, command: Command, scope: Scope) -> list[Scope]:
        """`scope` is the shell's own, without the variables that are set for this command alone."""
        program, args = command.program, command.args
        self.spend(len(command.stdin or "") // 8)
        if command.words[0] in self._functions:
            return self._call(command, scope)
        if alias := self._aliases.pop(command.words[0], ""):  # it is not expanded inside itself
            line = alias + ' "$@"' * bool(args)
            ends = self._run(self.parsed(line), scope | {"@": tuple(args)}, command.stdin)
            self._aliases[command.words[0]] = alias
            return [end | {"@": scope.get("@", (UNKNOWN,))} for end in ends]
        if program == "eval":
            return self._run(self.parsed(" ".join(args)), scope, command.stdin)
        if program in ("source", ".") or program in wrappers.SHELLS:
            piped = [self._pipes[arg] for arg in args[:2] if arg in self._pipes]
            if program not in wrappers.SHELLS and args[:1] == ["/dev/stdin"]:
                piped.append(command.stdin or "")
            for script in piped:
                self.in_subshell(self.parsed(script), scope, None)
        if program in ("builtin", "command") and args[:1] in (["cd"], ["pushd"], ["popd"]):
            return builtins.after(Command(args, scope), scope)
        if program == "alias":
            self._aliases |= {name: value for name, _, value in (arg.partition("=") for arg in args) if value}
        inners = wrappers.unwrap(command)
        command.wraps = bool(inners)
        for inner in inners:
            self._inner(inner, command.scope)
        if command.prints and not inners:
            printed = outputs.output_of(command)
            is_secret = printed == UNKNOWN and self._taker and self._gives_secret(command)
            self._printed.append(SECRET if is_secret else printed)
            self.spend(len(printed))
        elif command.prints and program in ("find", "fd"):
            self._printed.append(UNKNOWN)
        if program == "read":
            self.spend(len(scope) * (command.stdin or "").count("\n"))
        elif program in ("shift", "pushd", "popd", "trap"):  # each copies a list
            self.spend(sum(map(len, scope.values())))
        return builtins.after(command, scope)

    def _call(self, command: Command, scope: Scope) -> list[Scope]:
        name = command.words[0]
        if name in self._calling:
            command.calls_itself = True
            return [scope]
        self._calling.append(name)
        ends = self._run(self._functions[name], command.scope | {"@": tuple(command.args)}, command.stdin)
        self._calling.pop()
        return [end | {"@": scope.get("@", (UNKNOWN,))} for end in ends]

    def _inner(self, inner: wrappers.Inner, scope: Scope) -> None:
        self._step()
        self.spend(sum(map(len, inner.words)) + len(inner.words))
        scope = builtins.exporting(builtins.moved(scope, inner.folder) if inner.folder else scope, inner.variables)
        outer, self._place = self._place, inner.place or self._place
        if inner.script is not None:
            inherited = {name: scope[name] for name in scope[EXPORTED] if name in scope}
            arguments = {"0": tuple(inner.words[:1]), "@": tuple(inner.words[1:])} if inner.words else {}
            self.in_subshell(self.parsed(inner.script), inherited | arguments, inner.stdin)
        elif inner.words:
            self.commands.append(command := self._command(inner.words, scope, inner.stdin))
            self._start(command, scope)
        self._place = outer
        self._depth -= 1


def _merged(scopes: list[Scope]) -> list[Scope]:
    distinct: list[Scope] = []
    for scope in scopes:
        if scope not in distinct:
            distinct.append(scope)
        if len(distinct) > _MAX_STATES:
            differing = {name for other in distinct for name in other if other.get(name) != distinct[0].get(name)}
            unknown = dict.fromkeys((*(differing & {CWD}), *filter(syntax.is_name, differing)), (UNKNOWN,))
            distinct = [distinct[0] | unknown]
    return distinct
