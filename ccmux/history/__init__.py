"""The transcript index, search, cost and memories."""
