"""The command line: parse, call, render."""

import gc

# Most of a command's time goes on imports, which make objects but no garbage. Here, it comes before click's.
gc.set_threshold(150_000)
