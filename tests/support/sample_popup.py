"""The smallest popup that uses all of the base, to run in a real terminal."""

import subprocess

from rich.markdown import Markdown
from rich.text import Text

from ccmux.errors import CcmuxError
from ccmux.popups.base import Action, Column, Popup
from ccmux.system import log

HOSTILE = "[bold]x[/] [/oops] \x1b]2;owned\x07\x1b[2Jend"


class Sample(Popup):
    HEADING = "Things"
    COLUMNS = (Column("NAME"), Column("NOTE", shrink=True), Column("SIZE", right=True, optional=True))
    ACTIONS = (
        Action("enter", "pick", "pick"),
        Action("ctrl+r", "rename", "rename"),
        Action("ctrl+x", "delete", "delete"),
        Action("ctrl+e", "edit", "edit"),
        Action("ctrl+f", "fail", "fail", needs_item=False),
    )

    def __init__(self):
        super().__init__()
        self.notes = {f"thing{number:04}": "plain" for number in range(5000)} | {"thing0001": HOSTILE}

    def load(self, limit):
        return list(self.notes.items())[:limit]

    def identify(self, item):
        return item[0]

    def cells(self, item):
        return item[0], item[1], Text(str(len(item[1])), "green")

    def search(self, typed):
        return ["thing4242"] if typed == "needle" else []

    def preview(self, item):
        if item[0] == "thing0002":
            raise CcmuxError("it can't be read")
        lines = "\n".join(f"- line {number}" for number in range(40))
        return Markdown(f"About {item[0]}: {item[1]} [a link](http://localhost/)\n\n{lines}")

    def set_timer(self, *args, **options):
        """None fires, as can happen to any of Textual's on a busy machine."""
        return super().set_timer(*args, **options, pause=True)

    def on_resize(self, event):
        unmasked = "".join(["top", "secret"])
        if event.size.width == 77:
            raise ValueError(len(unmasked))

    def pick(self, item):
        self.leave(item[0])

    def rename(self, item):
        if (note := self.ask(f"A note for {item[0]}", item[1])) is not None:
            self.notes[item[0]] = repr(note)

    def delete(self, item):
        if self.confirm(f"Delete {item[0]}?", item[1]):
            del self.notes[item[0]]
            self.say(f"Deleted {item[0]}")

    def edit(self, item):
        editor = ["sh", "-c", 'echo "editing now" >&2; read line; echo "$line"']
        self.notes[item[0]] = self.suspended(lambda: subprocess.check_output(editor, text=True))

    def fail(self):
        raise CcmuxError("it went [wrong]", "try again")


if __name__ == "__main__":
    log.catch_crashes()
    print("picked", Sample().run())
