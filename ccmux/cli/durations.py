"""Lengths of time, written the same way for every option."""

import re

import click

SECOND, DAY = 1, 86400
_UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600, "m": 60, "s": SECOND}
_NUMBER = r"(\d{1,9}(?:\.\d+)?|\.\d+)"


def seconds(written: str, bare: int | None = None) -> float | None:
    """None if it is no length of time. `bare` is the unit of a number that has none, if it may have none."""
    written = written.strip().lower()
    if bare and re.fullmatch(_NUMBER, written, re.ASCII):
        return float(written) * bare
    found = re.fullmatch("".join(f"(?:{_NUMBER}{unit})?" for unit in _UNITS), written, re.ASCII)
    if not found or not written:
        return None
    return sum(float(amount or 0) * unit for amount, unit in zip(found.groups(), _UNITS.values(), strict=True))


class Duration(click.ParamType[float]):
    """Gives seconds."""

    name = "time"

    def __init__(self, bare: int | None = None, *, may_be_zero: bool = True) -> None:
        self._bare, self._may_be_zero = bare, may_be_zero

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        length = seconds(str(value), self._bare)
        if length is None:
            self.fail(f"{value!r} is not a length of time such as 90s, 1h30m, 7d or 2w", param, ctx)
        if not length and not self._may_be_zero:
            self.fail("it must be above 0", param, ctx)
        return length
