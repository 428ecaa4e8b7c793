"""The process in a session's pane: it runs the setup and Claude Code, keeps the status, and says why they ended.

There is one for every session, so it does without SQLite, GitPython and the config.
"""
