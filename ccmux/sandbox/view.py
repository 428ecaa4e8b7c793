"""The files that a sandbox sees, as bwrap's arguments."""

import glob
import os
import sys
from pathlib import Path

from ccmux import paths
from ccmux.sandbox.box import Box

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system/sw")
# What tools need of /etc. The rest of it holds keys, tokens and the names of the network's machines.
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*.path", "localtime", "timezone"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs"),
    *("crypto-policies", "os-release", "debian_version", "mime.types", "protocols", "services", "terminfo", "fonts"),
    *("java", "java-*", "python3*", "perl"),
)
_MAX_LINKS = 40


class View:
    def __init__(self) -> None:
        self._mounts: dict[Path, list[str]] = {}

    def put(self, place: str | Path, *how: str | Path) -> None:
        """Have bwrap make something at a place, whatever else is there."""
        self._mounts[Path(place)] = list(map(str, how))

    def show(self, path: str | Path, option: str = "--ro-bind") -> None:
        """Show a file or folder at its own path, with each symlink on the way to it. A missing one is left out."""
        if not os.path.exists(path):
            return
        here, ahead, links = Path("/"), list(Path(path).parts[1:]), 0
        while ahead and links < _MAX_LINKS:
            step = Path(os.path.normpath(here / ahead.pop(0)))
            if step.is_symlink():
                target = step.readlink()
                self.put(step, "--symlink", target)
                ahead, links = [*target.parts, *ahead], links + 1
            else:
                here = step
        self.put(here, option, here)

    def hide(self, path: str | Path) -> None:
        if os.path.isdir(path):
            self._mounts.setdefault(Path(os.path.realpath(path)), ["--tmpfs"])

    def has(self, path: str | Path) -> bool:
        """Whether a folder of the host can be seen at the same path."""
        place = Path(os.path.realpath(path))
        nearest = next((above for above in (place, *place.parents) if above in self._mounts), None)
        return nearest is not None and self._mounts[nearest][1:] == [str(nearest)]

    def arguments(self) -> list[str]:
        made: dict[Path, str] = {}
        arguments = []
        for place, how in sorted(self._mounts.items()):
            over = next((made[above] for above in place.parents if above in made), "")
            is_shown = over.endswith("bind")
            is_own = how[1:] == [str(place)]
            if (how[0] == "--symlink" and is_shown) or (is_own and over in (how[0], "--bind")):
                continue
            if how == ["--tmpfs"] and not is_shown:  # there is nothing to hide
                continue
            made[place] = how[0]
            arguments += [*how, str(place)]
        return arguments


def of_tools(box: Box) -> View:
    """The system's programs, those that the user has added, and the project's objects; all read-only."""
    view = View()
    etc = (path for pattern in _ETC for path in glob.glob(f"/etc/{pattern}"))
    for path in (*_SYSTEM, *etc, *box.read_only, *box.objects):
        view.show(path)
    for name in ("passwd", "group", "hosts"):
        view.put(f"/etc/{name}", "--ro-bind", box.fixtures / name)
    for path in box.hidden:
        view.hide(path)
    view.put("/tmp", "--perms", "1777", "--tmpfs")
    view.put("/var/tmp", "--perms", "1777", "--tmpfs")
    return view


def add_programs(view: View, box: Box) -> None:
    """Claude Code, ccmux and its Python, wherever they are installed, and nothing that lies beside them."""
    python = [sys.executable, f"{sys.prefix}/pyvenv.cfg", getattr(sys, "_base_executable", sys.executable)]
    libraries = [f"{base}/{name}" for base in (sys.base_prefix, sys.base_exec_prefix) for name in ("lib", "lib64")]
    for path in (*box.programs, *python, *libraries, str(paths.PACKAGE), str(paths.shipped("hooks"))):
        view.show(path)
