"""The `ccmux` command in a fork of the test's process, which spares it the 0.2 s that Python needs to load it.

It is the real `main`, in a process of its own. What depends on a fresh interpreter, or on the process's own command
line or environment as others see them, needs `lab.run("ccmux", ...)`.
"""

import contextlib
import functools
import gc
import importlib
import os
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings

import pytest

from ccmux.cli import catalog, main


@pytest.fixture(autouse=True)
def forked_commands(lab):
    """Import it into a conftest.py, and `lab.ccmux`, `json`, `refused`, `new` and `listed` go this way."""
    lab.ccmux = functools.partial(run, lab)


def run(lab, *args, cwd=None, input="", check=True, env=None):
    argv = ["ccmux", *map(str, args)]
    if args and args[0] in catalog.SUMMARIES:
        importlib.import_module(f"ccmux.cli.commands.{args[0]}")
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile("w+", errors="replace")) for _ in range(3)]
        os.pwrite(streams[0].fileno(), input.encode(), 0)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the child needs no thread of ours
            child = os.fork()
        if not child:
            _become(argv, cwd or lab.home, lab.env | (env or {}), streams)
        try:
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:  # the test has timed out
            os.kill(child, signal.SIGKILL)
            raise
        for stream in streams:
            stream.seek(0)
        done = subprocess.CompletedProcess(argv, code, streams[1].read(), streams[2].read())
    assert not (check and code), f"{' '.join(argv)[:200]}: exit {code}\n{done.stderr[-2000:]}"
    return done


def _become(argv, cwd, env, streams):
    code = 1
    try:
        gc.freeze()  # a collection would copy every page
        os.setsid()
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update({name: str(value) for name, value in env.items() if value is not None})
        for number, stream in enumerate(streams):
            os.dup2(stream.fileno(), number)
        sys.argv, sys.stdin = argv, os.fdopen(0)
        sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w", buffering=1)
        main.main()
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)
