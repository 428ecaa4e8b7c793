"""How a hook asks the launcher for a checkpoint. It imports next to nothing, as the guard loads it for every call."""

import os

SOCKET, TURN = "checkpoints.sock", "turn"  # in the session's `given` folder, which a sandbox can't change
MAX_BYTES = 100_000
PATIENCE_SECONDS = 20  # then the agent goes on without it

_FIELDS = ("hook_event_name", "prompt_id", "session_id")


def before_call(given: str, call: dict[str, object], destroys: bool) -> str:
    """A queued prompt begins its turn with no hook, so the first call of a new turn asks too."""
    try:
        with open(f"{given}/{TURN}") as file:
            is_new = call.get("prompt_id", "") not in ("", file.read()) and "agent_id" not in call
    except OSError:
        is_new = False
    if not (destroys or is_new):
        return ""
    arguments = call.get("tool_input")
    what = arguments.get("command") or arguments.get("file_path") if isinstance(arguments, dict) else ""
    return ask(given, call, str(what or call.get("tool_name")) if destroys else "")


def ask(given: str, event: dict[str, object], label: str) -> str:
    """Waits until it is taken, and returns what the hook should print. A failure must not hold up the agent."""
    import socket  # most calls ask for nothing

    fields = ["" if key == "prompt_id" and "agent_id" in event else str(event.get(key) or "") for key in _FIELDS]
    try:
        os.chdir(given)  # the whole path may be longer than a socket's can be
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE_SECONDS)
            connection.connect(SOCKET)
            connection.sendall("\0".join([*fields, label]).encode(errors="replace")[:MAX_BYTES])
            connection.shutdown(socket.SHUT_WR)
            if event.get("hook_event_name") == "SessionStart":  # Claude Code loads on during the first look
                return ""
            return b"".join(iter(lambda: connection.recv(MAX_BYTES), b"")).decode()
    except TimeoutError:
        return f'{{"systemMessage": "ccmux: the checkpoint took over {PATIENCE_SECONDS} s, so the agent went on"}}'
    except OSError:  # there is no launcher
        return ""
