"""Gives a run's agent its task again after a compaction. Arguments: the package's folder, the task state."""

import contextlib
import sys

with contextlib.suppress(FileNotFoundError), open(sys.argv[2], "rb") as state:  # it goes when the run ends
    sys.stdout.buffer.write(state.read())
