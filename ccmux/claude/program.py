"""The `claude` command: its flags, its environment, and how it takes a prompt."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from ccmux.errors import BadInput, CcmuxError

MINIMUM_VERSION = (2, 1, 295)  # the first to know `onFailure`, without which a guard that crashes lets the call run
INSTALL = "npm install -g @anthropic-ai/claude-code"
MAX_PROMPT_BYTES = 1_000_000
# Runs the SessionStart hooks and exits, whatever prompt it is given. It asks nothing about trust, so it must load
# nothing of the project's; nor of the user's, whose hooks would run twice.
TRIAL = ("--init-only", "--setting-sources=", "--strict-mcp-config")

_REFUSED_FLAGS = {
    "would switch the guard off": ("--bare", "--safe-mode"),
    "would replace the guard's settings": ("--settings",),
    "would move the agent out of its worktree or window": (
        *("-w", "--worktree", "--tmux", "--bg", "--background"),
        *("--cloud", "--environment", "--teleport", "--desktop"),
    ),
    "would change the conversation, which ccmux tracks (see ccmux resume and ccmux fork)": (
        *("--session-id", "-r", "--resume", "-c", "--continue", "--fork-session", "--from-pr"),
    ),
    "would turn ccmux's own flags into a prompt (use --prompt)": ("--",),
}

# With either of these in its environment, Claude Code runs no hook.
_HOOKS_OFF = ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE")
# Claude Code sets these for its children. An agent that starts a session must not pass itself on to it.
_OF_THE_PARENT_AGENT = (
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
)


def find() -> str:
    found = shutil.which("claude")
    if not found:
        raise CcmuxError("Claude Code is not installed, or `claude` is not on PATH", f"install it: {INSTALL}")
    return os.path.abspath(found)


def is_logged_in() -> bool:
    """A key in the environment or the settings counts, and so does a cloud provider."""
    asked = subprocess.run([find(), "auth", "status"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return not asked.returncode


def environment(inherited: Mapping[str, str]) -> dict[str, str]:
    dropped = _HOOKS_OFF + (_OF_THE_PARENT_AGENT if "CLAUDECODE" in inherited else ())
    return {name: value for name, value in inherited.items() if name not in dropped}


def check_arguments(arguments: Sequence[str]) -> None:
    """Refuse the flags that a user must not pass through to Claude Code."""
    for argument in arguments:
        flags = [argument.partition("=")[0]]
        # Short flags bundle, up to the first that takes a value.
        if bundle := re.match("-([chpv]*[rw]?)", argument):
            flags += [f"-{letter}" for letter in bundle[1]]
        for harm, refused in _REFUSED_FLAGS.items():
            if found := [flag for flag in flags if flag in refused]:
                raise BadInput(f"{found[0]} can't be passed to Claude Code: it {harm}", "leave it out")


def check_prompt(prompt: str) -> None:
    if "\0" in prompt or re.search("[\ud800-\udfff]", prompt):
        raise BadInput("the prompt is not UTF-8 text", "save or type it as UTF-8")
    if len(prompt.encode()) > MAX_PROMPT_BYTES:
        raise BadInput("the prompt is longer than 1 MB", "put the text in a file, and ask the agent to read that")


def needs_stdin(prompt: str) -> bool:
    """Even after `--`, a lone word such as `doctor` runs a subcommand. And Linux caps an argument at 128 kB."""
    return bool(re.fullmatch(r"\w[\w-]*", prompt)) or len(prompt.encode()) > 100_000


def conversation_arguments(conversation: str, *, exists: bool, forked_from: str | None = None) -> list[str]:
    if exists:
        return ["--resume", conversation]
    return [*(["--resume", forked_from, "--fork-session"] if forked_from else []), "--session-id", conversation]
