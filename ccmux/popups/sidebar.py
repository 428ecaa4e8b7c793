"""The narrow list that stays beside whichever window is shown."""

import os
import threading
from collections.abc import Sequence

from rich.text import Text

from ccmux.agents import rows, sidebar
from ccmux.agents.rows import Row
from ccmux.display import sessions
from ccmux.errors import CcmuxError
from ccmux.popups import theme
from ccmux.popups.actions import steer
from ccmux.popups.base import Action, Cell, Column
from ccmux.popups.board import Board
from ccmux.system import log
from ccmux.system.tmux import Tmux


class Sidebar(Board):
    HEADING = "ccmux"
    COLUMNS = (Column("", shrink=True, is_name=True, width=1000), Column("", width=8))
    ACTIONS = (Action("enter", "go", steer.go_to),)
    EMPTY = "No sessions."
    CSS = theme.CSS + "Preview, #count { display: none; }"

    def __init__(self) -> None:
        super().__init__()
        self._tmux, self._pane = Tmux(), os.environ["TMUX_PANE"]
        self._window = self._tmux.run("display-message", "-p", "-t", self._pane, "#{window_id}")
        self.first_item = self._key_here()

    def gather(self) -> list[Row]:
        return rows.here()

    def cells(self, item: Row) -> Sequence[Cell]:
        return sessions.name(item, with_project=self.several), Text(*sessions.state(item))

    def leave(self, result: list[str] | None) -> None:
        """It stays when the user goes to a session."""
        if result:
            self.say("That session is in another tmux server.")

    def on_ready(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    def last_words(self) -> None:
        with log.suppress(CcmuxError):  # the server has gone
            sidebar.leave(self._tmux, self._pane, self._window)

    def _follow(self) -> None:
        with log.suppress(CcmuxError):
            sidebar.follow(self._tmux, self._pane, self._moved)

    def _moved(self, window: str) -> None:
        if window != self._window:
            self._window = window
            if key := self._key_here():
                self.select(key)

    def _key_here(self) -> str | None:
        return next((row.key for row in rows.here() if row.window == self._window), None)
