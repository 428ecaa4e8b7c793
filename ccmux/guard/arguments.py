"""A command's flags and operands, in any order and however they are bundled."""


class Arguments:
    """`valued` lists the flags that take a value; if one is like Go's `-name`, the program bundles none.

    With `in_order`, the first operand ends the flags.
    """

    def __init__(self, args: list[str], valued: str = "", *, in_order: bool = False) -> None:
        self.flags: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        takes_value = valued.split()
        bundles = not any(len(flag) > 2 and flag[1] != "-" for flag in takes_value)
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif arg == "-" or not arg.startswith("-"):
                self.operands += [arg, *rest] if in_order else [arg]
            elif arg.startswith("--") or not bundles:
                flag, equals, value = arg.partition("=")
                given = [value] if equals else [next(rest, "")] if flag in takes_value else []
                self.flags.setdefault(flag, []).extend(given)
            else:
                for end, letter in enumerate(arg[1:], 2):
                    values = self.flags.setdefault(f"-{letter}", [])
                    if f"-{letter}" in takes_value:
                        values.append(arg[end:] or next(rest, ""))
                        break

    def has(self, *flags: str) -> bool:
        return any(flag in self.flags for flag in flags)

    def values(self, *flags: str) -> list[str]:
        return [value for flag in flags for value in self.flags.get(flag, ())]

    @property
    def first(self) -> str:
        return self.operands[0] if self.operands else ""
