"""Reviewing a session's work."""

from ccmux.popups.base import Action

ACTIONS = (Action("ctrl+d", "diff", "toggle_diff", help="Show the diff in place of the conversation"),)
