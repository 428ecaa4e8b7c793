"""What can be done from the dashboard: a module for each step of the loop, each with its `ACTIONS`."""
