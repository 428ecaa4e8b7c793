"""Run many Claude Code agents at once, each in a tmux window on its own git worktree."""

__version__ = "0.2.0"
