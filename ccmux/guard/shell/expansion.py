"""From words to arguments: braces, tildes, variables, substitutions and splitting. Globs are left as they are."""

import itertools

from ccmux.guard import credentials
from ccmux.guard.shell import globs, syntax
from ccmux.guard.shell.syntax import Parameter, Part, Text, TooComplex, Word
from ccmux.guard.shell.values import SECRET, SOME_NAME, UNKNOWN, is_unknown

MAX_EXPANDED = 2_000_000  # characters, in all
_MAX_BRACES = 64  # in one word; more than that is data, such as JSON without quotes
_MAX_TRIMMED = 256
_WORD_COST = 16
_SHORT_SLICE = 20  # characters of a secret: enough to tell its kind

# A variable holds a tuple, for the sake of arrays. What else a shell remembers has a key that no variable can have.
Scope = dict[str, tuple[str, ...]]

_NUMBERS = frozenset(("$", "!", "?", "#", "RANDOM", "SRANDOM", "BASHPID", "SECONDS", "EPOCHSECONDS", "UID", "EUID"))


class Expander:
    def __init__(self) -> None:
        self._left = MAX_EXPANDED

    def substitute(self, part: syntax.Substitution, scope: Scope) -> str:
        raise NotImplementedError

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise TooComplex(f"it expands to more than {MAX_EXPANDED:,} characters")

    def fields(self, words: list[Word], scope: Scope) -> list[str]:
        return [field for word in words for variant in self._braces(word) for field in self._split(variant, scope)]

    def string(self, word: Word, scope: Scope) -> str:
        """The value of a word where bash does not split it."""
        return "".join(" ".join(self._values(part, scope)) for part in _with_home(word, scope))

    def _split(self, word: Word, scope: Scope) -> list[str]:
        fields: list[list[str]] = [[]]
        for part in _with_home(word, scope):
            for number, value in enumerate(self._values(part, scope)):
                if number:
                    fields.append([])
                if part.quoted or isinstance(part, Text):
                    fields[-1].append(value)
                    continue
                for count, piece in enumerate(value.replace("\n", " ").replace("\t", " ").split(" ")):
                    if count:
                        fields.append([])
                    if piece:
                        fields[-1].append(piece)
        return ["".join(field) for field in fields if field]

    def _values(self, part: Part, scope: Scope) -> tuple[str, ...]:
        values: tuple[str, ...] = ()
        if isinstance(part, Text):
            values = (part.text,)
        elif isinstance(part, Parameter):
            values = self._parameter(part, scope)
        elif isinstance(part, syntax.Substitution):
            values = (self.substitute(part, scope),)
        elif isinstance(part, syntax.Array):
            values = (" ".join(self.fields(part.items, scope)),)
        elif isinstance(part, syntax.Arithmetic | syntax.Pattern):
            self.string(part.inner, scope)
            values = ("*" if isinstance(part, syntax.Pattern) else SOME_NAME,)
        self.spend(sum(map(len, values)) + _WORD_COST * len(values))
        return values

    def _parameter(self, part: Parameter, scope: Scope) -> tuple[str, ...]:
        name, operator = part.name, part.operator.removeprefix(":") or part.operator
        argument = self.string(part.argument, scope)
        if name in _NUMBERS and not (name == "!" and argument):
            return (SOME_NAME,)
        if name == "!":  # `${!name}`
            name, argument = "".join(scope.get(argument, ())[:1]), ""
        if name.isdigit() and name != "0":
            known, number = scope.get("@"), int(name[:4])
            known = known and known[number - 1 : number]
        else:
            known = scope.get("@" if name == "*" else name)
        if known is None and credentials.is_secret_variable(name):
            known = (SECRET,)
        values = (UNKNOWN,) if known is None else known
        if name not in ("@", "*") and part.index not in ("[@]", "[*]"):
            values = values[:1]
        if operator in ("-", "="):
            return values if known and any(known) else (argument,)
        if operator == "+":
            return (argument,) if any(values) else ()
        if operator in ("#", "##", "%", "%%"):
            self.spend(sum(min(len(value), _MAX_TRIMMED) ** 2 for value in values) // 8)
            return tuple(_trimmed(value, operator, argument) for value in values)
        if operator in ("/", "//") and not globs.is_pattern(old := argument.partition("/")[0]) and old:
            new = argument.partition("/")[2]
            self.spend(sum(value.count(old) for value in values) * len(new))
            return tuple(value.replace(old, new, 1 if operator == "/" else -1) for value in values)
        if operator == ":" and SECRET in values and not _is_short_slice(argument):
            return values
        return values if operator == "?" or not (operator or argument) else (UNKNOWN,)

    def _braces(self, word: Word) -> list[Word]:
        count = sum(part.text.count("{") for part in word if isinstance(part, Text) and not part.quoted)
        if not 0 < count <= _MAX_BRACES:
            return [word]
        atoms: list[Part | str] = []
        for part in word:
            atoms += part.text if isinstance(part, Text) and not part.quoted else [part]
        done, waiting = [], [atoms]
        while waiting:
            atoms = waiting.pop()
            self.spend(len(atoms) + _WORD_COST)
            if group := _first_group(atoms):
                start, end, choices = group
                self.spend(len(choices) * (len(atoms) - (end - start)))
                waiting += [[*atoms[:start], *choice, *atoms[end + 1 :]] for choice in reversed(choices)]
            else:
                done.append(_word_of(atoms))
        return done


def _first_group(atoms: list[Part | str]) -> tuple[int, int, list[list[Part | str]]] | None:
    """The first `{a,b}` or `{1..9}`: where it starts and ends, and what it stands for."""
    open_groups: list[list[int]] = []
    closed: list[list[int]] = []  # of each, where its braces and commas are
    for at, atom in enumerate(atoms):
        if atom == "{":
            open_groups.append([at])
        elif atom == "," and open_groups:
            open_groups[-1].append(at)
        elif atom == "}" and open_groups:
            closed.append([*open_groups.pop(), at])
    for cuts in sorted(closed):
        start, end = cuts[0], cuts[-1]
        if len(cuts) > 2:
            return start, end, [atoms[cut + 1 : stop] for cut, stop in itertools.pairwise(cuts)]
        inside = atoms[start + 1 : min(end, start + 40)]
        limits = "".join(atom if isinstance(atom, str) else " " for atom in inside).split("..")[:2]
        if len(limits) == 2 and all(limit.lstrip("-").isalnum() for limit in limits):
            return start, end, [list(limit) for limit in limits]  # what lies between is judged as they are
    return None


def _word_of(atoms: list[Part | str]) -> Word:
    word: Word = []
    start = 0
    for at, atom in enumerate([*atoms, Part()]):
        if isinstance(atom, Part):
            if at > start:
                word.append(Text("".join(map(str, atoms[start:at])), False))
            word.append(atom)
            start = at + 1
    return word[:-1]


def _with_home(word: Word, scope: Scope) -> Word:
    """Expand a tilde at the start, or after the `=` of `of=~/x`."""
    first = word[0] if word else None
    if not isinstance(first, Text) or first.quoted or "~" not in first.text:
        return word
    before, _, after = first.text.partition("~")
    user, slash, rest = after.partition("/")
    if (before and (before[-1] != "=" or before == "=")) or (not slash and len(word) > 1):
        return word
    own = user in ("", *scope.get("USER", ()))
    variable = "HOME" if own else {"+": "PWD", "-": "OLDPWD"}.get(user)
    elsewhere = "/root" if user == "root" else f"/home/{user}"
    home = "".join(scope.get(variable, (UNKNOWN,))) if variable else elsewhere
    return [Text(before + home + slash + rest, True), *word[1:]]


def _is_short_slice(bounds: str) -> bool:
    """As the `0:4` of `${KEY:0:4}`, or the ` -4` of `${KEY: -4}`."""
    start, _, length = bounds.partition(":")
    count = length.strip() or start.strip(" ()").partition("-")[2]
    return count.isdecimal() and int(count[:9]) <= _SHORT_SLICE


def _trimmed(value: str, operator: str, pattern: str) -> str:
    if len(value) > _MAX_TRIMMED or len(pattern) > 64 or is_unknown(pattern) or (value, pattern) == (SECRET, "=*"):
        return UNKNOWN
    cuts = list(range(len(value) + 1))
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if globs.matches(removed, pattern):
            return kept
    return value
