"""All that ccmux assumes about Claude Code."""
