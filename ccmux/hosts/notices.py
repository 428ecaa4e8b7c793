"""Telling the user here of a session on a host. Its own launcher can tell only those who are attached there."""

import msgspec

from ccmux import config
from ccmux.agents import notices
from ccmux.agents.rows import Row
from ccmux.system.tmux import WINDOW_TAG, Tmux


def announce(before: list[Row], now: list[Row]) -> None:
    earlier = {row.id: row for row in before}
    for row in now:
        old = earlier.get(row.id)
        if not old or (old.status, old.since) == (row.status, row.since):
            continue
        # It may have worked and finished between two looks.
        if what := notices.news(old.status, row.status) or (row.unread and not old.unread and "finished"):
            tmux = Tmux()
            clients = tmux.rows(["list-clients"], "client_name", "client_tty", WINDOW_TAG) if tmux.is_running() else []
            if all(tag != row.key for *_, tag in clients):
                notice = notices.Notice(row.address, row.status, row.detail, what)
                how = msgspec.to_builtins(config.load().notify)
                notices.give(tmux, how, notice, [client[0] for client in clients], [client[1] for client in clients])
