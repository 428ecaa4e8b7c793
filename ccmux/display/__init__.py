"""The wording and layout that the shell, the popups and the page share."""
