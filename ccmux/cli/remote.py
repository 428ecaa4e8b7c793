"""Running a command on the machines that its sessions are on, and showing the outcome as that of one command."""

import codecs
import contextlib
import io
import json
import re
import subprocess
import sys
from typing import Any

import click

from ccmux import config, paths, text
from ccmux.agents import answer, rows
from ccmux.agents.rows import Row
from ccmux.cli import forwarding, output
from ccmux.cli.shell import Shell
from ccmux.config_schema import Config
from ccmux.errors import CcmuxError
from ccmux.hosts import calls, lookup, ssh, survey, verbs, views, work
from ccmux.hosts.messages import WANTS_MERGE, Command, Narration, Output
from ccmux.hosts.ssh import Host
from ccmux.sessions.lifecycle import State
from ccmux.sessions.names import is_prompt

Parameters = dict[str, Any]

_ENDING_IN_A_NEW_NAME = ("fork", "rename")
_BINARY = re.compile(r"^GIT binary patch\n(?:(?!diff ).*\n)*", re.MULTILINE)
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def spread(command: click.Command, parameters: Parameters) -> Any:
    shares = _shares(config.load(), command, parameters)
    if len(shares) == 1:
        return _run(command, *shares[0])
    # Here others wait, so a host must answer as quickly as for a listing.
    failed = {each.host.name: each.error for each in survey.ask([host for host, _ in shares if host])}
    codes, results = [], []
    for host, share in shares:
        with contextlib.redirect_stdout(io.StringIO() if parameters.get("as_json") else sys.stdout) as printed:
            try:
                if host and (failure := failed[host.name]):
                    raise failure
                codes.append(_run(command, host, share) or 0)
            except CcmuxError as error:  # it does not hold up the other machines
                output.warn(str(error))
                codes.append(1)
        if isinstance(printed, io.StringIO) and printed.getvalue():
            results += result if isinstance(result := json.loads(printed.getvalue()), list) else [result]
    if parameters.get("as_json"):
        output.result_json(results)
    return max(codes)


def go_to(row: Row, client: str | None = None) -> None:
    if line := views.show(row, client):
        if not output.has_terminal():
            raise CcmuxError("there is no terminal to attach", f"print its screen instead: ccmux peek {row.address}")
        output.hand_over(line)


def _shares(settings: Config, command: click.Command, parameters: Parameters) -> list[tuple[Host | None, Parameters]]:
    is_all = any("--all" in param.opts and parameters[param.name or ""] for param in command.params)
    if is_all and "names" in parameters:  # for `turns` and `logs` it does not mean all sessions
        machines = [(None, rows.here()), *((each.host, each.rows) for each in survey.ask(ssh.every(settings)))]
        having = [host for host, its in machines if any(command.name != "send" or _may_listen(row) for row in its)]
        return [(host, parameters) for host in having] or [(None, parameters)]
    names = forwarding.names_in(parameters)
    names, rest = (names[:-1], names[-1:]) if command.name in _ENDING_IN_A_NEW_NAME else (names, ())
    places: dict[str, tuple[Host | None, list[str]]] = {}
    for typed in names:
        host, name = lookup.place(settings, typed, closed=command.name == "reopen")
        places.setdefault(host.name if host else "", (host, []))[1].append(name)
    return [
        (host, parameters | ({"names": (*its, *rest)} if "names" in parameters else {"name": its[0]}))
        for host, its in places.values()
    ] or [(None, parameters)]


def _may_listen(row: Row) -> bool:
    return row.interactive or row.status is State.UNREACHABLE


def _run(command: click.Command, host: Host | None, parameters: Parameters) -> Any:
    assert command.callback and command.name
    if not host:
        return command.callback(**parameters)
    if command.name == "attach":
        if (row := lookup.row(host, parameters["name"], closed=True)).status is State.CLOSED:
            output.require_yes(f"{row.address} is closed. Reopen it?", parameters["yes"])
            verbs.run(row, Shell(), verbs.reopen_session)
        return go_to(row)
    if command.name == "answer":
        answer.require_the_user()  # the host could not tell
    if parameters.get("interactive"):
        return _review(host, parameters)
    if command.name == "sync":
        work.send_targets(config.load(), host, Shell())
    sent = parameters | ({"detach": True} if "detach" in parameters else {})
    operation, printer = Command(command.name, sent, output.screen_width(), output.has_terminal()), _Printer(host, sent)
    code = calls.command(host, operation, Shell(), printer.show)
    printer.finish(is_patch=command.name == "diff")
    if not code and parameters.get("detach") is False and output.has_terminal():
        made = parameters.get("new_name") or parameters.get("name") or parameters["names"][-1]
        if not is_prompt(made):  # else the host has made a name up, and has told it
            go_to(lookup.row(host, made))
    return code


def _review(host: Host, parameters: Parameters) -> int:
    if not output.has_terminal():
        raise CcmuxError("ccmux diff -i needs a terminal", "for a patch, leave out -i")
    if (code := subprocess.call(calls.on_terminal(host, Command("diff", parameters)))) == WANTS_MERGE:
        output.require_yes(f"Merge {parameters['name']}, and close it?", yes=False)
        output.hand_over([*paths.module_command(), "merge", f"{parameters['name']}@{host.name}"])
    return code


class _Printer:
    """Narration is shown as it comes, under the host's name, and the result when it is whole, unless it is followed."""

    def __init__(self, host: Host, parameters: Parameters) -> None:
        self._host, self._as_json, self._follows = host, parameters.get("as_json"), parameters.get("follow")
        self._result, self._decoder = io.BytesIO(), codecs.getincrementaldecoder("utf-8")("replace")

    def show(self, reply: Output | Narration) -> None:
        if isinstance(reply, Output) and not self._follows:
            self._result.write(reply.data)
            return
        said = text.plain(self._decoder.decode(reply.data))
        if isinstance(reply, Output):
            click.echo(said, nl=False)
        else:
            click.echo(re.sub(r"(?m)^(ccmux: )?(?=\S)", rf"\g<1>{self._host.name}: ", said), err=True, nl=False)

    def finish(self, *, is_patch: bool) -> None:
        if not (data := self._result.getvalue()):
            return
        if self._as_json:
            result = calls.checked(self._host, lambda: json.loads(data))
            for each in result if isinstance(result, list) else [result]:
                if isinstance(each, dict) and "name" in each:
                    each["host"] = self._host.name
            output.result_json(result)
        elif is_patch and not sys.stdout.isatty():
            sys.stdout.buffer.write(data)
        elif is_patch:
            patch = _BINARY.sub("Binary files differ\n", text.plain(data.decode(errors="replace")))
            click.echo_via_pager(click.style(line, _COLOURS.get(line[:1])) + "\n" for line in patch.splitlines())
        else:
            output.result(data.decode(errors="replace").removesuffix("\n"))
