"""The words of bash: quoting, and everything that starts with a dollar."""

from ccmux.guard.shell.syntax import (
    Arithmetic,
    Node,
    Parameter,
    Part,
    Pattern,
    Substitution,
    Text,
    TooComplex,
    Unparseable,
    Word,
)

MAX_DEPTH = 40

BREAKS = frozenset(" \t\n;&|()<>")
_ACTIVE = frozenset("\\'\"$`")
_NOT_PLAIN = BREAKS | _ACTIVE
_NAME = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")
_QUALIFIERS = _NAME - {"e"} | frozenset("./@=*%^-+,[]:#")  # `e` runs code
_SPECIAL_PARAMETERS = frozenset("@*#?-$!0123456789")
_OPERATORS = (":-", ":=", ":?", ":+", "##", "%%", "//", "-", "=", "?", "+", "#", "%", "/", ":", "^", ",", "@")
_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.depth = 0
        self._not_arithmetic: set[int] = set()

    def substitution(self) -> Node:
        """The commands up to and including a closing parenthesis."""
        raise NotImplementedError

    def peek(self, ahead: int = 0) -> str:
        return self.text[self.at + ahead : self.at + ahead + 1]

    def take(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        self.at += len(token) * found
        return found

    def unexpected(self, wanted: str = "") -> Unparseable:
        rest = self.text[self.at : self.at + 20].partition("\n")[0]
        found = f"`{rest}`" if rest else "the end of the line" if self.peek() else "the end"
        return Unparseable(f"expected {wanted}, found {found}" if wanted else f"did not expect {found}")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex(f"nested more than {MAX_DEPTH} deep")

    def word(self) -> Word:
        """Empty if no word starts here."""
        parts: Word = []
        while char := self.peek():
            if char in _ACTIVE:
                self._active(parts, quoted=False)
            elif char in "<>" and self.peek(1) == "(":
                self.at += 2
                parts.append(Substitution(char, self.substitution(), quoted=True))
            elif char == "(" and (length := self._glob_qualifier(parts)):
                self.at += length
            elif char in BREAKS:
                break
            else:
                plain = self._until(_NOT_PLAIN)
                if plain[-1] in "?*+@!" and self.take("("):
                    parts += [Text(plain[:-1], False), Pattern(self.balanced("(", ")"))]
                else:
                    parts.append(Text(plain, False))
        return _joined(parts)

    def _glob_qualifier(self, parts: Word) -> int:
        """The length of zsh's `(N)` in `*.log(N)`, if one starts here. It only narrows the glob."""
        inside, closed, after = self.text[self.at + 1 : self.at + 32].partition(")")
        is_glob = any(isinstance(part, Text) and not part.quoted and "*" in part.text for part in parts)
        ends = closed and (not after or after[0] in BREAKS)
        return len(inside) + 2 if is_glob and ends and inside and _QUALIFIERS.issuperset(inside) else 0

    def interpolated(self, closer: str) -> Word:
        """The inside of double quotes or, with no closer, the body of a heredoc."""
        parts: Word = [Text("", True)]
        stops = frozenset("\\$`" + closer)
        while True:
            parts.append(Text(self._until(stops), True))
            char = self.peek()
            if char == closer:
                self.at += len(closer)
                return _joined(parts)
            if not char:
                raise self.unexpected("a closing double quote")
            if char == "\\" and self.peek(1) not in stops and self.peek(1) != "\n":
                parts.append(Text(char, True))
                self.at += 1
            else:
                self._active(parts, quoted=True)

    def balanced(self, opener: str, closer: str) -> Word:
        """Up to and including the closer that matches an opener already taken."""
        self.descend()
        parts: Word = []
        stops, level = _ACTIVE | {opener, closer}, 1
        while True:
            parts.append(Text(self._until(stops), False))
            char = self.peek()
            if not char:
                raise self.unexpected(f"`{closer}`")
            if char in _ACTIVE:
                self._active(parts, quoted=False)
                continue
            self.at += 1
            level += 1 if char == opener else -1
            if not level:
                self.depth -= 1
                return _joined(parts)
            parts.append(Text(char, False))

    def arithmetic(self) -> Arithmetic | None:
        """`((...))`. It may turn out to be two subshells; remembering that keeps nested tries from multiplying."""
        start = self.at
        if start in self._not_arithmetic or not self.take("(("):
            return None
        inner = self.balanced("(", ")")
        if self.take(")"):
            return Arithmetic(inner)
        self._not_arithmetic.add(start)
        self.at = start
        return None

    def _until(self, stops: frozenset[str]) -> str:
        text, start, end = self.text, self.at, len(self.text)
        at = start
        while at < end and text[at] not in stops:
            at += 1
        self.at = at
        return text[start:at]

    def _name(self) -> str:
        start = self.at
        while self.peek() in _NAME:
            self.at += 1
        return self.text[start : self.at]

    def _active(self, parts: Word, quoted: bool) -> None:
        char = self.peek()
        self.at += 1
        if char == "\\":
            escaped = self.peek()
            self.at += len(escaped)
            if escaped != "\n":
                parts.append(Text(escaped or char, True))
        elif char == "'":
            end = self.text.find("'", self.at)
            if end < 0:
                raise Unparseable("a single quote is never closed")
            parts.append(Text(self.text[self.at : end], True))
            self.at = end + 1
        elif char == '"':
            parts += self.interpolated('"')
        elif char == "`":
            parts.append(Substitution("$", self._escaped_until("`", '$`\\"' if quoted else "$`\\"), quoted))
        elif not quoted and self.take('"'):
            parts += self.interpolated('"')
        else:
            parts.append(self._dollar(quoted))

    def _escaped_until(self, closer: str, unescaped: str) -> str:
        pieces, stops = [], frozenset(("\\", closer))
        while True:
            pieces.append(self._until(stops))
            if self.take(closer):
                return "".join(pieces)
            if not (escaped := self.peek(1)):
                raise Unparseable(f"a {closer} is never closed")
            pieces.append(escaped if escaped in unescaped else "\\" + escaped)
            self.at += 2

    def _dollar(self, quoted: bool) -> Part:
        char = self.peek()
        if char == "(":
            if sum_ := self.arithmetic():
                return sum_
            self.at = start = self.at + 1
            if self.peek() != "(":
                return Substitution("$", self.substitution(), quoted)
            self.balanced("(", ")")  # bash too only counts the parentheses of `$((a) | b)`, until it runs
            return Substitution("$", self.text[start : self.at - 1], quoted)
        if self.take("{"):
            return self._braced(quoted)
        if self.take("["):
            return Arithmetic(self.balanced("[", "]"))
        if not quoted and self.take("'"):
            return Text(unescape(self._escaped_until("'", "")), True)
        if char in _SPECIAL_PARAMETERS:
            self.at += 1
            return Parameter(char, quoted)
        name = self._name()
        return Parameter(name, quoted) if name else Text("$", quoted)

    def _braced(self, quoted: bool) -> Parameter:
        name = self._name()
        if not name and self.peek() in _SPECIAL_PARAMETERS and self.peek() != "$":
            name = self.peek()
            self.at += 1
        index = next((index for index in ("[@]", "[*]", "[0]") if self.take(index)), "")
        operator = next((operator for operator in _OPERATORS if self.take(operator)), "")
        return Parameter(name, quoted, index, operator, self.balanced("", "}"))


def unescape(text: str) -> str:
    """The backslash escapes of `$'...'`, `printf` and `echo -e`."""
    pieces, at = [], 0
    while (slash := text.find("\\", at)) >= 0:
        pieces.append(text[at:slash])
        code = text[slash + 1 : slash + 2]
        start, width, base = (slash + 2, _HEX_DIGITS[code], 16) if code in _HEX_DIGITS else (slash + 1, 3, 8)
        window = text[start : start + width]
        digits = window[: len(window) - len(window.lstrip("0123456789abcdefABCDEF" if base == 16 else "01234567"))]
        if digits:
            pieces.append(chr(min(int(digits, base), 0x10FFFF)).replace("\0", "\n"))
            at = start + len(digits)
        else:
            pieces.append(_ESCAPES.get(code, "\\" + code))
            at = slash + 2
    return "".join(pieces) + text[at:]


def _joined(parts: Word) -> Word:
    """Neighbouring texts of one kind become one, so that a line continuation can't hide a name or a keyword."""
    joined: Word = []
    run: list[str] = []
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if not isinstance(part, Text):
            joined.append(part)
            continue
        run.append(part.text)
        if not (isinstance(following, Text) and following.quoted == part.quoted):
            if part.quoted or any(run):
                joined.append(Text("".join(run), part.quoted))
            run = []
    return joined
