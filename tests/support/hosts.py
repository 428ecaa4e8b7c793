"""Another machine: a lab of its own behind a real sshd on loopback."""

import contextlib
import getpass
import json
import os
import shlex
import shutil
import socket
from pathlib import Path

import psutil

from tests.support.lab import Lab, put, wait_for


class Machine(Lab):
    """The user of `home` can reach it as `name`, and has it in ccmux's config."""

    def __init__(self, user, name, api=None, **options):
        super().__init__(user.bin.joinpath("ccmux").readlink())
        self.user, self.name, self.log = user, name, self.root / "sshd.log"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        key = _give_an_ssh_client(user)
        self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.root / "key")
        shutil.copy(f"{key}.pub", self.root / "authorized")
        with (user.home / ".ssh/known_hosts").open("a") as known:
            known.write(f"[127.0.0.1]:{self.port} {(self.root / 'key.pub').read_text()}")
        with (user.home / ".ssh/config").open("a") as config:
            config.write(f"Host {name}\nHostName 127.0.0.1\nPort {self.port}\nUser {getpass.getuser()}\n")
        if api:
            self.use_real_claude(api)
        self.set(ssh=name, **options)
        self.start()

    def set(self, **options):
        file = self.user.home / ".ccmux/config.json"
        settings = json.loads(file.read_text()) if file.exists() else {}
        settings.setdefault("hosts", {}).setdefault(self.name, {}).update(options)
        self.user.configure(**settings)

    def start(self):
        """With the environment as it is now. It accepts any variable and any forwarding, so that a leak would show."""
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.root / "key",
            "AuthorizedKeysFile": self.root / "authorized",
            "SetEnv": " ".join(shlex.quote(f"{name}={value}") for name, value in self.env.items() if name != "TERM"),
            "ForceCommand": 'cd && eval "$SSH_ORIGINAL_COMMAND"',
            "AcceptEnv": "*",
            "PidFile": "none",
            **dict.fromkeys(("UsePAM", "StrictModes", "PermitUserRC", "PasswordAuthentication", "PrintLastLog"), "no"),
        }
        put(self.root / "sshd_config", "".join(f"{key} {value}\n" for key, value in settings.items()))
        if not os.getuid():
            Path("/run/sshd").mkdir(exist_ok=True)
        self.sshd = self.spawn("/usr/sbin/sshd", "-D", "-f", self.root / "sshd_config", "-E", self.log)
        wait_for(self._listens, lambda: f"sshd: {self.log.read_text()}")

    def _listens(self):
        return any(each.status == psutil.CONN_LISTEN for each in psutil.Process(self.sshd.pid).net_connections())

    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def _connections(self):
        return [each for each in psutil.Process(self.sshd.pid).children(recursive=True) if "sshd" in each.name()]

    def cut(self):
        for process in self._connections():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        check = ("ssh", "-S", self.user.home / f".ccmux/hosts/{self.name}/socket", "-O", "check", self.name)
        wait_for(lambda: self.user.run(*check, check=False).returncode, "the shared connection to end")

    def stop(self):
        psutil.Process(self.sshd.pid).suspend()  # a connection that it took now would outlive it, and hold its pipes
        self.cut()
        self.sshd.kill()
        self.sshd.communicate()

    @contextlib.contextmanager
    def frozen(self):
        processes = [psutil.Process(self.sshd.pid), *self._connections()]
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in processes:
                process.resume()

    def __exit__(self, *exception):
        if self.sshd.poll() is None:  # sshd overwrites its environment with its title, and so its mark
            psutil.Process(self.sshd.pid).suspend()
            for process in [*self._connections(), self.sshd]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.sshd.communicate()
        super().__exit__()


def _give_an_ssh_client(lab):
    """ssh finds its files by the account, not by HOME. A later -F wins over this one."""
    folder = lab.home / ".ssh"
    if not folder.exists():
        files = {"IdentityFile": folder / "key", "UserKnownHostsFile": folder / "known_hosts"}
        careless = {"ForwardAgent": "yes", "SendEnv": "*", "GlobalKnownHostsFile": "none"}
        put(folder / "config", "".join(f"{key} {value}\n" for key, value in (files | careless).items()))
        lab.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        lab.program("ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/config "$@"\n')
    return folder / "key"
