"""Each can be read on a light background and on a dark one."""

from ccmux.sessions.lifecycle import State

STATES = dict.fromkeys(State, "") | {
    State.WORKING: "cyan",
    State.WAITING: "bold magenta",
    State.LIMITED: "yellow",
    State.UNREACHABLE: "yellow",
    State.DONE: "green",
    State.FAILED: "bold red",
    State.STOPPED: "dim",
    State.CLOSED: "dim",
}
SEVERITIES = {"high": "bold red", "medium": "yellow", "low": "dim"}
