"""A sandbox's first process: it bridges a loopback port to the proxy, and runs the command. When it ends, all ends.

Arguments: the descriptor of a socket to the wrapper, the command's role, and the command. The wrapper sends the number
of each signal to pass on. We send a zero on starting, and the number of the signal that killed the command, if one did.
"""

import contextlib
import fcntl
import json
import os
import signal
import socket
import sys
import termios
import threading
from pathlib import Path

from ccmux.sandbox import relay
from ccmux.sandbox.box import CLAUDE, SOCKET
from ccmux.sandbox.credentials import PLACEHOLDER
from ccmux.system import files
from ccmux.system.loose_json import parse_object, part


def main() -> int:
    wrapper, role, command = socket.socket(fileno=int(sys.argv[1])), sys.argv[2], sys.argv[3:]
    wrapper.set_inheritable(False)
    wrapper.send(b"\0")
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    for name, value in {"http_proxy": address, "https_proxy": address, "no_proxy": "localhost,127.0.0.1,::1"}.items():
        os.environ[name] = os.environ[name.upper()] = value
    if role == "agent":
        os.environ["ANTHROPIC_BASE_URL"] = address
        # Else an endpoint or a key in the project's settings would lead Claude Code past the proxy.
        os.environ["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"
        with contextlib.suppress(OSError):
            _answer_first_run_questions()
    child = _spawn(command)
    threading.Thread(target=_bridge, args=(listener,), daemon=True).start()
    threading.Thread(target=_pass_signals, args=(wrapper, child), daemon=True).start()
    while (ended := os.wait())[0] != child:  # the others are orphans
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    if code < 0:
        wrapper.send(bytes([-code]))
    return code if code >= 0 else 128 - code


def _answer_first_run_questions() -> None:
    """Done in here, because the agent may have left a link where the file was."""
    file = Path(CLAUDE, ".claude.json")
    state = parse_object(file.read_bytes()) if file.is_file() else {}
    projects = part(state, "projects")
    project = part(projects, os.getcwd())
    answered = state | {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [PLACEHOLDER[-20:]], "rejected": []},
        "projects": projects | {os.getcwd(): project | {"hasTrustDialogAccepted": True}},
    }
    if answered != state:
        files.write(file, json.dumps(answered))


def _spawn(command: list[str]) -> int:
    started, starting = os.pipe()
    if child := os.fork():
        os.close(starting)
        os.read(started, 1)  # until it has a process group to signal
        return child
    try:
        os.setsid()
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        with contextlib.suppress(OSError):  # it works for the terminal that the wrapper made, and for no other
            fcntl.ioctl(1, termios.TIOCSCTTY, 0)
        os.execvp(command[0], command)
    except OSError as error:
        os.write(2, os.fsencode(f"ccmux: {command[0]} can't start in the sandbox: {error.strerror}\n"))
    finally:
        os._exit(127)


def _bridge(listener: socket.socket) -> None:
    while True:
        with contextlib.suppress(OSError):
            threading.Thread(target=_to_the_proxy, args=(listener.accept()[0],), daemon=True).start()


def _to_the_proxy(client: socket.socket) -> None:
    with client, socket.socket(socket.AF_UNIX) as proxy, contextlib.suppress(OSError):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        proxy.connect(SOCKET)
        relay.join(client, proxy)


def _pass_signals(wrapper: socket.socket, child: int) -> None:
    with contextlib.suppress(ConnectionError):
        while number := wrapper.recv(1):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, number[0])
    os._exit(1)  # the wrapper was killed, perhaps before bwrap had tied our life to it
