"""The end of a session: diff, merge, pull requests, saving, reopening, pruning and handoffs."""
