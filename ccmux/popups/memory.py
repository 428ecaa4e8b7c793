"""The popup of memories."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux import paths, text
from ccmux.display import labels
from ccmux.history import masked, memories, memory_changes
from ccmux.history.memories import Memory
from ccmux.popups.base import Action, Cell, Column, Popup
from ccmux.popups.widgets import markdown


class Memories(Popup[Memory, None]):
    HEADING = "Memories"
    EMPTY = "There are none."
    COLUMNS = (
        Column("TYPE", optional=True),
        Column("MEMORY", shrink=True),
        Column("DESCRIPTION", shrink=True),
        Column(""),
    )
    ACTIONS = (
        Action("enter", "edit", "edit"),
        Action("ctrl+p", "promote", "promote"),
        Action("ctrl+t", "move", "move"),
        Action("ctrl+x", "delete", "delete"),
        Action("ctrl+f", "fix indexes", "fix", needs_item=False),
        Action("tab", "duplicates", "toggle_duplicates", needs_item=False),
    )

    def __init__(self) -> None:
        super().__init__()
        self._only_duplicates = False
        self._groups: list[memories.Duplicates] = []

    def load(self, limit: int | None) -> Sequence[Memory]:
        known = memories.load()
        self._groups = memories.duplicates(known)
        if self._only_duplicates:
            return list(dict.fromkeys(memory for group in self._groups for memory in group.memories))
        return known[:limit]

    def identify(self, item: Memory) -> str:
        return str(item.path)

    def cells(self, item: Memory) -> Sequence[Cell]:
        return masked.line(item.type, 12), item.label, masked.line(item.description, 200), Text(item.marker, "yellow")

    def words(self, item: Memory) -> str:
        return item.words

    def preview(self, item: Memory) -> RenderableType:
        alike = (
            f"{group.title}: {text.some([other.label for other in group.memories if other != item])}"
            for group in self._groups
            if item in group.memories
        )
        return Group(
            Text.assemble((masked.line(item.name, 100), "bold"), (f"  {labels.folder(item.project or '~')}", "dim")),
            Text(masked.line(item.description, 500)),
            *(Text(line, "yellow") for line in (*memories.problems([item]), *alike)),
            Text(),
            markdown(masked.whole(item.body)),
        )

    def edit(self, item: Memory) -> None:
        self.suspended(lambda: memory_changes.edit(item))

    def promote(self, item: Memory) -> None:
        where = paths.tilde(memory_changes.instructions())
        if self.confirm(f"Append this to {where}?", masked.whole(memory_changes.promotion([item]))):
            backup = memory_changes.promote([item], move=False)
            self.say(f"Appended to {where}" + (f"; the old file is {backup.name}" if backup else ""))

    def move(self, item: Memory) -> None:
        if folder := self.ask(f"Move {item.label} to the project in this folder:"):
            moves = memory_changes.plan_moves([(item, Path())], folder.strip())
            memory_changes.move(moves)
            self.say(f"Moved to {paths.tilde(moves[0].project)}" if moves else "It is there already.")

    def delete(self, item: Memory) -> None:
        if self.confirm(f"Move {item.label} to the trash?", masked.line(item.description, 500)):
            memory_changes.remove([item])
            self.say(f"Moved to the trash. To undo: ccmux trash restore {item.label}")

    def fix(self) -> None:
        repairs = memory_changes.plan_repairs()
        what = text.count(len(repairs), "index", "indexes")
        if not repairs:
            self.say("\n".join(memories.problems(memories.load())) or "Every index is in step.")
        elif self.confirm(f"Repair {what}?", "\n".join(repair.summary for repair in repairs)):
            memory_changes.repair(repairs)
            self.say(f"Repaired {what}")

    def toggle_duplicates(self) -> None:
        self._only_duplicates = not self._only_duplicates
        self.say("Showing only duplicates; tab shows all again." * self._only_duplicates)
