"""A turn that has left only servers running, which Claude Code reports as work in the background."""

_SHELL_SIGN = "shell-snapshots"  # in the command line of each shell that it starts
_FIRST_LOOK, _LOOK, _LOOK_WHILE_SERVING = 0.5, 1.5, 10


class Servers:
    def __init__(self) -> None:
        self._due: float | None = None
        self._ports: tuple[int, ...] = ()

    def ports(self, child: int, only_shells_remain: bool, now: float) -> tuple[int, ...]:
        """Nothing, unless every background task is a server."""
        if not only_shells_remain:
            self._due, self._ports = None, ()
        elif self._due is None:
            self._due = now + _FIRST_LOOK
        elif now >= self._due:
            from ccmux.system import servers  # psutil would cost every launcher 1 MB

            self._ports = tuple(servers.ports(child, _SHELL_SIGN))
            self._due = now + (_LOOK_WHILE_SERVING if self._ports else _LOOK)
        return self._ports
