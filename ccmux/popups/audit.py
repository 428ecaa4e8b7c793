"""The audit's findings, worst first, and what can be done about each."""

from collections.abc import Callable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ccmux import config, paths, text
from ccmux.audit import dismissals, redaction, report, severity
from ccmux.audit.report import Report, Secret
from ccmux.display import redactions, styles
from ccmux.errors import CcmuxError
from ccmux.history import conversations
from ccmux.history.conversations import Conversation
from ccmux.popups.base import Action, Cell, Column, Popup
from ccmux.workflows import conversation_changes, resume

Finding = Secret | report.Action

_OUTCOMES = {
    "ran": "It ran.",
    "blocked": "The guard or another hook blocked it.",
    "refused": "You refused it.",
    "denied": "Claude Code's permissions denied it.",
    "interrupted": "It was interrupted, and may have run in part.",
    "not run": "Claude Code did not run it.",
    "unknown": "The transcript has no result for it.",
}
_PLACES = 20


class Audit(Popup[Finding, resume.Outcome]):
    HEADING = "Audit"
    COLUMNS = (
        Column("SEVERITY"),
        Column("KIND", shrink=True),
        Column("WHAT", shrink=True),
        Column("OUTCOME"),
        Column("WHERE", shrink=True, optional=True),
    )
    ACTIONS = (
        Action("enter", "open", "open_conversation"),
        Action("ctrl+r", "redact", "redact"),
        Action("ctrl+d", "dismiss", "set_aside"),
        Action("ctrl+x", "trash", "trash"),
        Action("tab", "dismissed", "toggle_dismissed", needs_item=False),
    )
    EMPTY = "Nothing was found."

    def __init__(self, make: Callable[[], Report], dismissed: bool) -> None:
        """`make` gives the dismissed findings too, and `dismissed` says whether they are shown at first."""
        super().__init__()
        self._make, self._shows_dismissed = make, dismissed
        self._report = Report([], [], {}, {}, {})
        self._conversations: dict[str, Conversation] = {}

    def load(self, limit: int | None) -> Sequence[Finding]:
        self._report = self._make().narrowed(dismissed=self._shows_dismissed)
        self._conversations = {each.id: each for each in reversed(conversations.load())}
        return sorted(self._report.findings, key=lambda finding: severity.rank(finding.severity))[:limit]

    def identify(self, item: Finding) -> str:
        return item.fingerprint

    def cells(self, item: Finding) -> Sequence[Cell]:
        if isinstance(item, Secret):
            what, outcome = item.masked, "sent" if item.reached_model else "on disk"
        else:
            what, outcome = item.detail, item.outcome
        titles = _sessions(item)[:1] or [each.title for each in self._holders(item)[:1]]
        level = Text(item.severity, styles.SEVERITIES[item.severity])
        kind = (item.name if isinstance(item, Secret) else None) or item.category
        return level, kind, what, "dismissed" if item.dismissed else outcome, Text("".join(titles), "dim")

    def words(self, item: Finding) -> str:
        holders = (f"{each.id} {each.directory} {each.title}" for each in self._holders(item))
        return " ".join([item.fingerprint, item.category, *_sessions(item), *holders])

    def preview(self, item: Finding) -> RenderableType:
        heading = Text.assemble((item.category, styles.SEVERITIES[item.severity]), "  ", (item.fingerprint, "dim"))
        return Group(heading, *(self._about_secret(item) if isinstance(item, Secret) else self._about_action(item)))

    def open_conversation(self, item: Finding) -> None:
        its = self._require_holders(item)[0]
        self.leave(
            resume.resume(config.load(), its._replace(process=conversations.running().get(its.key)), self.reporter)
        )

    def redact(self, item: Finding) -> None:
        if not isinstance(item, Secret):
            raise CcmuxError("only a secret can be redacted", "dismiss this finding, or trash its conversation")
        self.say("Looking for copies…")
        plan = redaction.plan(self._report, [item], conversation_changes.running())
        with_saved_work = bool(plan.saved_work) and self.confirm(
            "Redact saved work too? It could not be had back as it was.", "\n".join(redactions.saved(plan.saved_work))
        )
        if with_saved_work:
            plan = redaction.plan(self._report, [item], conversation_changes.running(), saved_work=True)
        outcome, said = redaction.Outcome({}, plan.running, plan.failed), []
        if plan.files:
            if not self.confirm(
                redactions.question(plan), "\n".join([*redactions.warnings(plan), *redactions.files(plan)])
            ):
                self.say("")
                return
            outcome = redaction.apply(plan, conversation_changes.running())
            said.append(redactions.done(outcome))
        said += (*redactions.left(outcome), *(f"Left {line}." for line in redactions.saved(plan.saved_work)))
        said += (f"Could not redact {paths.tilde(path)}: {why}" for path, why in outcome.failed.items())
        self.say("\n".join([*said, f"Rotate it all the same: {item.rotate}"]))

    def set_aside(self, item: Finding) -> None:
        (dismissals.remove if item.dismissed else dismissals.add)(self._report.with_repeats([item.fingerprint]))
        self.say("" if item.dismissed or self._shows_dismissed else "Dismissed. To undo: tab, then ^d on it.")

    def toggle_dismissed(self) -> None:
        self._shows_dismissed = not self._shows_dismissed
        self.say("Showing dismissed findings too; ^d brings one back." * self._shows_dismissed)

    def trash(self, item: Finding) -> None:
        holders = self._require_holders(item)
        names = "\n".join(f"{each.short_id}  {text.one_line(each.title, 70)}" for each in holders)
        if self.confirm(f"Move {text.count(len(holders), 'conversation')} to the trash?", names):
            conversation_changes.remove(holders)
            stays = " The secret is there too, until you redact it: ^r." * isinstance(item, Secret)
            self.say(f"Moved to the trash.{stays}")

    def _holders(self, item: Finding) -> list[Conversation]:
        names = [place.conversation for place in item.places] if isinstance(item, Secret) else [item.conversation]
        return [self._conversations[name] for name in dict.fromkeys(names) if name in self._conversations]

    def _require_holders(self, item: Finding) -> list[Conversation]:
        if holders := self._holders(item):
            return holders
        raise CcmuxError("no conversation holds this", "the preview shows where it is")

    def _about_secret(self, secret: Secret) -> Iterator[Text]:
        yield Text(f"{secret.masked} {'reached the model' if secret.reached_model else 'is only on disk'}.")
        yield Text(f"Rotate: {secret.rotate}")
        for place in secret.places[:_PLACES]:
            yield self._place(place.where, place)
            context = Text(self._report.context(secret, place))
            context.highlight_words([secret.masked], "reverse")
            yield context
        if len(secret.places) > _PLACES:
            yield Text(f"\nand {text.count(len(secret.places) - _PLACES, 'more place')}", "dim")

    def _about_action(self, action: report.Action) -> Iterator[Text]:
        yield Text(action.detail, "cyan")
        yield Text(_OUTCOMES[action.outcome])
        yield self._place((action.time or "")[:10], action)

    def _place(self, label: str, at: report.Place | report.Action) -> Text:
        its, where = self._conversations.get(at.conversation or ""), paths.tilde(at.file)
        if its and its.path == at.file:
            where = f"{its.short_id} {text.one_line(its.title, 40)}"
        elif isinstance(at, report.Place) and at.path:
            where = at.path
        session = f"  {at.session}" if at.session else ""
        return Text.assemble("\n", (label, "bold"), session, (f"  {where}, line {at.line}", "dim"))


def _sessions(item: Finding) -> list[str]:
    names = [place.session for place in item.places] if isinstance(item, Secret) else [item.session]
    return list(dict.fromkeys(filter(None, names)))
