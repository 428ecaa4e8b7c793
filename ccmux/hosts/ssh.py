"""One shared connection for each host. Only the ssh that makes it sees the user's config and environment."""

import contextlib
import fcntl
import os
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import IO, NamedTuple

from ccmux import config, config_schema, paths, text
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError, NotFound
from ccmux.system import files, log
from ccmux.system.git import Git

PATIENCE = 15  # seconds, for a host that the user has named, when nothing else waits

# On the command line, these win over the user's config. None of them touches the checking of host keys.
_MASTER = (
    *("ControlMaster=auto", "ControlPath=socket", "ControlPersist=10m", "ClearAllForwardings=yes", "Tunnel=no"),
    *("ForwardAgent=no", "ForwardX11=no", "GSSAPIDelegateCredentials=no", "RemoteCommand=none", "RequestTTY=no"),
    *("ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3", "BatchMode=yes"),
)
# With no config it forwards and sends nothing, and if the shared connection is gone it makes none of its own.
_CLIENT = ("ssh", "-F", os.devnull, "-o", "ProxyCommand=false", "-e", "none")
# pipx, uv and Claude Code install there, and the shell that sshd starts has read no profile.
_DEFAULT_COMMAND = """sh -c 'PATH=$PATH:$HOME/.local/bin; exec ccmux "$@"' sh"""


class Unreachable(CcmuxError):
    """Whatever was asked of the host, it may or may not have done it."""


class Host(NamedTuple):
    name: str
    options: config_schema.Host

    @property
    def folder(self) -> Path:
        """ssh runs in it, as the whole path of a socket may be no longer than 104 bytes."""
        return files.private_folder(paths.ccmux_dir() / "hosts" / self.name)

    @property
    def destination(self) -> str:
        return self.options.ssh or self.name


def every(settings: Config) -> list[Host]:
    return [Host(*entry) for entry in settings.hosts.items()]


def configured() -> list[Host]:
    """For what must work with a broken config too."""
    with log.suppress(config.ConfigError):
        return every(config.load())
    return []


def find(settings: Config, name: str) -> Host:
    if name not in settings.hosts:
        fix = f"add it: ccmux config set hosts.{name}.ssh USER@ADDRESS"
        raise NotFound(f"there is no host {name}", text.did_you_mean(name, settings.hosts) or fix)
    return Host(name, settings.hosts[name])


def connect(host: Host, seconds: float = PATIENCE) -> None:
    """An attempt that outlasts `seconds` goes on, for the next caller."""
    if not shutil.which("ssh"):
        raise Unreachable("ssh is not installed, or not on PATH", "install OpenSSH")
    if not _control(host, "check").returncode:
        return
    deadline, errors = time.monotonic() + seconds, host.folder / "errors"
    # As its stdin, ssh holds this lock until it has connected or given up.
    with open(host.folder / "connecting", "ab") as lock, contextlib.suppress(subprocess.TimeoutExpired):
        _take(lock, deadline)
        if not _control(host, "check").returncode:
            return
        with errors.open("wb") as complaints:
            master = subprocess.Popen(
                ["ssh", "-f", "-N", *(f"-o{option}" for option in _MASTER), "--", host.destination],
                cwd=host.folder,
                stdin=lock,
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                start_new_session=True,
            )
        if master.wait(max(0, deadline - time.monotonic())):
            raise _refusal(host, errors.read_text(errors="replace"))
        return
    raise silent(host)


def silent(host: Host) -> Unreachable:
    return Unreachable(f"{host.name} does not answer", f"see whether it is up: ssh {host.destination}")


def command(host: Host, *words: str, terminal: bool = False) -> list[str]:
    """To be run in `host.folder`. The host's shell reads the words, so they must be ours."""
    program = _DEFAULT_COMMAND if host.options.command == "ccmux" else host.options.command
    return [*_CLIENT, "-S", "socket", "-qtt" if terminal else "-T", host.name, " ".join([program, *words])]


def git(host: Host, repo: Path) -> Git:
    """One that reaches a `url` through the shared connection, and checks the objects that it is given."""
    client = f"cd {shlex.quote(str(host.folder))} && exec {shlex.join(_CLIENT)} -S socket"
    options = ["-c", "transfer.fsckObjects=true", "-c", "protocol.ssh.allow=always"]
    return Git(repo, options, {"GIT_SSH_COMMAND": client, "GIT_SSH_VARIANT": "simple"})


def url(host: Host, path: str) -> str:
    """Of a repository whose path the host has told us. git quotes it for the shell there."""
    return f"{host.name}:/{path.lstrip('/')}"


def forward(host: Host, port: int) -> int:
    """The port on our loopback that leads to the host's, for as long as the connection lasts: the same, if free."""
    connect(host)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        spare: int = probe.getsockname()[1]
    for ours in (port, spare):
        if not (done := _control(host, "forward", "-L", f"127.0.0.1:{ours}:localhost:{port}")).returncode:
            return ours
    raise CcmuxError(f"port {port} of {host.name} could not be forwarded", text.one_line(done.stderr, 300))


def _control(host: Host, order: str, *options: str) -> "subprocess.CompletedProcess[str]":
    line = [*_CLIENT, "-S", "socket", "-O", order, *options, host.name]
    try:
        return subprocess.run(
            line, cwd=host.folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=2
        )
    except subprocess.TimeoutExpired:
        raise silent(host) from None


def _take(lock: IO[bytes], deadline: float) -> None:
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)
    raise subprocess.TimeoutExpired("ssh", 0)


def _refusal(host: Host, said: str) -> Unreachable:
    fixes = {
        "Host key verification failed": f"check its key, and accept it once: ssh {host.destination}",
        "Permission denied": f"load your key with ssh-add, or install it there: ssh-copy-id {host.destination}",
    }
    fix = next((fix for sign, fix in fixes.items() if sign in said), silent(host).fix)
    return Unreachable(f"{host.name} is unreachable: {text.one_line(said.strip().split(chr(10))[-1], 200)}", fix)
