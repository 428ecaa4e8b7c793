"""What a scan of one file finds. It has no secret in it: only masked forms and fingerprints."""

import msgspec
from msgspec import Struct


class Leak(Struct, array_like=True, gc=False):
    fingerprint: str
    masked: str
    shape: int  # its index in masking.SHAPES
    name: str
    offset: int
    where: str
    reached_model: bool
    echo: bool  # in a record that as a rule only repeats another
    time: float | None
    conversation: str  # where the line says so
    line: int = 0
    blob: str = ""  # in checkpoints: the file that it is in, and where that was in the worktree
    path: str = ""


class RiskyCall(Struct, array_like=True, gc=False):
    category: str
    severity: str
    detail: str
    call: str
    time: float | None
    outcome: str = "unknown"
    line: int = 0


class Heading(Struct, array_like=True):
    conversation: str = ""
    title: str = ""
    directory: str = ""
    rank: int = 0  # of the title: the first prompt, then the model's, an agent's and the user's
    started: float | None = None
    active: str = ""
    is_continued: bool = False
    modes: list[str] = []


class Scanned(Struct, array_like=True):
    stamp: tuple[int, int, int] = (0, 0, 0)  # inode, size, and time of change
    read_to: int = 0
    checksum: int = 0
    lines: int = 0
    leaks: list[Leak] = []
    risky_calls: list[RiskyCall] = []
    blobs: list[str] = []  # those that were read, of checkpoints
    heading: Heading = msgspec.field(default_factory=Heading)
