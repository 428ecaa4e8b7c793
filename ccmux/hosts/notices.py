"""Telling the user here of a session on a host. Its own launcher can tell only those who are attached there."""

import msgspec

from ccmux import config
from ccmux.agents import notices
from ccmux.agents.rows import Row
from ccmux.sessions.lifecycle import State
from ccmux.system.tmux import WINDOW_TAG, Tmux


def announce(before: list[Row], now: list[Row]) -> None:
    earlier = {row.id: row for row in before}
    for row in now:
        old = earlier.get(row.id)
        if not old or (old.status, old.since) == (row.status, row.since):
            continue
        # It may have worked and finished between two looks.
        limited = row.status is State.LIMITED and not any(other.status is State.LIMITED for other in before)
        unseen = "finished" if row.unread and not old.unread else None
        if what := "reached the usage limit" if limited else notices.news(old.status, row.status) or unseen:
            before = [*before, row]  # one notice covers all that a limit stops
            tmux = Tmux()
            clients = tmux.rows(["list-clients"], "client_name", "client_tty", WINDOW_TAG) if tmux.is_running() else []
            if all(tag != row.key for *_, tag in clients):
                notice = notices.Notice(row.address, row.status, row.detail, what)
                how = msgspec.to_builtins(config.load().notify)
                notices.give(tmux, how, notice, [client[0] for client in clients], [client[1] for client in clients])
