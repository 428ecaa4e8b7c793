"""Holds a request open for an answer from outside the window. Arguments: the package's folder, the session's."""

import sys

sys.path.append(sys.argv[1])

from ccmux.claude.request_hook import main

main(sys.argv[2])
