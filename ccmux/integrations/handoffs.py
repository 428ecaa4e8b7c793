"""The note that a close leaves for whoever takes the work up next."""

import contextlib
import re
import time
from pathlib import Path

from ccmux import isolation, paths, text
from ccmux.agents import conversations, costs
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.history import masked
from ccmux.reporter import Reporter
from ccmux.sessions import ending, projects
from ccmux.sessions.record import Session
from ccmux.system import files, log
from ccmux.worktrees import heads, lineage

TEMPLATE = """\
# Handoff: {{sessionName}}

- Date: {{date}}
- Project: {{project}}
- Branch: {{branch}}
- Cost: {{cost}}

## Goal

{{goal}}

## The agent's last message

{{lastMessage}}

## Commits

{{gitLog}}

## Changes since the base

{{diff}}

## Open to-dos

{{todos}}
"""

_MAX_LINES = 200
_MAX_CHARACTERS = 20_000
_MAX_CLAUDE_MD = 1_000_000
_NONE = "None."


def draft(settings: Config, session: Session, head: str | None, uncommitted: list[str], reporter: Reporter) -> Path:
    """Write the note in the session's folder. Returns where `publish` will put it."""
    template = TEMPLATE
    if own := settings.obsidian.handoff_template_path:
        try:
            template = files.read_users_text(paths.expand(own))
        except (OSError, CcmuxError):
            reporter.note(f"the handoff has the usual form, because {own} can't be read as UTF-8 text")
    values = _values(settings, session, head, uncommitted, template)
    # In one pass, so that a key inside a value stays text.
    files.write(_draft_file(session), re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda key: values.get(key[1], key[0]), template))
    return ending.handoffs_dir() / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{file_stem(session)}.md"


def publish(session: Session) -> Path | None:
    file = ending.of(session).handoff_file
    if file and _draft_file(session).exists():
        files.private_folder(file.parent)
        _draft_file(session).rename(file)
    return file if file and file.exists() else None


def file_stem(session: Session) -> str:
    return f"{projects.folder_name(session.project)[:20]}-{session.name.replace('/', '-')}-{session.id[:6]}"


def inline(words: str) -> str:
    """One line that Markdown shows as it is."""
    return re.sub(r"[\\`*\[\]<&]|(?<![^\W_])_", lambda special: "\\" + special[0], masked.line(words, 500))


def _draft_file(session: Session) -> Path:
    return session.files.folder / "handoff.md"


def _values(
    settings: Config, session: Session, head: str | None, uncommitted: list[str], template: str
) -> dict[str, str]:
    gist = conversations.gist(session)
    goal = gist.first_prompt
    if session.run:
        goal = "\n\n".join([session.run.goal, *session.run.quoted])
    elif not goal and session.files.prompt.exists():
        goal = session.files.prompt.read_text(errors="replace")
    commits, changed = _work(session, head, uncommitted)
    cost = costs.of(session).show(settings.cost) if settings.cost.enabled else ""
    return {
        "sessionName": session.name,
        "project": inline(session.project),
        "branch": inline(session.branch),
        "date": time.strftime("%Y-%m-%d %H:%M"),
        "cost": cost or "not known",
        "goal": _block(goal),
        "lastMessage": _block(gist.last_message),
        "gitLog": _block(commits),
        "diff": _block(changed),
        "todos": "\n".join(f"- [ ] {inline(todo)}" for todo in gist.todos[:_MAX_LINES]) or _NONE,
        "claudeMd": _block(_claude_md(session)) if "claudeMd" in template else "",
    }


def _work(session: Session, head: str | None, uncommitted: list[str]) -> tuple[str, str]:
    """Its commits, and a summary of its changes."""
    if not head:
        return "", ""
    git, since = heads.git_in(session), lineage.began_at(session, head)
    stat = ["--stat=100", f"--stat-count={_MAX_LINES}", "--find-renames", "--no-ext-diff", "--no-textconv"]
    commits = changed = None
    if since != head:
        commits = git.best_effort("rev-list", f"--max-count={_MAX_LINES}", "--oneline", f"{since}..{head}")
        changed = git.best_effort("diff-tree", "-r", *stat, since, head)
    if uncommitted:
        changed = isolation.of(session).git().best_effort("diff-index", *stat, "--ignore-submodules=dirty", since, "--")
        changed = f"{changed or ''}\n\nNot committed: {text.some(uncommitted, _MAX_LINES)}"
    return commits or "", changed or ""


def _claude_md(session: Session) -> str:
    with (
        log.suppress(OSError),
        contextlib.suppress(FileNotFoundError),
        files.open_untrusted(session.worktree / "CLAUDE.md") as file,
    ):
        return file.read(_MAX_CLAUDE_MD).decode("utf-8-sig", errors="replace")
    return ""


def _block(words: str) -> str:
    """Fenced, so that nothing in it becomes an image that is fetched, or a script that Obsidian runs."""
    safe = text.shortened(masked.whole(words).strip("\n").rstrip(), _MAX_CHARACTERS)
    return text.fenced(safe) if safe else _NONE
