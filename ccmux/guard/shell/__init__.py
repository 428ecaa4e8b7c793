"""Reading bash: from the text of a command to the programs that it would run, and their arguments."""
