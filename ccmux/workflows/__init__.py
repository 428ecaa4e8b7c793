"""One file a verb. Each reads from top to bottom as its steps."""
