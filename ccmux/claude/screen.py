"""What Claude Code's screen shows, for the moments about which it tells no file and no hook."""

import re

from ccmux import text

_KEY_HINT = re.compile(r"(?i)\b(enter|esc) to (confirm|select|continue|cancel|exit|reject)|^\s*❯ \d\.", re.MULTILINE)
_SPINNER = re.compile(r"^[·✢✳✶✻✽*] .*…", re.MULTILINE)
_SCROLLED = re.compile(r"─+ ↑ \d+ more ")
_START_UP_DIALOGS = (
    ("trust this", "trust dialog"),
    ("bypass permissions", "bypass warning"),
    ("api key", "API key dialog"),
    ("mcp server", "MCP server dialog"),
    ("login", "login"),
)
# The hint in an empty box is dim, but for its first letter, which is under the cursor.
_PLACEHOLDER = re.compile(r"(\x1b\[7m(\x1b\[[\d;]*m)*[^\x1b])?(\x1b\[[\d;]*m)*\x1b\[(0;)?2m.*")


def typed(screen: str) -> str | None:
    """What the input box shows, on a screen that was captured with its colours. None if the box is not in view."""
    lines = screen.split("\n")
    if not (box := _box(lines)):
        return None
    first, *rest = lines[box[0] + 1 : box[1]]
    if text.plain(first).startswith("❯"):
        first = first.partition("❯")[2]
        if _PLACEHOLDER.fullmatch(first[1:]):
            return ""
    return text.plain("\n".join([first, *rest])).strip()


def without_empty_box(screen: str) -> str:
    """The screen less an input box that holds nothing, and the hints below it."""
    lines = screen.split("\n")
    box = _box(lines)
    return "\n".join(lines[: box[0]]) if box and not typed(screen) else screen


def _box(lines: list[str]) -> tuple[int, int] | None:
    """The rules above and below the input box. Text that is taller than the box scrolls, and its arrow with it."""
    bare = [text.plain(line) for line in lines]
    rules = [at for at, line in enumerate(bare) if line.startswith("─")]
    if len(rules) < 2 or rules[-1] - rules[-2] < 2:
        return None
    top, bottom = rules[-2:]
    return (top, bottom) if bare[top + 1].startswith("❯") or _SCROLLED.match(bare[top]) else None


def dialog(screen: str) -> str | None:
    """The name of the dialog that is open, if one is."""
    bare = text.plain(screen)
    if typed(screen) is not None or not (_KEY_HINT.search(bare) or "Paste code here" in bare):
        return None
    return next((name for words, name in _START_UP_DIALOGS if words in bare.lower()), "dialog open")


def dialogs_left(screen: str) -> int | None:
    """Calls that ask side by side are counted in the dialog's title, as in `2 of 3`."""
    found = re.search(r"(?m)^─+\n.* (\d+) of (\d+) *$", screen)
    return int(found[2]) - int(found[1]) + 1 if found else None


def below_last_rule(screen: str) -> str:
    """The dialog if one is open, else the hints under the input box."""
    return screen.rpartition("────")[2]


def is_busy(screen: str) -> bool:
    bare = text.plain(screen)
    return "esc to interrupt" in below_last_rule(bare) or bool(_SPINNER.search(bare))


def is_suspended(screen: str) -> bool:
    return "suspended" in screen


def rejected(screen: str, command: str) -> bool:
    """Whether the last thing said is that there is no such slash command."""
    said = [line for line in text.plain(screen).split("\n") if line[:1].strip() and line[0] not in "─❯"]
    return bool(said) and bool(re.search(f"Unknown command: {re.escape(command)}(?![\\w:-])", said[-1]))
