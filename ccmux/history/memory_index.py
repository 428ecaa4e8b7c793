"""MEMORY.md, which has a link to each memory of its folder. A change leaves every other byte of it as it was."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from ccmux import text
from ccmux.system import files

NAME = "MEMORY.md"

_LINK = re.compile(r"\[(?:\\.|[^\[\]\\]|\[[^\[\]]*+\])*+\]\((?:<([^<>]++)>|((?:[^()]|\([^()]*+\))++))\)")
_BOM = "\ufeff"


class MemoryIndex:
    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self._read = ""
        if self.path.is_file():
            files.read_users_text(self.path, "replace")  # refuses UTF-16, in which no link would be seen
            self._read = self.path.read_bytes().decode(errors="surrogateescape")
        self.lines = re.findall(r"[^\n]*\n|[^\n]+", self._read.removeprefix(_BOM))

    def targets(self) -> set[str]:
        return {target for line in self.lines for target in targets_of(line)}

    def take_out(self, target: str) -> list[str]:
        """Returns the lines that were its own. From a line that links to others too, only its link is taken."""
        kept, taken = [], []
        for line in self.lines:
            if target not in (linked := targets_of(line)):
                kept.append(line)
            elif set(linked) == {target}:
                taken.append(line.rstrip("\r\n"))
            else:
                taken += [f"- {link[0]}" for link in _LINK.finditer(line) if _target(link) == target]
                kept.append(_LINK.sub(lambda link: "" if _target(link) == target else link[0], line))
        self.lines = kept
        return taken

    def add(self, line: str) -> None:
        """Unless what it links to is listed already."""
        if set(targets_of(line)) - self.targets():
            ending = "\r\n" if "\r\n" in self._read else "\n"
            if self.lines and not self.lines[-1].endswith("\n"):
                self.lines[-1] += ending
            self.lines.append(line + ending)

    def save(self) -> None:
        content = _BOM * self._read.startswith(_BOM) + "".join(self.lines)
        if content != self._read:
            files.write_users_file(self.path, content.encode(errors="surrogateescape"))
            self._read = content


def line_for(file: str, name: str, description: str) -> str:
    title = re.sub(r"[\[\]\\]", r"\\\g<0>", text.one_line(name))
    summary = text.one_line(description, 150).replace("](", "] (")
    return f"- [{title}]({quote(os.fsencode(file))})" + (f" — {summary}" if summary else "")


def targets_of(line: str) -> list[str]:
    """The Markdown files that the line links to, relative to its folder."""
    return [target for link in _LINK.finditer(line) if (target := _target(link))]


def _target(link: re.Match[str]) -> str:
    written = (link[1] or link[2]).partition(' "')[0].partition("#")[0].strip()
    if not written.endswith(".md") or re.match(r"\w+:|[/~]", written):
        return ""
    return os.path.normpath(unquote(written, errors="surrogateescape"))
