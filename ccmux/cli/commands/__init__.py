"""One module a command, each with a click object called `command`."""
