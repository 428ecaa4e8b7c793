from tests.support.forked import forked_commands  # noqa: F401
