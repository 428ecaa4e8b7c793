"""The tree that the parser builds. Plain classes, because `dataclasses` takes longer to import than a hook may run."""


class Unparseable(Exception):
    """bash would refuse it too."""


class TooComplex(Exception):
    """Past one of the stated limits."""


class Part:
    """A piece of a word."""

    quoted = False


Word = list[Part]


class Node:
    """A command."""

    negated = False  # by a `!` before it


class Text(Part):
    def __init__(self, text: str, quoted: bool) -> None:
        self.text = text
        self.quoted = quoted


class Parameter(Part):
    """`$name`, or `${name[index]operator argument}`."""

    def __init__(self, name: str, quoted: bool, index: str = "", operator: str = "", argument: Word | None = None):
        self.name = name
        self.quoted = quoted
        self.index = index
        self.operator = operator
        self.argument = argument or []


class Substitution(Part):
    """`$(...)`, `<(...)` or `>(...)`. The body of backticks stays text, since bash parses it only when it runs."""

    def __init__(self, sign: str, body: Node | str, quoted: bool) -> None:
        self.sign = sign
        self.body = body
        self.quoted = quoted


class Arithmetic(Part):
    def __init__(self, inner: Word) -> None:
        self.inner = inner


class Pattern(Part):
    """An extended glob, such as `!(a|b)`."""

    def __init__(self, inner: Word) -> None:
        self.inner = inner


class Array(Part):
    def __init__(self, items: list[Word]) -> None:
        self.items = items


class Redirect:
    """For a heredoc, the target is the delimiter."""

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target
        self.body = ""


class Simple(Node):
    def __init__(self, assignments: list[Word], words: list[Word], redirects: list[Redirect]) -> None:
        self.assignments = assignments
        self.words = words
        self.redirects = redirects
        self.source = ""


class Sequence(Node):
    def __init__(self, items: list[Node]) -> None:
        self.items = items


class Pipeline(Node):
    def __init__(self, stages: list[Node]) -> None:
        self.stages = stages


class Chain(Node):
    """Commands joined by `&&` and `||`."""

    def __init__(self, first: Node, rest: list[tuple[str, Node]]) -> None:
        self.first = first
        self.rest = rest


class Subshell(Node):
    """Also a command that is sent to the background."""

    def __init__(self, body: Node) -> None:
        self.body = body


class Redirected(Node):
    def __init__(self, body: Node, redirects: list[Redirect]) -> None:
        self.body = body
        self.redirects = redirects


class Test(Node):
    """Words that are expanded but not run: `[[ ]]`, `(( ))`, and the subject and patterns of `case`."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words


class Choice(Node):
    """`if` and `case`: each arm is a condition and a body."""

    def __init__(self, arms: list[tuple[Node, Node]], otherwise: Node) -> None:
        self.arms = arms
        self.otherwise = otherwise


class For(Node):
    def __init__(self, variable: str, values: list[Word], body: Node) -> None:
        self.variable = variable
        self.values = values
        self.body = body


class Function(Node):
    def __init__(self, name: str, body: Node) -> None:
        self.name = name
        self.body = body


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def literal(word: Word) -> str:
    """The word without its quotes and expansions."""
    return "".join(part.text for part in word if isinstance(part, Text))


def assigned_name(word: Word) -> str:
    """The variable that `name=...`, `name+=...` or `name[i]=...` sets. Empty for any other word."""
    first = word[0]
    if not isinstance(first, Text) or first.quoted:
        return ""
    name, equals, _ = first.text.partition("=")
    if "[" in name:
        name, text = name.partition("[")[0], literal(word)
        return name if is_name(name) and ("]=" in text or "]+=" in text) else ""
    name = name.removesuffix("+")
    return name if equals and is_name(name) else ""
