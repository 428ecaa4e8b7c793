"""The guard. Arguments: the package's folder, the session's policy."""

import sys

sys.path.append(sys.argv[1])

from ccmux.guard.hook import main

sys.exit(main(sys.argv[2]))
