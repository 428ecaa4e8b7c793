"""git work that has no agent in it."""
