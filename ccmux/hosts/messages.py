"""What `ccmux __host` reads and writes: one line of JSON in, and lines of JSON out."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ccmux import __version__, config_schema
from ccmux.agents.landing import Facts

MAX_LINE = 32_000_000
CHUNK = 1_000_000
READ_ONLY = ("attach", "peek", "diff", "turns", "path", "logs")  # a repeat of any other command may need a token
OFFERS = "refs/ccmux/offers/"
WANTS_MERGE = 10  # the exit status of a review from which the user wants to merge

Hash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]


class Message(msgspec.Struct, tag=True, frozen=True):
    pass


# What a host can be asked


class Command(Message, frozen=True):
    """A command of the shell, with its parameters as click has parsed them."""

    name: str
    parameters: dict[str, Any]
    columns: int = 80
    can_ask: bool = True


class Verb(Message, frozen=True):
    """A function of `verbs`, on the session with this id. Gives what it returns."""

    name: str
    id: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Survey(Message, frozen=True):
    """Gives the rows at once; then again with their changes and costs, or each time that they change."""

    closed: bool = False
    details: bool = False
    follow: bool = False


class Check(Message, frozen=True):
    """Gives the findings of `doctor`."""


class File(msgspec.Struct, frozen=True):
    content: bytes
    executable: bool


class Keep(Message, frozen=True):
    """Makes the repository of a project, or brings its set-up up to date. Gives its path."""

    key: str
    project: str
    git_config: dict[str, str]
    object_format: str
    commands: config_schema.ProjectFile
    answers: dict[str, Any]
    files: dict[str, File]
    needs_login: bool


class Start(Message, frozen=True):
    """Gives the new session's row."""

    request: dict[str, Any]  # a `create.Request`, whose module is too slow for a survey to load


class View(Message, frozen=True):
    """On a terminal: shows a session's window."""

    name: str


class Shell(Message, frozen=True):
    """On a terminal: a shell in a session's worktree."""

    id: str


class Test(Message, frozen=True):
    """Runs `preMerge` on a commit, in a sandbox. Gives the failure, if any."""

    repo: str
    commit: str


Operation = Command | Verb | Survey | Check | Keep | Start | View | Shell | Test


class Call(msgspec.Struct, frozen=True):
    operation: msgspec.Raw  # read only if the versions agree
    token: str = ""  # for an operation that changes something: a second call with it gets the first one's replies
    version: str = __version__


# What it replies


class Offered(msgspec.Struct, frozen=True):
    """Work that is ready to be fetched from `OFFERS`."""

    commit: Hash
    branch: str
    base: Hash
    task: str
    facts: Facts


class Hello(Message, frozen=True):
    version: str
    cores: int


class Output(Message, frozen=True):
    data: bytes


class Narration(Message, frozen=True):
    data: bytes


class Value(Message, frozen=True):
    value: Any


class Question(Message, frozen=True):
    """The caller answers with a line: true, false, or null if it has nobody to ask."""

    question: str
    detail: str
    is_offer: bool


class Exit(Message, frozen=True):
    code: int


Reply = Hello | Output | Narration | Value | Question | Exit


def line(message: object) -> bytes:
    return msgspec.json.encode(message, enc_hook=os.fspath) + b"\n"


def as_path(kind: type, given: Any) -> Path:
    """For msgspec's `dec_hook`: a path is all that we send and it does not know."""
    return Path(given)


def release(version: str) -> list[str]:
    """Two machines work together if they have the same."""
    return version.split(".")[:2]
