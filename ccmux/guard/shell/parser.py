"""The grammar of bash, by recursive descent."""

from ccmux.guard.shell import syntax
from ccmux.guard.shell.scanner import BREAKS, Scanner
from ccmux.guard.shell.syntax import Node, Redirect, Sequence, Text, Word

MAX_LENGTH = 256_000

_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
_OPENERS = frozenset(("{", "[[", "if", "while", "until", "for", "select", "case"))
_KEYWORDS = _CLOSERS | _OPENERS | {"!", "]]", "in", "function", "coproc", "time"}
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", "<>", "<&", ">>", ">&", ">|", "&>", "<", ">")
_TAKE_ARRAYS = frozenset(("alias", "declare", "eval", "export", "let", "local", "readonly", "typeset"))
_ALL_ARGUMENTS: list[Word] = [[syntax.Parameter("@", quoted=True)]]


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise syntax.TooComplex(f"longer than {MAX_LENGTH:,} characters")
    if "\0" in text:
        raise syntax.Unparseable("it holds a NUL character")
    parser = _Parser(text)
    tree = parser.sequence()
    if parser.peek():
        raise parser.unexpected()
    return tree


def parse_heredoc(body: str) -> Word:
    return _Parser(body).interpolated("")


class _Parser(Scanner):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._heredocs: list[Redirect] = []  # their bodies start after the next newline
        self._substitutions = 0

    def sequence(self) -> Sequence:
        self.descend()
        items: list[Node] = []
        while True:
            self._skip_lines()
            if self.peek() in ("", ")") or self._at_end_of_arm() or self._keyword() in _CLOSERS:
                break
            item = self._chain()
            in_background = self.take("&")
            items.append(syntax.Subshell(item) if in_background else item)
            if not in_background and (self._at_end_of_arm() or not (self.take(";") or self.peek() == "\n")):
                break
        self.depth -= 1
        return Sequence(items)

    def substitution(self) -> Node:
        outer, self._heredocs = self._heredocs, []
        self._substitutions += 1
        body = self.sequence()
        self._expect(")")
        self._substitutions -= 1
        outer += self._heredocs
        self._heredocs = outer
        return body

    def _skip_blanks(self) -> None:
        while self.take(" ") or self.take("\t") or self.take("\\\n"):
            pass
        if self.peek() == "#":
            self.at = self._end_of_line()

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self.take("\n"):
            waiting, self._heredocs = self._heredocs, []
            for heredoc in waiting:
                self._read_body(heredoc)
            self._skip_blanks()

    def _end_of_line(self) -> int:
        end = self.text.find("\n", self.at)
        return len(self.text) if end < 0 else end

    def _read_body(self, heredoc: Redirect) -> None:
        delimiter, lines = syntax.literal(heredoc.target), []
        while self.peek():
            end = self._end_of_line()
            line = self.text[self.at : end]
            line = line.lstrip("\t") if heredoc.operator == "<<-" else line
            if self._substitutions and line.startswith(delimiter + ")"):
                self.at = end - len(line) + len(delimiter)
                break
            self.at = min(end + 1, len(self.text))
            if line == delimiter:
                break
            lines.append(line + "\n")
        heredoc.body = "".join(lines)

    def _keyword(self) -> str:
        ahead = self.text[self.at : self.at + 10].partition("\\\n")
        for length, char in enumerate(ahead[0]):
            if char in BREAKS:
                return ahead[0][:length] if ahead[0][:length] in _KEYWORDS else ""
        ends = not ahead[1] or self.peek(len(ahead[0]) + 2) in BREAKS
        return ahead[0] if ends and ahead[0] in _KEYWORDS else ""

    def _take_keyword(self, keyword: str) -> bool:
        self._skip_blanks()
        return self._keyword() == keyword and self.take(keyword)

    def _expect(self, token: str) -> None:
        self._skip_blanks()
        if not (self._take_keyword(token) if token in _KEYWORDS else self.take(token)):
            raise self.unexpected(f"`{token}`")

    def _required_word(self) -> Word:
        self._skip_blanks()
        if word := self.word():
            return word
        raise self.unexpected("a word")

    def _at_end_of_arm(self) -> bool:
        return self.text.startswith((";;", ";&"), self.at)

    def _body(self, closer: str = "") -> Sequence:
        body = self.sequence()
        if not body.items:
            raise self.unexpected("a command")
        if closer:
            self._expect(closer)
        return body

    def _chain(self) -> Node:
        first, rest = self._pipeline(), []
        while (operator := self.text[self.at : self.at + 2]) in ("&&", "||"):
            self.at += 2
            self._skip_lines()
            rest.append((operator, self._pipeline()))
        return syntax.Chain(first, rest) if rest else first

    def _pipeline(self) -> Node:
        start = self.at
        while self._take_keyword("!") or self._take_keyword("time"):
            self._skip_blanks()
            self.take("-p ")
        if self.at > start and self.peek() in ("", "\n", ";"):
            return Sequence([])
        is_negated = "!" in self.text[start : self.at]
        stages = [self._command()]
        stages[0].negated = is_negated
        while self.peek() == "|" and self.peek(1) != "|":
            self.at += 2 if self.peek(1) == "&" else 1
            self._skip_lines()
            stages.append(self._command())
        return syntax.Pipeline(stages) if len(stages) > 1 else stages[0]

    def _command(self) -> Node:
        keyword = self._keyword()
        if keyword in _OPENERS or self.peek() == "(":
            return self._compound()
        if keyword == "function":
            self.take(keyword)
            return self._function(self._required_word())
        if keyword == "coproc":
            self.take(keyword)
            return self._coprocess()
        if keyword not in ("", "time"):
            raise self.unexpected()
        return self._simple()

    def _coprocess(self) -> Node:
        self._skip_blanks()
        start = self.at
        if not self._keyword():
            while self.peek().isalnum() or self.peek() == "_":  # its name, if a compound command follows
                self.at += 1
            self._skip_blanks()
        if self._keyword() in _OPENERS or self.peek() == "(":
            return syntax.Subshell(self._compound())
        self.at = start
        return syntax.Subshell(self._simple())

    def _function(self, name: Word) -> Node:
        self._skip_blanks()
        start = self.at
        if self.take("("):
            self._skip_blanks()
            if not self.take(")"):
                self.at = start
        self._skip_lines()
        return syntax.Function(syntax.literal(name), self._compound())

    def _simple(self) -> Node:
        node = syntax.Simple([], [], [])
        start, takes_arrays = self.at, True
        while True:
            self._skip_blanks()
            if redirect := self._redirect():
                node.redirects.append(redirect)
                continue
            if not (word := self.word()):
                break
            assigns = takes_arrays and syntax.assigned_name(word)
            if assigns and self.text[self.at - 1] == "=" and self.take("("):
                word += [self._array(), *self.word()]
            if assigns and not node.words:
                node.assignments.append(word)
            else:
                takes_arrays = takes_arrays if node.words else syntax.literal(word) in _TAKE_ARRAYS
                node.words.append(word)
        if len(node.words) == 1 and not (node.assignments or node.redirects) and self.take("("):
            self._expect(")")
            self._skip_lines()
            return syntax.Function(syntax.literal(node.words[0]), self._compound())
        if not (node.words or node.assignments or node.redirects):
            raise self.unexpected("a command")
        node.source = self.text[start : self.at].strip()
        return node

    def _array(self) -> syntax.Array:
        items = []
        self._skip_lines()
        while not self.take(")"):
            items.append(self._required_word())
            self._skip_lines()
        return syntax.Array(items)

    def _descriptor(self) -> str:
        """The `2` of `2>`, or the `{name}` of `{name}>`."""
        ahead = self.text[self.at : self.at + 32].replace("<", ">")
        before, arrow, after = ahead.partition(">")
        named = before.startswith("{") and before.endswith("}") and syntax.is_name(before[1:-1])
        return before if arrow and (named or (before.isascii() and before.isdigit())) and after[:1] != "(" else ""

    def _redirect(self) -> Redirect | None:
        descriptor = self._descriptor()
        at = self.at + len(descriptor)
        if not self.text.startswith(_REDIRECTIONS, at) or self.text.startswith(("<(", ">("), at):
            return None
        self.at = at
        operator = next(operator for operator in _REDIRECTIONS if self.take(operator))
        if operator in (">", ">>", "&>", "&>>") and not self.take("!") and operator != ">":
            self.take("|")  # zsh's ways to write in spite of `noclobber`
        self._skip_blanks()
        if self._descriptor() and not operator.endswith("&"):
            raise self.unexpected("a file")
        start = self.at
        redirect = Redirect(descriptor, operator, self._required_word())
        if operator in ("<<", "<<-"):
            if not all(isinstance(part, Text) for part in redirect.target):  # a delimiter is never expanded
                written = self.text[start : self.at]
                redirect.target = [Text(written.replace('"', ""), quoted='"' in written)]
            self._heredocs.append(redirect)
        return redirect

    def _compound(self) -> Node:
        keyword = self._keyword()
        body: Node
        if sum_ := self.arithmetic():
            body = syntax.Test([[sum_]])
        elif self.take("("):
            body = syntax.Subshell(self._body(")"))
        elif keyword in _OPENERS:
            self.take(keyword)
            body = self._after(keyword)
        else:
            raise self.unexpected("`{`")
        redirects = []
        self._skip_blanks()
        while redirect := self._redirect():
            redirects.append(redirect)
            self._skip_blanks()
        if redirects and self._keyword():
            raise self.unexpected()
        return syntax.Redirected(body, redirects) if redirects else body

    def _after(self, keyword: str) -> Node:
        if keyword == "{":
            return self._body("}")
        if keyword == "[[":
            return self._test()
        if keyword == "if":
            return self._if()
        if keyword == "case":
            return self._case()
        if keyword in ("while", "until"):
            return syntax.Choice([(self._body("do"), self._body("done"))], Sequence([]))
        return self._for()

    def _test(self) -> Node:
        words: list[Word] = []
        while True:
            if self.peek() in (" ", "\t", "\n"):  # elsewhere a `#` belongs to a regular expression
                self._skip_lines()
            if self._keyword() == "]]":
                self.take("]]")
                return syntax.Test(words)
            if word := self.word():
                words.append(word)
            elif not self.peek():
                raise self.unexpected("`]]`")
            else:
                self.at += 1

    def _if(self) -> Node:
        arms: list[tuple[Node, Node]] = [(self._body("then"), self._body())]
        while self._take_keyword("elif"):
            arms.append((self._body("then"), self._body()))
        otherwise = self._body() if self._take_keyword("else") else Sequence([])
        self._expect("fi")
        return syntax.Choice(arms, otherwise)

    def _case(self) -> Node:
        subject = syntax.Test([self._required_word()])
        self._skip_lines()
        self._expect("in")
        arms: list[tuple[Node, Node]] = []
        self._skip_lines()
        while not self._take_keyword("esac"):
            self.take("(")
            patterns = [self._required_word()]
            self._skip_blanks()
            while self.take("|"):
                patterns.append(self._required_word())
                self._skip_blanks()
            self._expect(")")
            arms.append((syntax.Test(patterns), self.sequence()))
            if not (self.take(";;&") or self.take(";;") or self.take(";&")):
                self._expect("esac")
                break
            self._skip_lines()
        return Sequence([subject, syntax.Choice(arms, Sequence([]))])

    def _for(self) -> Node:
        self._skip_blanks()
        variable, values = "", _ALL_ARGUMENTS
        if sum_ := self.arithmetic():
            variable, values = syntax.literal(sum_.inner).partition("=")[0].strip(), [[sum_]]
        else:
            variable = syntax.literal(self._required_word())
            self._skip_lines()
            if self._take_keyword("in"):
                values = []
                self._skip_blanks()
                while word := self.word():
                    values.append(word)
                    self._skip_blanks()
        self._skip_blanks()
        self.take(";")
        self._skip_lines()
        if self._take_keyword("{"):
            return syntax.For(variable, values, self._body("}"))
        self._expect("do")
        return syntax.For(variable, values, self._body("done"))
