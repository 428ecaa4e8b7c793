"""A worktree's files, index and HEAD over time. The launcher takes them, so this does without GitPython."""
