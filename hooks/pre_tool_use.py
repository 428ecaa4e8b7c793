"""The guard. Arguments: the package's folder, the session's policy, the cache of the guard's bytecode."""

import gc
import json  # noqa: F401 (from the standard library's own cache, before ours is switched on)
import os
import sys

gc.disable()  # the process is too short-lived to need it
sys.pycache_prefix = sys.argv[3]
sys.path.append(sys.argv[1])
try:
    from ccmux.guard.hook import main
except Exception as error:
    sys.stderr.write(f"ccmux guard: it can't be loaded ({error!r}). Ask the user to run: ccmux doctor\n")
    sys.exit(2)
sys.path.pop()  # whatever else lies beside the package must never be imported
sys.pycache_prefix = None  # the standard library has its own

status = main(sys.argv[2], sys.argv[3])
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)  # tidying up the interpreter would add a tenth to the time
