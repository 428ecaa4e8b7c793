"""Rules for CLAUDE.md: taking them from a model's answer, and keeping them in a marked block of that file."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

from ccmux import isolation, paths, text
from ccmux.errors import CcmuxError
from ccmux.history import masked
from ccmux.sessions.record import Session
from ccmux.system import files

MAX_RULES = 10
BEGIN, END = "<!-- ccmux:rules -->", "<!-- /ccmux:rules -->"

_HEADING = "## Rules from past sessions"
_MAX_LENGTH = 400
_ITEM = re.compile(r"(?:[-*+•]|\d+[.)])[ \t]+(\S.*)")
# Text that leaves off inside a code span, however a Markdown parser reads the rest of it.
_INSIDE_CODE = re.compile(r"(?:[^`\\<\]]|`[^`]+`(?!`))*`[^`]*")


def parse(answer: str) -> list[str]:
    """The items of the list in an answer. The conversation may have dictated them, so each is made plain text."""
    items: list[str] = []
    for line in masked.whole(answer).split("\n"):
        if item := _ITEM.match(line):
            items.append(item[1])
        elif items and line.startswith(" "):
            items[-1] += line
    return list(dict.fromkeys(_harmless(text.one_line(item, _MAX_LENGTH)) for item in items))[:MAX_RULES]


def _harmless(rule: str) -> str:
    """In CLAUDE.md an `@path` outside code pulls that file in, and a comment could hide text or end the block."""

    def at_sign(found: re.Match[str]) -> str:
        before, after = found.string[: found.start()], found.string[found.end() :]
        return "@" if _INSIDE_CODE.fullmatch(before) and re.match("[^`]*`(?!`)", after) else "&#64;"

    return re.sub(r"(?<![A-Za-z0-9])@", at_sign, rule.replace("<!--", "&lt;!--"))


def as_list(rules: Sequence[str]) -> str:
    return "".join(f"- {rule}\n" for rule in rules)


def file_of(session: Session) -> Path:
    """The CLAUDE.md of the session's project, in its main checkout."""
    if session.repo == session.git_dir or not session.repo.is_dir():
        raise CcmuxError(
            f"{session.project} has no main checkout at {paths.tilde(session.repo)} to hold a CLAUDE.md",
            "save the rules with --output-file instead",
        )
    choices = (session.repo / "CLAUDE.md", session.repo / ".claude/CLAUDE.md")
    path = next(filter(Path.exists, choices), choices[0])
    real = path.resolve()  # a sandbox's merged work may be a link to a hook, or to .env
    if not isolation.of(session).trusted and not (real.is_relative_to(session.repo) and real.suffix == ".md"):
        raise CcmuxError(
            f"{paths.tilde(path)} leads out of the project or to what is not Markdown, and {session.name} is sandboxed",
            "check the link, or save the rules with --output-file instead",
        )
    return path


def read(path: Path) -> str:
    """Exactly as it is, with any BOM and carriage returns."""
    if not path.exists():
        return ""
    files.read_users_text(path)  # refuses what is not UTF-8
    return path.read_bytes().decode()


def merged(content: str, rules: Sequence[str], path: Path) -> str:
    """The content with the rules that its block lacks added to the end of that block. Nothing else changes."""
    newline = "\r\n" if "\r\n" in content else "\n"
    begins, ends = (list(re.finditer(f"(?m)^\ufeff?[ \t]*{mark}[ \t]*\r?$", content)) for mark in (BEGIN, END))
    if not begins and not ends:
        block = f"{BEGIN}\n{_HEADING}\n\n{as_list(rules)}{END}\n".replace("\n", newline)
        gap = "" if not content.strip("\ufeff") else newline if content.endswith("\n") else 2 * newline
        return content + gap + block if rules else content
    if len(begins) != 1 or len(ends) != 1 or begins[0].start() > ends[0].start():
        raise CcmuxError(
            f"the marks of ccmux's block in {paths.tilde(path)} are not one pair",
            f"leave one line {BEGIN} and, below it, one line {END}",
        )
    end = ends[0].start()
    known = {_gist(item[1]) for line in content[begins[0].end() : end].split("\n") if (item := _ITEM.match(line))}
    added = as_list([rule for rule in rules if _gist(rule) not in known])
    return content[:end] + added.replace("\n", newline) + content[end:]


def _gist(rule: str) -> str:
    return " ".join(rule.casefold().split()).rstrip(".")


def diff(path: Path, before: str, after: str) -> str:
    name = paths.tilde(path.resolve())
    return "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm=""))
