"""The PreToolUse hook. Standard library only, because it starts for every tool call."""
