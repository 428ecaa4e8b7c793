"""Each module has a `check(command, case)` that reports what one command would do wrong."""
