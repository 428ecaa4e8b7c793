"""The same verbs on other machines, over OpenSSH. This file is all that a user with no host has to load."""

import contextlib
from typing import TYPE_CHECKING

from ccmux import paths

if TYPE_CHECKING:
    from ccmux.agents.rows import Row
    from ccmux.config_schema import Config
    from ccmux.hosts.survey import Report


def are_in_use() -> bool:
    return (paths.ccmux_dir() / "hosts").is_dir()


def meanwhile(settings: "Config", *, closed: bool) -> contextlib.AbstractContextManager[list["Report"]]:
    """See `survey.meanwhile`."""
    if not settings.hosts:
        return contextlib.nullcontext([])
    from ccmux.hosts import messages, ssh, survey

    return survey.meanwhile(ssh.every(settings), messages.Survey(closed=closed, details=True))


def rows() -> list["Row"]:
    if not are_in_use():
        return []
    from ccmux.hosts import ssh, survey

    return [row for report in survey.ask(ssh.configured()) for row in report.rows]


def last_known() -> list["Row"]:
    """It asks no host."""
    if not are_in_use():
        return []
    from ccmux.hosts import ssh, survey

    return survey.last_known(ssh.configured())
