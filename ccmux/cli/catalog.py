"""The commands, as `--help` groups them. They are named here so that help and completion import none of them."""

GROUPS = {
    "Start": {
        "new": "Start an agent from a prompt, in a worktree of its own",
        "fork": "Copy a session: conversation, commits and uncommitted work",
        "auto": "Start a run that works unattended",
        "rename": "Rename a session, its window and its branch",
        "restore": "Bring back the sessions whose windows are gone",
    },
    "Steer": {
        "list": "Show what each agent is doing",
        "dashboard": "Do all that follows on one screen; also plain `ccmux`",
        "attach": "Go to a session's window",
        "next": "Go to the next agent that needs you",
        "answer": "Allow, deny or reply to what an agent asks",
        "send": "Send a prompt to one or more agents",
        "wait": "Wait until agents have stopped working",
        "peek": "Print an agent's screen, or its replies",
        "path": "Print a session's worktree",
        "status": "Print a summary for tmux's status line",
        "logs": "Show or clean the logs of runs",
    },
    "Review": {
        "diff": "Show what a session has changed; review it with -i",
        "turns": "List a session's turns, and the files that each changed",
        "rewind": "Put files, branch and conversation back to before a turn",
        "compare": "Test and rank the attempts at one task",
        "overlap": "Show which sessions change the same files",
    },
    "Land": {
        "sync": "Bring sessions up to date with their targets",
        "merge": "Test and merge sessions, and close them",
        "pr": "Open a pull request, follow it, or have it fixed",
        "close": "End a session, keeping its work",
        "reopen": "Undo a close",
        "prune": "Close merged sessions, and mend what crashes left",
        "reflect": "Draw rules for CLAUDE.md from a conversation",
    },
    "History": {
        "browse": "Search and resume conversations on one screen",
        "history": "List, show, search, export, rename or remove conversations",
        "resume": "Go on with a conversation",
        "review": "Start a security review of a conversation's folder",
        "cost": "Show tokens and their price",
        "memory": "Manage Claude Code's memories",
        "trash": "List, restore or empty what ccmux has removed",
    },
    "Safety": {
        "guard": "Explain the guard's verdicts, or widen it",
        "audit": "Find leaked secrets and risky actions",
        "redact": "Remove a leaked secret from the transcripts",
        "posture": "Check Claude Code's settings for risks",
        "ui": "Show the audit, posture and cost in a browser",
    },
    "Set-up": {
        "init": "Register this repository as a project",
        "config": "Show or change the configuration",
        "doctor": "Check that everything works",
        "swap": "Switch the default project and its Claude Code files",
        "tmux": "Set up the tmux keys",
        "obsidian": "Write session notes to Obsidian",
        "serve": "Start runs from GitHub issues",
        "completion": "Print the completion script for a shell",
    },
}

# In the order of the loop.
DAILY = ("new", "dashboard", "list", "attach", "answer", "send", "diff", "rewind", "compare", "merge", "pr", "close")
SUMMARIES = {name: summary for group in GROUPS.values() for name, summary in group.items()}
ALIASES = {"ls": "list"}
# These recover first. `prune` reports that itself; tmux runs `status` unasked, with an environment of its own.
ON_SESSIONS = {name for step in ("Start", "Steer", "Review", "Land") for name in GROUPS[step]} - {"prune", "status"}
ON_SESSIONS |= {"resume", "browse", "trash"}
# These run on the host of the session that they name.
ON_HOSTS = {
    *("attach", "peek", "diff", "turns", "path", "logs", "send", "answer"),
    *("rewind", "sync", "close", "reopen", "restore", "rename", "fork"),
}
