"""What to type for one of Claude Code's actions, given the user's keybindings.json."""

import contextlib
import re
from pathlib import Path

from ccmux.system.files import open_untrusted
from ccmux.system.loose_json import at, parse_object

SUBMIT, STASH = "chat:submit", "chat:stash"

_DEFAULTS = {"\r": SUBMIT, "\x13": STASH}
_NAMED = {"enter": "\r", "return": "\r", "tab": "\t", "space": " ", "escape": "\x1b", "esc": "\x1b"}
_MODIFIERS = {"shift": 1, "alt": 2, "opt": 2, "option": 2, "meta": 2, "ctrl": 4, "control": 4}
_MODIFIERS |= {"cmd": 8, "command": 8, "super": 8, "win": 8}


def keys_for(action: str, claude_dir: Path) -> str | None:
    """None if the user has left it no key that can be typed."""
    bound: dict[str, object] = dict(_DEFAULTS)
    with contextlib.suppress(OSError), open_untrusted((claude_dir / "keybindings.json").resolve()) as file:
        for block in at(parse_object(file.read(1_000_000)), "bindings", list):
            if at(block, "context", str) == "Chat":
                bound |= {_chord(keys): its for keys, its in at(block, "bindings", dict).items()}
    return next((keys for keys, its in bound.items() if keys and its == action), None)


def _chord(written: str) -> str:
    strokes = [_stroke(one) for one in written.lower().split()]
    return "".join(strokes) if all(strokes) else ""


def _stroke(written: str) -> str:
    """In kitty's encoding where there is no older one. Claude Code reads it from any terminal."""
    *names, key = written.split("+")
    key = _NAMED.get(key, key)
    if len(key) != 1 or not set(names) <= set(_MODIFIERS):
        return ""
    modifiers = sum({_MODIFIERS[name] for name in names})
    if modifiers == _MODIFIERS["ctrl"] and re.fullmatch("[a-gk-ln-z]", key):  # the others are Tab, Enter and the like
        return chr(ord(key) & 31)
    return f"\x1b[{ord(key)};{modifiers + 1}u" if modifiers else key
