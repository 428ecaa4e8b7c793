"""Tells a session's launcher what its agent is doing, and waits for the checkpoint at either end of a turn.

Arguments: the package's folder, the event log, the session's `given` folder.
"""

import json
import sys

sys.path.append(sys.argv[1])

from ccmux.checkpoints.request import ask
from ccmux.claude.event_hook import report

payload = json.load(sys.stdin.buffer)
is_over = payload.get("hook_event_name") in ("Stop", "StopFailure")
if not is_over:
    report(sys.argv[2], payload)
if sys.argv[3:] and (is_over or payload.get("hook_event_name") in ("SessionStart", "UserPromptSubmit")):
    sys.stdout.write(ask(sys.argv[3], payload, str(payload.get("prompt", ""))))
if is_over:  # only now, as whoever sees it idle may edit its files
    report(sys.argv[2], payload)
