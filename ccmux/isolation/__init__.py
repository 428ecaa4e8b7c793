"""What an agent is shut in."""
