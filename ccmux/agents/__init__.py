"""The process in a session's pane: starting it, following it, talking to it and ending it."""
