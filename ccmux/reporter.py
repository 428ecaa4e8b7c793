"""How code below the command line tells of its work, and asks."""


class Reporter:
    """The shell, the popups and the server each have a kind. This one has nobody to talk to, and says no."""

    can_ask = False

    def __init__(self) -> None:
        self._notes: dict[str, None] = {}

    def progress(self, line: str) -> None:
        """What is going on now. The next line may take its place."""

    def advance(self, label: str, done: int, total: int) -> None:
        """How far a long job has come. It starts at 0."""

    def note(self, line: str) -> None:
        """Something to know about the outcome. It is shown once, with that outcome."""
        self._notes[line] = None

    def confirm(self, question: str, detail: str = "") -> bool:
        return False

    def offer(self, question: str, detail: str = "") -> bool | None:
        """A question that the work can do without, and that no `-y` answers. None if there is nobody to ask."""
        return None

    def take_notes(self) -> list[str]:
        notes, self._notes = list(self._notes), {}
        return notes
