import click

from ccmux import paths, text
from ccmux.audit import redaction, report
from ccmux.cli import findings, options, output
from ccmux.cli.shell import Shell
from ccmux.display import redactions
from ccmux.errors import BadInput, CcmuxError
from ccmux.workflows import conversation_changes


@click.command("redact", epilog=options.examples("ccmux redact 3fa1c2d4e5f6", "ccmux redact --all"))
@click.argument("fingerprints", nargs=-1, metavar="[FINGERPRINT]...")
@click.option("-a", "--all", "every", is_flag=True, help="Every secret, of any severity, that is not dismissed.")
@click.option(
    "--saved-work", is_flag=True, help="Also closed sessions' saved files; and delete checkpoints that hold it."
)
@options.yes_flag
def command(fingerprints: tuple[str, ...], every: bool, saved_work: bool, yes: bool) -> None:
    """Replace every copy of a secret with [REDACTED], after a preview.

    It cleans transcripts, tool output, prompt and file history, memories, logs and the trash, and keeps no backup.
    Running conversations are skipped. The secret must still be rotated.
    """
    if bool(fingerprints) == every:
        raise BadInput("give either fingerprints or --all", "ccmux audit shows each secret's fingerprint")
    audit = findings.audit()
    known = {secret.fingerprint: secret for secret in audit.secrets}
    chosen = [known[name] for name in report.resolve(fingerprints, known, "secret")]
    if every:
        chosen = [secret for secret in audit.secrets if not secret.dismissed]
        if dismissed := [secret.fingerprint for secret in audit.secrets if secret.dismissed]:
            output.say(f"Dismissed secrets are redacted only when named: {text.some(dismissed, 10)}")
    plan = redaction.plan(audit, chosen, conversation_changes.running(), saved_work=saved_work, reporter=Shell())
    outcome = redaction.Outcome({}, plan.running, plan.failed if chosen else audit.unreadable)
    if plan.files:
        output.result_styled([*map(findings.secret_line, chosen), "", *map(text.plain, redactions.files(plan)), ""])
        for line in redactions.warnings(plan):
            output.say(line)
        output.require_yes(redactions.question(plan), yes)
        outcome = redaction.apply(plan, conversation_changes.running(), Shell())
    output.say(redactions.done(outcome) if plan.files else "Nothing was changed." if chosen else "No secret was found.")
    for line in (*redactions.left(outcome), *(f"Left {line}." for line in redactions.saved(plan.saved_work))):
        output.say(line)
    if plan.saved_work:
        output.say("To redact saved work too, add --saved-work.")
    if chosen:
        output.say("Redacting revokes nothing, and your backups still hold copies. Rotate:")
        for secret in chosen:
            output.say(f"  {secret.name or secret.category} {secret.masked}: {secret.rotate}")
    if outcome.failed:
        raise CcmuxError(
            "\n".join(f"could not redact {paths.tilde(path)}: {why}" for path, why in outcome.failed.items()),
            "see to that, and run the command again",
        )
