"""`lab.ccmux`, `lab.json` and `lab.refused` without the cost of a new Python, for commands that only use files."""

import contextlib
import json as json_module
from pathlib import Path

from click.testing import CliRunner

from ccmux.cli import main
from ccmux.errors import CcmuxError


def _invoke(args, cwd=None, **options):
    with contextlib.chdir(cwd or Path.home()):
        return CliRunner().invoke(main.ccmux, list(map(str, args)), **options)


def ccmux(*args, **options):
    done = _invoke(args, catch_exceptions=False, **options)
    assert done.exit_code == 0, done.output
    return done


def json(*args, **options):
    return json_module.loads(ccmux(*args, "--json", **options).stdout)


def refused(*args, code=1, **options):
    done = _invoke(args, **options)
    if isinstance(error := done.exception, CcmuxError):
        assert error.exit_code == code, error
        return f"{done.stderr}{error}"
    assert isinstance(error, SystemExit) and done.exit_code == code, (error, done.output)
    return done.stderr
