"""GitHub, Obsidian and handoff notes."""
