"""Commands that are known by their words alone: those of the blocklist, and the user's own rules."""

import os

from ccmux.guard import credentials
from ccmux.guard.arguments import Arguments
from ccmux.guard.case import Case
from ccmux.guard.checks import exposure, patterns
from ccmux.guard.checks.commands import BLOCKLIST
from ccmux.guard.checks.local_commands import LOCAL_BLOCKLIST
from ccmux.guard.rules import users_rule
from ccmux.guard.shell.command import Command
from ccmux.guard.shell.wrappers import SHELLS

# Also in a run that nobody watches, since they push.
_UNATTENDED = ("ccmux pr !--status", "gh repo sync|fork")
_CHANGES_A_SERVER = (
    "docker rm|stop|restart|kill",
    "docker compose up|down|stop|restart",
    "git pull|reset|clean|checkout|restore",
    "sed -i*",
)
# Whatever the program, one that has to be told not to ask takes this for something that can't be undone.
_SKIPS_ITS_QUESTION = "* ... delete|destroy|terminate|purge|wipe|drop -y|--yes|--force|--confirm|--no-confirm"
_TAKE_TEXT = ("echo", "printf", "grep", "rg")
_TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "deno", "make", "just", "task", "mise", "rake", "turbo", "nx", "poe")
_RUNNERS_VALUED = "-C -f -w -F --file --filter --workspace --prefix --cwd --dir"
_SEPARATORS = str.maketrans("-_:.", "    ")
# Words in the name of a script or a task.
_HARMLESS = "test tests spec check lint verify validate status logs dry plan local notes env"
_EMPTIES = {"reset", "drop", "wipe", "nuke", "truncate", "purge", "fresh", "flush"}
_DATA = {"db", "database", "tables", "schema", "migrate", "prisma", "supabase"}
_REHEARSALS = ("--help", "--dry-run", "--dryrun", "--dry-run=client", "--dry-run=server", "--dry-run=true", "-help")
_FAMILIES = ("mkfs.", "newfs_", "docker-credential-", "git-credential-")  # the only programs that are listed by a glob

_by_program: dict[str, list[tuple[str, str]]] = {}  # filled on demand, as a call names few programs


def check(command: Command, case: Case) -> None:
    if any(arg in _REHEARSALS for arg in command.args):
        return
    if command.program in ("aws", "gcloud") and "help" in (*command.args[:1], *command.args[-1:]):
        return
    is_compose = command.program == "docker-compose"
    listed = Command(["docker", "compose", *command.args], command.scope) if is_compose else command
    broken = [rule for rule, pattern in _suspected(listed, command.place) if patterns.matches(pattern, listed)]
    for rule in (*filter(None, map(_rule_for_script, _scripts(command))), *broken):
        if not _is_excused(rule, command, case):
            case.report(rule, command.text)
    if not (case.policy and command.words):
        return
    if case.policy.unattended and any(patterns.matches(pattern, command) for pattern in _UNATTENDED):
        case.report("unattended", command.text)
    for own in case.policy.block:
        if patterns.matches(own["command"], command):
            case.report(own["name"], command.text, rule=users_rule(own["command"], own["advice"]))


def fetches_a_secret(command: Command) -> bool:
    known = _patterns_of(command.program)
    return any(rule == "print-secret" and patterns.matches(line, command) for rule, line in known)


def _suspected(command: Command, place: str) -> list[tuple[str, str]]:
    """The patterns to try on it, each with its rule."""
    known = _patterns_of(command.program)
    if place == "host":
        known = known + [("deploy-script", pattern) for pattern in _CHANGES_A_SERVER]
    is_projects_own = "/" in "".join(command.words[:1])
    if not (known or command.wraps or is_projects_own or command.program in _TAKE_TEXT):
        return [("api-delete", _SKIPS_ITS_QUESTION)]
    return known


def _patterns_of(program: str) -> list[tuple[str, str]]:
    stem = next((f"{stem}*" for stem in _FAMILIES if program.startswith(stem)), program)
    if program not in _by_program:
        _by_program[program] = [
            (rule, pattern)
            for rule, lines in (BLOCKLIST | LOCAL_BLOCKLIST).items()
            if stem in lines
            for pattern in lines.strip().splitlines()
            if stem in pattern.split(None, 1)[0].split("|")
        ]
    return _by_program[program]


def _scripts(command: Command) -> list[str]:
    """The names of the scripts and tasks that it runs."""
    if command.program in _TASK_RUNNERS:
        words = Arguments(command.args, _RUNNERS_VALUED).operands
        if command.program in ("make", "task"):
            builds = ("release",) if command.program == "make" else ()
            return [word for word in words if "=" not in word and word not in builds and "-n" not in command.args]
        words = words[2:] if words[:1] == ["workspace"] else words
        return words[1:2] if words[:1] in (["run"], ["run-script"], ["task"]) else words[:1]
    script = "".join(command.words[:1])
    parsed = Arguments(command.args, "-o", in_order=True)
    if command.program in (*SHELLS, "source", ".") and not parsed.has("-n", "-c"):
        script = parsed.first
    return [script.rpartition("/")[2]] if "/" in script or "." in script else []


def _rule_for_script(name: str) -> str:
    words = name[:200].lower().translate(_SEPARATORS).split()
    if not words or {*words} & {*_HARMLESS.split()}:
        return ""
    if _EMPTIES.intersection(words) and _DATA.intersection(words):
        return "database-drop"
    is_release = words[0] in ("release", "publish", "ship") and "build" not in words
    is_deploy = "deploy" in words or "redeploy" in words or ("push" in words and "prod" in words)
    return "deploy-script" if is_release or is_deploy else ""


def _is_excused(rule: str, command: Command, case: Case) -> bool:
    if rule == "outside-worktree":
        return bool(command.place) or not case.policy
    if rule == "deploy" and any("product" in arg.replace("production", "") for arg in command.args):
        return command.program.startswith("docker")
    if rule in ("print-secret", "print-environment"):
        return _shows_no_secret(command, case)
    if rule == "kill-by-pattern" and case.policy and any(case.policy.session in arg for arg in command.args[1:]):
        return command.program == "pm2"  # a process that is named after this session
    if rule == "database-drop":  # the database that the tests make anew each time
        return "RAILS_ENV=test" in command.args or "test" in map(command.variable, ("RAILS_ENV", "MIX_ENV"))
    return command.place == "container" and rule in LOCAL_BLOCKLIST


def _shows_no_secret(command: Command, case: Case) -> bool:
    program, args = command.program, command.args
    if program.startswith("dotenv") and args[:-1] == ["get"] and not credentials.hints_at_secret(args[1]):
        return True
    if program[:6] == "docker" and "config" in args and not (case.places and os.path.isfile(f"{command.cwd}/.env")):
        return True  # compose has no values to fill in
    last = exposure.stages(command)[-1]
    is_stored = not last.prints and all(case.secret_at(path, last.cwd) for path in last.writes or [""])
    is_used = last is not command and last.args[:1] in (["apply"], ["secret"], ["secrets"])
    return is_stored or is_used or command.taker not in ("", "echo", "printf") or exposure.is_hidden(command)
