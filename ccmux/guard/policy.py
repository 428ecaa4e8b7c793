"""What the guard knows about one session. ccmux.agents.guard_policy writes it."""

import json
import os

from ccmux.guard.rules import RULES

TYPE_CHECKING = False  # importing `typing` takes longer than judging a call
if TYPE_CHECKING:
    from typing import Any

# The kinds of place. Any other kind is the name of the rule that protects it.
WORKTREE, TEMP, ALLOWED = "worktree", "temp", "allowed"
CHECKOUT, OUTSIDE = "checkout", "outside"
WRITABLE = (WORKTREE, TEMP, ALLOWED)


class Policy:
    def __init__(self, stored: "dict[str, Any]") -> None:
        self.session: str = stored["session"]
        self.worktree: str = stored["worktree"]
        self.home: str = stored["home"]
        self.git_dir: str = stored["git_dir"]
        self.git: str = stored["git"]  # the program
        self.branch: str = stored["branch"]
        self.target: str = stored["target"]
        self.unattended: bool = stored["unattended"]
        self.variables: dict[str, str] = stored["variables"]
        self.places: dict[str, str] = stored["places"]  # the deepest one that holds a path gives its kind
        self.secret_paths: list[str] = stored["secret_paths"]
        self.secret_variables: list[str] = stored.get("secret_variables", [])  # the names alone
        self.actions: dict[str, str] = stored["actions"]  # where they are not the default
        self.block: list[dict[str, str]] = stored["block"]
        self.log: str = stored["log"]

    @classmethod
    def load(cls, path: str) -> "Policy":
        with open(path, "rb") as file:
            return cls(json.load(file))

    def action(self, rule: str) -> str:
        action = self.actions.get(rule, RULES[rule].action if rule in RULES else "deny")
        # Nobody could answer, and when it skips permissions Claude Code may drop the question and run the call.
        return "deny" if action == "ask" and self.unattended else action

    def allow_memory_beside(self, transcript: str) -> None:
        """Whatever Claude Code calls the project that holds this conversation, the memory there is the agent's."""
        project = os.path.dirname(os.path.normpath(transcript))
        if os.path.dirname(project) == f"{self.variables['CLAUDE_CONFIG_DIR']}/projects":
            self.places.setdefault(f"{os.path.realpath(project)}/memory", ALLOWED)
