"""What `audit`, `redact` and `posture` share: severities, and the printed report."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import click

from ccmux import paths, text
from ccmux.audit.report import Action, Place, Report, Secret
from ccmux.audit.severity import SEVERITIES
from ccmux.cli import output
from ccmux.cli.shell import Shell
from ccmux.display import styles
from ccmux.workflows import audit as audit_workflow

SEVERITY = click.Choice(SEVERITIES[::-1])

_INDENT = " " * 10


def min_severity(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--min-severity", type=SEVERITY, default=default, help=f"Leave out lesser findings ({default})."
    )


def audit(chosen: Collection[str] | None = None) -> Report:
    return audit_workflow.make(chosen, Shell())


def styled(words: str, style: str = "") -> str:
    return output.styled(text.plain(words), style)


def label(severity: str) -> str:
    return styled(f"  {severity:8}", styles.SEVERITIES[severity])


def row(severity: str, what: str, detail: str) -> str:
    """The detail, which is styled already, goes on a line of its own if it does not fit beside the rest."""
    fits = len(click.unstyle(f"{_INDENT}{what}  {detail}")) <= output.screen_width()
    return label(severity) + (f"{what}  {detail}" if fits else f"{what.rstrip()}\n{_INDENT}{detail}")


def tally(severities: Iterable[str]) -> str:
    counts = Counter(severities)
    return ", ".join(f"{counts[level]:,} {level}" for level in SEVERITIES if counts[level])


def secret_line(secret: Secret) -> str:
    exposure = styled("reached the model", "red") if secret.reached_model else "only on disk"
    name = styled(f"{secret.name or secret.category}  {secret.masked}", "bold")
    return row(secret.severity, f"{secret.fingerprint}  {name}", exposure + "  dismissed" * secret.dismissed)


def show_audit(shown: Report, everything: Report, most: int) -> None:
    titles = {name: heading.title for name, heading in shown.conversations.items()}
    lines = [styled("Secrets", "bold")] if shown.secrets else []
    for secret in shown.secrets:
        lines += secret_line(secret), f"{_INDENT}rotate: {secret.rotate}"
        lines += [*_at_most(most, list(_places(secret, titles))), ""]
    by_conversation: dict[str, list[Action]] = {}
    for action in shown.actions:
        by_conversation.setdefault(action.conversation or "", []).append(action)
    for name, actions in by_conversation.items():
        heading = f"Actions in {_whose(actions[0].session, name)}  {text.one_line(titles.get(name, ''), 50)}"
        modes = ", ".join(shown.conversations[name].modes if name in titles else ())
        lines.append(styled(heading, "bold") + styled(modes and f"  ({modes})", "dim"))
        lines += [*_at_most(most, list(_actions(actions))), ""]
    output.result_styled([*lines, _summary(shown)])
    dismissed = sum(each.dismissed for each in everything.findings) - sum(each.dismissed for each in shown.findings)
    lesser = len(everything.findings) - len(shown.findings) - dismissed
    left_out = (
        lesser and f"{lesser:,} lesser (--min-severity low)",
        dismissed and f"{dismissed:,} dismissed (--dismissed)",
    )
    if any(left_out):
        output.say(f"Not shown: {', '.join(map(str, filter(None, left_out)))}.")
    if shown.secrets:
        output.say("Rotate each secret, then remove its copies: ccmux redact FINGERPRINT")


def _places(secret: Secret, titles: dict[str, str]) -> Iterator[str]:
    grouped: dict[tuple[str, str, str], list[Place]] = {}
    for place in secret.places:
        grouped.setdefault((place.conversation or "", place.path or place.file, place.where), []).append(place)
    for (conversation, file, where), places in grouped.items():
        lines = list(dict.fromkeys(str(place.line) for place in places))
        numbers = f"line{'s' * (len(lines) > 1)} {text.some(lines, 5)}"
        name, session = os.path.basename(file), places[0].session
        if not conversation or where == "trash":
            said = ", ".join(filter(None, (where, session, (places[0].path or paths.tilde(file)).replace("\n", " "))))
            yield styled(f"{_INDENT}{said} {numbers}")
            continue
        within = "" if name.startswith(conversation) else f"{name} "
        said = f"{_INDENT}{where}, {_whose(session, conversation)} {within}{numbers}  "
        room = min(50, output.screen_width() - len(said))
        title = text.one_line(titles.get(conversation, ""), room) if room >= 10 else ""
        yield styled(said) + styled(title, "dim") if title else styled(said.rstrip())


def _whose(session: str | None, conversation: str) -> str:
    return f"{session} ({conversation[:8]})" if session else conversation[:8]


def _actions(actions: list[Action]) -> Iterator[str]:
    grouped: dict[tuple[object, ...], list[Action]] = {}
    for action in actions:
        grouped.setdefault(action.sameness, []).append(action)
    for action, *repeats in grouped.values():
        times = f" x{len(repeats) + 1}" if repeats else ""
        what = f"{action.fingerprint}  {action.category}{times}  {action.outcome}{'  dismissed' * action.dismissed}"
        yield row(action.severity, what, styled(action.detail, "cyan"))


def _at_most(most: int, lines: list[str]) -> list[str]:
    more = [styled(f"{_INDENT}and {len(lines) - most:,} more (--max)", "dim")]
    return lines if len(lines) <= most else lines[:most] + more


def _summary(shown: Report) -> str:
    size = text.size(sum(source.size for source in shown.scanned.values()))
    scope = f"{text.count(len(shown.conversations), 'conversation')} ({text.count(len(shown.scanned), 'file')}, {size})"
    if not shown.findings:
        return f"Nothing found in {scope}."
    counts = ((len(shown.secrets), "secret"), (len(shown.actions), "risky action"))
    kinds = " and ".join(text.count(*each) for each in counts if each[0])
    return f"Scanned {scope}.\n" + styled(f"{kinds}: {tally(each.severity for each in shown.findings)}.", "bold")
