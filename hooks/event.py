"""Tells a session's launcher what its agent is doing. Arguments: the package's folder, the event log."""

import sys

sys.path.append(sys.argv[1])

from ccmux.claude.events import report

report(sys.argv[2])
